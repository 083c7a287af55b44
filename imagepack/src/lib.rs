//! Tools for stored images: packing them into `.rec` files, extracting them again, indexing, verifying and summarizing.
//!
//! Each works on all cores where that helps, reports to a [`Progress`], and writes files that appear whole or not at all.

mod error;
pub mod extract;
mod indexing;
mod lists;
pub mod pack;
mod parallel;
mod sheet;
mod summary;
mod verifying;

pub use image_source::{self, Error, Result};
pub use indexing::{index_shard, write_seek_file};
pub use lists::Lists;
pub use sheet::{Panel, contact_sheet, contact_strips};
pub use storage::{Overwrite, Progress};
pub use summary::{Contents, Spread, Summary, summarize, summarize_source};
pub use verifying::{ShardVerification, undecodable, verify_shard, verify_table};

#[cfg(doctest)]
#[doc = include_str!("../../docs/packing.md")]
mod manual {}
