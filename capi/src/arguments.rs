//! Pointers from C as Rust's values, and the places of results.
//!
//! A pointer to one value arrives as an `Option` of a reference or a `Box`, which have its layout.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::thread::LocalKey;

use imageiter::Result;

use crate::status::{c_string, invalid};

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

/// As [`cleared`], for two results of which either may be null.
pub(crate) fn both_cleared<'a, A: Default, B: Default>(
    (first_name, first): (&str, Option<&'a mut MaybeUninit<A>>),
    (second_name, second): (&str, Option<&'a mut MaybeUninit<B>>),
) -> Result<(&'a mut A, &'a mut B)> {
    let first = cleared(first_name, first);
    let second = cleared(second_name, second);
    Ok((first?, second?))
}

/// Gives `work` the place of a result that belongs to this thread. A destructor of C++ may call after the thread's storage
/// is gone, such as to save a last state, and then gets a place that is never freed.
pub(crate) fn with_kept<T: Default, R>(place: &'static LocalKey<RefCell<T>>, work: impl FnOnce(&mut T) -> R) -> R {
    if place.try_with(|_| ()).is_ok() { place.with_borrow_mut(work) } else { work(left_for_ever()) }
}

/// Keeps a string as [`with_kept`] does.
pub(crate) fn kept_text(place: &'static LocalKey<RefCell<CString>>, text: &str) -> *const c_char {
    with_kept(place, |kept| {
        *kept = c_string(text);
        kept.as_ptr()
    })
}

/// A static leads to it, so that a leak checker does not count it.
fn left_for_ever<T: Default>() -> &'static mut T {
    static PLACES: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let place = Box::leak(Box::<T>::default());
    PLACES.lock().unwrap_or_else(PoisonError::into_inner).push(std::ptr::from_ref(place).addr());
    place
}
