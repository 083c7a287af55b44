//! Blocks of shared memory as NumPy arrays. Python carries their handles between processes.
#![allow(unsafe_code)]

use dataloader::process::shm_storage::{Circulating, Handle, Hold};
use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

/// The base of an array, which keeps its block from being claimed.
#[pyclass(frozen, module = "recfeed._recfeed")]
struct HoldOwner(#[allow(dead_code, reason = "it is only held")] Hold);

/// Its methods are those of [`Circulating`].
#[pyclass(frozen, module = "recfeed._recfeed")]
pub struct SharedBlock {
    block: Circulating,
    handle: Handle,
    #[pyo3(get)]
    size: usize,
}

#[pymethods]
impl SharedBlock {
    /// A new one, or that of a handle, which it takes over.
    #[new]
    #[pyo3(signature = (size, handle=None))]
    fn new(size: usize, handle: Option<isize>) -> PyResult<Self> {
        let made = match handle {
            None => Circulating::new(size),
            Some(number) => {
                // SAFETY: the package passes only what `multiprocessing` has just given this process to own.
                let handle = unsafe { numbered::take(number) };
                Circulating::open(&handle, size).map(|block| (block, handle))
            }
        };
        let (block, handle) = made.map_err(|error| PyMemoryError::new_err(error.to_string()))?;
        Ok(Self { block, handle, size })
    }

    fn handle(&self) -> isize {
        numbered::number_of(&self.handle)
    }

    fn claim<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyArray1<u8>>>> {
        self.block.claim().map(|hold| lend(py, hold)).transpose()
    }

    fn pass_on(&self) -> bool {
        self.block.pass_on()
    }

    fn receive<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<u8>>> {
        lend(py, self.block.receive())
    }

    fn is_free(&self) -> bool {
        self.block.is_free()
    }

    fn retire(&self) {
        self.block.retire();
    }

    fn is_retired(&self) -> bool {
        self.block.is_retired()
    }
}

/// Where an array's first number lies. Python's own ways to ask are ten times slower.
#[pyfunction]
pub fn address_of(array: &Bound<'_, PyUntypedArray>) -> usize {
    // SAFETY: it points at a live array.
    unsafe { (*array.as_array_ptr()).fields.data.addr() }
}

fn lend(py: Python<'_>, hold: Hold) -> PyResult<Bound<'_, PyArray1<u8>>> {
    let bytes = hold.as_ptr();
    let owner = Bound::new(py, HoldOwner(hold))?.into_any();
    // SAFETY: the bytes are valid while the owner lives, which the array sees to, and Rust keeps no reference to them.
    Ok(unsafe {
        PyArray1::borrow_from_array(&ArrayView1::from_shape_ptr(bytes.len(), bytes.cast_const().cast()), owner)
    })
}

#[cfg(unix)]
mod numbered {
    use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

    pub fn number_of(handle: &OwnedFd) -> isize {
        handle.as_raw_fd() as isize
    }

    pub unsafe fn take(number: isize) -> OwnedFd {
        // SAFETY: the caller owns it.
        unsafe { OwnedFd::from_raw_fd(number as _) }
    }
}

#[cfg(windows)]
mod numbered {
    use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

    pub fn number_of(handle: &OwnedHandle) -> isize {
        handle.as_raw_handle() as isize
    }

    pub unsafe fn take(number: isize) -> OwnedHandle {
        // SAFETY: the caller owns it.
        unsafe { OwnedHandle::from_raw_handle(number as _) }
    }
}
