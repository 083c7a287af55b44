//! Decodes only the rectangle that is asked for of a JPEG, and that fast.
//!
//! Huffman data has no entry points, so other decoders read nearly all of a file for any crop, one symbol after the
//! other. This one surveys the file once and notes *checkpoints*: under 2% of its size, kept wherever you like, with
//! the file unchanged. From those it starts in the middle, and decodes four stretches at once in one loop.
//!
//! ```
//! use jpeg_seek::{Decoder, Jpeg, Rect};
//!
//! # let bytes = include_bytes!("../../testdata/formats/baseline420.jpg");
//! let jpeg = Jpeg::parse(bytes)?;
//! let (mut decoder, mut checkpoints, mut rgb) = (Decoder::new(), Vec::new(), Vec::new());
//! decoder.open(&jpeg)?.survey(&mut checkpoints)?;
//!
//! // Any time later:
//! let rect = Rect { left: 10, top: 20, width: 16, height: 8 };
//! decoder.open(&jpeg)?.rgb(rect, Some(&checkpoints), &mut rgb)?;
//! assert_eq!(rgb.len(), 16 * 8 * 3);
//! # Ok::<(), jpeg_seek::Error>(())
//! ```
//!
//! It takes baseline and extended sequential 8-bit files with one scan: grey, or YCbCr at 4:4:4, 4:2:2, 4:2:0 or 4:4:0,
//! with or without restart markers. Any other kind is [`Error::Unsupported`], from the header alone. The pixels equal
//! libjpeg-turbo's with its default settings, on every processor.
//!
//! Parsing and entropy decoding are safe Rust, for any file and any checkpoints. Checkpoints of another file give wrong
//! pixels or an error, so whoever stores them must tie them to the file's content.

mod boxed;
mod checkpoints;
mod decoder;
mod error;
mod header;
mod huffman;
mod kernels;
mod lanes;
mod planes;
mod region;
mod rgb;
mod route;
mod stream;
mod survey;

pub use decoder::{Decoder, Scan};
pub use error::{Error, Result};
pub use header::Jpeg;
pub use planes::{Plane, Planes, Rect};

#[cfg(doctest)]
#[doc = include_str!("../../docs/jpeg-seek.md")]
mod manual {}
