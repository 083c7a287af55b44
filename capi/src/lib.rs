//! The C API. It only translates: `include/recfeed.h` is made from these files, and says who owns what.
#![allow(unsafe_code, reason = "every function here is called from C")]
#![allow(non_camel_case_types, reason = "the types have their names in C")]
#![allow(clippy::missing_safety_doc, reason = "the top of the header has the one contract of all functions")]

mod arguments;
mod batch;
mod dlpack;
mod loader;
mod records;
mod status;
mod unfinished;
mod warnings;

use std::ffi::c_char;

/// The version of the library, such as "0.1.0". It lives for ever.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
