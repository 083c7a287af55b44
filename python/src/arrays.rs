//! Memory that Rust and NumPy share.
#![allow(unsafe_code)]

use dataloader::Tensor;
use dataloader::collate::{Frozen, Placement};
use imageiter::Images;
use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// The base of an array, which keeps its batch's memory from being reused.
#[pyclass(frozen, module = "recfeed._recfeed")]
struct TensorOwner(#[allow(dead_code, reason = "it is only held")] Tensor);

/// One array of a batch.
#[pyclass(frozen, get_all, module = "recfeed._recfeed")]
pub struct BatchArray {
    name: String,
    memory: Py<PyArray1<u8>>,
    dtype: String,
    shape: Vec<usize>,
}

/// Hands all tensors of a batch to Python, which may write them.
pub fn lend_all(py: Python<'_>, tensors: Unshared) -> PyResult<Vec<Py<BatchArray>>> {
    // SAFETY: `Unshared` vouches for it.
    tensors.0.into_iter().map(|(name, tensor)| Py::new(py, unsafe { lend(py, name, tensor) }?)).collect()
}

/// Named tensors whose bytes nothing else in Rust can reach.
pub struct Unshared(Vec<(String, Tensor)>);

impl Unshared {
    /// # Safety
    ///
    /// There must be no clone of the batch or of its tensors, as when a loader has just handed it out.
    pub unsafe fn of_images(images: Images) -> Self {
        Self(images.fields().named_tensors().map(|(name, tensor)| (name.to_owned(), tensor.clone())).collect())
    }

    /// # Safety
    ///
    /// The placements must be those that the arena of this memory gave, each once, and nothing else may read it later.
    pub unsafe fn of_collated(memory: &Frozen, placements: Vec<Placement>) -> dataloader::Result<Self> {
        placements
            .into_iter()
            .map(|placement| Ok((String::new(), Tensor::new(memory, placement)?)))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// # Safety
///
/// Nothing in Rust may read or write the tensor's bytes from now on, through a clone or otherwise.
unsafe fn lend(py: Python<'_>, name: String, tensor: Tensor) -> PyResult<BatchArray> {
    let dtype = tensor.dtype().to_string();
    let shape = tensor.shape().to_vec();
    let start = tensor.as_ptr().cast_const();
    let len = tensor.bytes().len();
    let owner = Bound::new(py, TensorOwner(tensor))?.into_any();
    // SAFETY: the bytes are valid while the owner lives, which the array sees to, and the caller leaves them alone.
    let memory = unsafe { PyArray1::borrow_from_array(&ArrayView1::from_shape_ptr(len, start), owner) };
    Ok(BatchArray { name, memory: memory.unbind(), dtype, shape })
}

fn byte_len(array: &Bound<'_, PyUntypedArray>) -> usize {
    array.len() * array.dtype().itemsize()
}

pub fn joined_len(pieces: &[Bound<'_, PyUntypedArray>]) -> usize {
    pieces.iter().map(byte_len).sum()
}

/// Copies arrays end to end. It holds the GIL, so no Python code can move their memory meanwhile.
pub fn join(pieces: &[Bound<'_, PyUntypedArray>], mut out: &mut [u8]) -> PyResult<()> {
    for piece in pieces.iter().filter(|piece| !piece.is_empty()) {
        let room = out.split_off_mut(..byte_len(piece)).filter(|_| piece.is_c_contiguous());
        let room = room.ok_or_else(|| PyValueError::new_err("an array changed while it was collated"))?;
        // SAFETY: a contiguous array has that many bytes at its address, and `room` is another allocation.
        unsafe {
            std::ptr::copy_nonoverlapping(
                (*numpy::npyffi::_PyArray_GET_ITEM_DATA(piece.as_array_ptr())).data.cast::<u8>(),
                room.as_mut_ptr(),
                room.len(),
            )
        };
    }
    Ok(())
}
