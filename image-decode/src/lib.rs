//! Encoded bytes to pixels. The format is told from the content.
//!
//! A [`Decoder`] holds the options, and decodes whole [`Image`]s. A [`Picture`] decodes only what is asked of it, which for
//! a JPEG is much faster, and faster again with [`Checkpoints`].

mod buffers;
mod checkpoints;
#[cfg(feature = "collate")]
mod collate;
mod decoder;
mod error;
mod flawless;
mod formats;
mod image;
mod levels;
pub mod mask;
pub mod memory;
mod picture;
mod reducing;
mod whole;

pub use self::image::{Encoding, Image};
pub use buffers::PictureBuffers;
pub use checkpoints::{Checkpoints, Lookup, SeekEntry, SeekFile, SeekWriter};
pub use decoder::Decoder;
pub use disk_cache;
pub use error::{Error, Result};
pub use flawless::FlawlessJpeg;
pub use formats::ImageInfo;
pub use formats::fallback::{Fallback, set_fallback};
pub use picture::Picture;
pub use pixels::{self, Size};
pub use reducing::ReductionHint;

#[cfg(doctest)]
#[doc = include_str!("../../docs/decoding.md")]
mod manual {}
