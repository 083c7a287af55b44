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

mod box_labels;
mod boxes;
mod builder;
mod census;
mod dataset;
mod decode;
mod decoded;
mod draft;
mod error;
pub mod extract;
mod images;
mod indexing;
pub mod inspect;
mod keypoints;
mod label_writer;
mod labels;
mod limits;
mod loader;
mod masks;
mod mix;
pub mod mxnet;
mod noise;
mod numbering;
mod op;
mod order;
pub mod pack;
mod pairing;
mod parallel;
mod picture;
mod pipeline;
mod preset;
mod program;
mod reducing;
mod rows;
mod seek;
mod sheet;
mod single;
mod source;
mod spec;
mod transform;
mod view;

pub use boxes::KeepBox;
pub use builder::Builder;
pub use dataloader::{BadSamples, Batch, BoxError, DType, LastBatch, Rng, State};
pub use dataset::ImageDataset;
pub use decode::{Decoder, ImageInfo};
pub use decoded::{Encoding, Image};
pub use error::{Error, ErrorKind, Result};
pub use images::Images;
pub use keypoints::Keypoints;
pub use labels::Labels;
pub use loader::ImageLoader;
pub use mix::{Mix, MixMode};
pub use pairing::MasksBy;
pub use pixels::{Layout, Size};
pub use preset::Preset;
pub use seek::SeekFile;
pub use source::{
    EncodedImage, Files, Items, Label, LabelKind, Records, Sequence, SequenceImage, SequenceItem, ShardOptions, Shards,
    Source, Unpacked,
};
pub use spec::{Shuffle, Spec};
pub use transform::{
    Affine, Angles, AutoAugment, BoxCrop, CropInPlace, CropOrPad, Custom, Erased, Filter, GaussianBlur, Jitter, Kernel,
    LowResolution, MeanImage, Normalize, OneOf, Operation, PadMode, PadSides, PolicyStep, Posterize, RandAugment,
    RandomErasing, ResizeKeepRatio, Sharpness, Solarize, TimmAugment, Transform, TrivialAugmentWide, Warp,
};
pub use {dataloader, ndarray, recordio, storage};

/// The crates that warn through `log`, for a binding to show.
#[doc(hidden)]
pub const CRATES_THAT_WARN: [&str; 3] = ["imageiter", "recordio", "storage"];

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/images.md")]
#[doc = include_str!("../../docs/moving-from-mxnet.md")]
mod manual {}
