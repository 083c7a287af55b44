//! WebDataset's tar shards, read in place and by index.
//!
//! A sample is the members of an archive that share a key, which is their path up to the first dot of its last name. What
//! follows that dot is a field. A [`Subject`] says which field makes a key a sample, and a [`Reader`] reads the samples of
//! many [`Shard`]s. A shard is scanned when it is opened, unless it has a `.tidx` file.

mod find;
mod grouping;
mod members;
mod options;
mod reader;
mod reading;
mod shard;
mod subject;
mod table;
mod tidx;

pub use members::{last_extension, whole_number};
pub use options::Options;
pub use reader::Reader;
pub use reading::{Sample, stale};
pub use shard::Shard;
pub use storage::{self, Error, Progress, Result};
pub use subject::{ByName, Subject};

#[cfg(doctest)]
#[doc = include_str!("../../docs/tar-shards.md")]
mod manual {}
