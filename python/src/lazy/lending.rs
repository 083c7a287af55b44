//! A base class that gives its Python subclasses the buffer protocol, which they cannot define before Python 3.12.
//!
//! The stable interface of Python 3.10 does not describe a buffer, so this passes one on without looking into it.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;

/// `Py_bf_getbuffer`.
const GET_BUFFER_SLOT: c_int = 1;

type GetBuffer = unsafe extern "C" fn(*mut ffi::PyObject, *mut c_void, c_int) -> c_int;

/// An instance lends the buffer of the object that its method `_lent` gives.
pub fn lender_class(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    let mut slots = [
        ffi::PyType_Slot { slot: GET_BUFFER_SLOT, pfunc: lend as GetBuffer as *mut c_void },
        ffi::PyType_Slot::default(),
    ];
    let mut spec = ffi::PyType_Spec {
        name: c"recfeed._recfeed.BufferLender".as_ptr(),
        basicsize: size_of::<ffi::PyObject>() as c_int,
        itemsize: 0,
        flags: (ffi::Py_TPFLAGS_DEFAULT | ffi::Py_TPFLAGS_BASETYPE) as _,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: the slots end with an empty one, the name is static, and Python copies the rest.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&raw mut spec)) }
}

unsafe extern "C" fn lend(lender: *mut ffi::PyObject, buffer: *mut c_void, flags: c_int) -> c_int {
    Python::attach(|py| {
        // SAFETY: Python calls a slot with a live object.
        let lender = unsafe { Bound::from_borrowed_ptr(py, lender) };
        let outcome = lender.call_method0("_lent").and_then(|owner| {
            // SAFETY: any type may be asked for a slot, and this one is null or has that signature.
            let get_buffer: Option<GetBuffer> =
                unsafe { std::mem::transmute(ffi::PyType_GetSlot(ffi::Py_TYPE(owner.as_ptr()), GET_BUFFER_SLOT)) };
            let get_buffer =
                get_buffer.ok_or_else(|| PyBufferError::new_err("`_lent` gave an object with no buffer"))?;
            // SAFETY: these are the caller's arguments. The buffer then holds `owner`, and is released through it.
            Ok(unsafe { get_buffer(owner.as_ptr(), buffer, flags) })
        });
        outcome.unwrap_or_else(|error| {
            error.restore(py);
            -1
        })
    })
}
