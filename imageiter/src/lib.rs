//! Turns files of encoded images into augmented batches.
//!
//! An [`ImageLoader`] reads a [`Source`], such as `.rec` files or tar shards, and runs a list of [`Transform`]s on each image.
//! Crops, flips and a resize are planned from the image's header and done in one pass, straight into the batch.
//!
//! ```
//! use imageiter::{ImageLoader, Preset};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/im2rec/main.rec");
//! let mut loader = ImageLoader::open(path)?.preset(Preset::Train).batch_size(4).seed(7).build()?;
//! for batch in &mut loader {
//!     let batch = batch?;
//!     let data = batch.data::<f32>()?;
//!     assert_eq!(data.shape(), [batch.real_rows(), 3, 224, 224]);
//!     println!("records {} have the labels {}", batch.ids(), batch.labels());
//! }
//! # Ok::<(), imageiter::Error>(())
//! ```

mod builder;
mod colour;
mod dataset;
mod error;
mod facts;
mod images;
mod label_writer;
mod labels;
mod loader;
mod masks;
mod mix;
mod mixer;
pub mod mxnet;
mod preset;
mod rows;
mod seek_files;
mod shapes;
mod views;

pub use augment::steps::*;
pub use augment::{Filter, KeepBox, Kernel, Keypoints, Layout, MeanImage, Operation, PadMode, PolicyStep, Size};
pub use builder::{Builder, Shuffle, Spec};
pub use colour::Colour;
pub use dataloader::{BadSamples, Batch, BoxError, DType, LastBatch, Rng, State};
pub use dataset::ImageDataset;
pub use error::{Error, ErrorKind, Result};
pub use image_decode::mask::MaskColour;
pub use image_decode::{Decoder, Encoding, Image};
pub use image_source::{
    Blend, EncodedImage, Files, Label, LabelKind, MasksBy, Records, Sequence, SequenceImage, Shards, Source,
};
pub use images::Images;
pub use labels::Labels;
pub use loader::ImageLoader;
pub use mix::{Mix, MixMode};
pub use preset::Preset;
pub use shapes::{ShapeCrop, Shapes};
pub use storage::Progress;
pub use {augment, dataloader, disk_cache, image_decode, image_source, ndarray, recordio, storage};

/// The crates that warn through `log`, for a binding to show.
#[doc(hidden)]
pub const CRATES_THAT_WARN: [&str; 6] = ["image_decode", "imageiter", "imagepack", "recordio", "storage", "tar_shards"];

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/images.md")]
#[doc = include_str!("../../docs/moving-from-mxnet.md")]
mod manual {}
