//! One interface over the systems. Each gives the same names:
//!
//! - `Handle`, `create` and `Mapping`: an object of shared memory, and a view of it;
//! - `Link`: a byte stream to a parent or child that also carries handles, in order;
//! - `memory_limit` and `fork_count`.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::Handle;
#[cfg(unix)]
pub(crate) use unix::*;

#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::Handle;
#[cfg(windows)]
pub(crate) use windows::*;
