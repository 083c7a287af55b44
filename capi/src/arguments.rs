//! Pointers from C as Rust's values.
//!
//! A pointer to one value arrives as an `Option` of a reference or a `Box`, which have its layout.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::path::PathBuf;

use imageiter::Result;

use crate::status::invalid;

pub(crate) fn given<T>(name: &str, pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| invalid(format!("{name} is NULL")))
}

/// Sets a result to NULL or 0, which it stays if the call fails.
pub(crate) fn cleared<'a, T: Default>(name: &str, out: Option<&'a mut MaybeUninit<T>>) -> Result<&'a mut T> {
    Ok(given(name, out)?.write(T::default()))
}

/// `pointer` is null, or leads to bytes that end with a zero and stay as they are for `'a`.
unsafe fn c_str<'a>(name: &str, pointer: *const c_char) -> Result<&'a CStr> {
    given(name, (!pointer.is_null()).then_some(()))?;
    // SAFETY: it is not null, and the caller vouches for the rest.
    Ok(unsafe { CStr::from_ptr(pointer) })
}

/// `pointer` is as for [`c_str`].
pub(crate) unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller vouches for it.
    unsafe { c_str(name, pointer) }?.to_str().map_err(|error| invalid(format!("{name} is not UTF-8: {error}")))
}

/// `pointer` is as for [`c_str`]. On Unix, a path is any bytes.
pub(crate) unsafe fn path(name: &str, pointer: *const c_char) -> Result<PathBuf> {
    #[cfg(unix)]
    {
        use std::os::unix::ffi::OsStrExt;
        // SAFETY: the caller vouches for it.
        Ok(std::ffi::OsStr::from_bytes(unsafe { c_str(name, pointer) }?.to_bytes()).into())
    }
    #[cfg(not(unix))]
    // SAFETY: the caller vouches for it.
    Ok(unsafe { text(name, pointer) }?.into())
}

/// Unless it is null or `len` is 0, `pointer` leads to `len` values that stay as they are for `'a`.
pub(crate) unsafe fn slice<'a, T>(name: &str, pointer: *const T, len: usize) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    given(name, (!pointer.is_null()).then_some(()))?;
    if !pointer.is_aligned() || std::alloc::Layout::array::<T>(len).is_err() {
        return Err(invalid(format!("{name} is not aligned, or cannot have a length of {len}")));
    }
    // SAFETY: it is aligned, not null and not too long, and the caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts(pointer, len) })
}
