//! A table on disk from hashes to bytes, for what can be computed again.
//!
//! All threads and processes of a user share a [`DiskCache`], and none waits for another process. Whatever happens to its
//! files, a value is either the one that was stored or missing.

mod cache;
mod folder;
mod index;
mod names;
mod portable;
mod segment;
mod snapshot;

pub use cache::{DiskCache, Vacancy};
pub use folder::{FOLDER_VARIABLE, Folder, Usage};
pub use snapshot::Refusal;

#[cfg(doctest)]
#[doc = include_str!("../../docs/disk-cache.md")]
mod manual {}
