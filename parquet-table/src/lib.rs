//! The rows of Parquet files by index, from disk or from a server.
//!
//! A [`Table`] reads only the footers of its files. A [`BinaryColumn`] then gives large values such as images, and a
//! [`ValueColumn`] all others. Parquet stores many values in one *piece* that must be decoded whole, so each column
//! keeps its latest pieces, within a budget. It needs a C compiler, for zstd.

mod binary;
mod file;
mod kept;
mod pieces;
mod schema;
mod table;
mod value;
mod values;

pub use binary::{BinaryColumn, Blocks};
pub use pieces::Announced;
pub use schema::{Column, Kind};
pub use storage;
pub use table::Table;
pub use value::Value;
pub use values::ValueColumn;

#[cfg(doctest)]
#[doc = include_str!("../../docs/parquet.md")]
mod manual {}
