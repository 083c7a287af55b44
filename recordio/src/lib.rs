//! MXNet's RecordIO files: `.rec` (records), `.idx` (keys and offsets) and `.lst` (image lists).
//!
//! [`Reader`] reads by index or key and is shared freely between threads. [`StreamReader`] reads any `Read` in order.
//! [`Writer`] writes a `.rec` and its `.idx`, which appear whole or not at all; [`StreamWriter`] writes to any `Write`.
//! With the feature `remote`, a path that is read may be a URL: see [`storage`].
//! Records of images start with a [`Header`]. [`verify`] and [`repair`] deal with damaged files.
//!
//! ```
//! use recordio::{Header, Label, Reader, Writer};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("data.rec");
//! let mut writer = Writer::create(&path)?;
//! writer.write(7, &Header::new(7, Label::Scalar(3.0)).pack(b"an encoded image"))?;
//! writer.finish()?;
//!
//! let reader = Reader::open(&path)?;
//! let record = reader.get(7)?;
//! let (header, payload) = Header::unpack(&record)?;
//! assert_eq!((header.label.values(), payload), (&[3.0][..], &b"an encoded image"[..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod detection;
mod error;
mod faces;
mod files;
mod foreign;
mod frame;
mod header;
mod index;
mod key;
mod list;
mod open;
mod reader;
mod salvage;
mod stream;
mod sys;
mod text;
mod window;
mod writer;

pub use detection::Detection;
pub use error::{Damage, Error, Location, Result};
pub use faces::Faces;
pub use frame::MAX_RECORD_LEN;
pub use header::{Header, Label};
pub use index::{Index, KeyBy, index_path};
pub use key::Key;
pub use list::{ListEntry, read_list, write_list};
pub use open::OpenOptions;
pub use reader::Reader;
pub use salvage::{Problem, Repair, Verification, repair, verify};
pub use storage::{self, Overwrite, Progress};
pub use stream::{StreamReader, StreamWriter};
#[doc(hidden)]
pub use text::read as read_text;
pub use writer::Writer;

#[cfg(doctest)]
#[doc = include_str!("../../docs/records.md")]
mod manual {}
