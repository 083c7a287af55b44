//! Where encoded images, their labels and their extras come from.
//!
//! A [`Source`] gives them by index: [`Records`] from `.rec` files, [`Shards`] from tar shards, [`Files`] from a folder or a
//! list, and [`Sequence`] from your own code. A [`Blend`] joins any of them. [`Options::open`] picks one by its path, and with the
//! feature `parquet` also opens Parquet files.
//!
//! ```
//! use image_source::{Options, Progress};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/im2rec/main.rec");
//! let source = Options::default().open(&[path.into()], Progress::NONE)?;
//! let mut buffer = Vec::new();
//! let image = source.read(3, &mut buffer)?;
//! assert!(image.label.is_some() && image.bytes.starts_with(b"\xff\xd8"));
//! # Ok::<(), image_source::Error>(())
//! ```

mod blend;
pub mod class_names;
pub mod classes;
mod error;
mod files;
mod image_column;
mod image_files;
mod in_loader;
mod label;
mod open;
mod options;
mod pairing;
#[cfg_attr(not(feature = "parquet"), path = "parquet_absent.rs")]
mod parquet;
pub mod probing;
mod records;
mod sequence;
mod shards;
mod source;
mod splits;
pub mod stretches;
mod tables;

pub use blend::Blend;
pub use dataloader::BoxError;
pub use error::{Error, Result};
pub use files::Files;
pub use image_column::ImageColumn;
pub use in_loader::{in_loader, located};
pub use label::{EncodedImage, Label, LabelKind, fits_float32};
pub use open::Unpacked;
pub use options::Options;
pub use pairing::{MasksBy, Pairs};
pub use records::Records;
pub use sequence::{Items, Sequence, SequenceImage, SequenceItem};
pub use shards::Shards;
pub use source::{Blocks, ExtraForm, KEY, SeekPaths, Source};
pub use storage::Progress;
pub use tables::OpenedTable;
pub use {recordio, storage, tar_shards};
