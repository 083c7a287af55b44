//! Decodes only the rectangle that is asked for of a JPEG, and that fast.
//!
//! Huffman data has no entry points, so other decoders read nearly all of a file for any crop, one symbol after the
//! other. This one surveys the file once and notes *checkpoints*: 2 to 4% of its size, kept wherever you like, with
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
//! It takes 8-bit files that are progressive, or sequential with one scan: grey, or YCbCr at 4:4:4, 4:2:2, 4:2:0 or
//! 4:4:0, with or without restart markers. The pixels equal libjpeg-turbo's with its default settings, on every processor.
//! Any other kind is [`Error::Unsupported`], from the header alone. A [`Header`] still describes it, and
//! [`Header::tidy`] checks it for another decoder.
//!
//! Parsing and entropy decoding are safe Rust, for any file and any checkpoints. Checkpoints of another file give wrong
//! pixels or an error, so whoever stores them must tie them to the file's content.

mod boxed;
mod decoder;
mod error;
mod exif;
mod header;
mod jpeg;
mod kernels;
mod planes;
mod reduction;
mod rgb;
mod scans;
mod segments;
mod sequential;
mod standard;
mod stream;
mod window;

pub use decoder::{Decoder, Scan};
pub use error::{Error, Result};
pub use header::Header;
pub use jpeg::Jpeg;
pub use planes::{Plane, Planes, Rect};
pub use reduction::Reduction;

#[cfg(doctest)]
#[doc = include_str!("../../docs/jpeg-seek.md")]
mod manual {}
