//! The user's decoder for the formats that this crate has none for.

use std::sync::OnceLock;

use image::metadata::Orientation;
use pixels::Size;

use super::common::{ImageInfo, catching};
use crate::decoder::Decoder;
use crate::error::{Error, Result, require};
use crate::image::Image;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Decodes what this crate does not, such as AVIF, HEIC and JPEG XL. Both methods give `None` for a format that it
/// does not know either. They are called from many threads.
pub trait Fallback: Send + Sync + 'static {
    /// The whole image, in any of 1, 3 or 4 channels. It is upright, unless [`Decoder::exif`](Decoder#structfield.exif) is off.
    fn decode(&self, bytes: &[u8], options: &Decoder) -> Result<Option<Image>, Cause>;

    /// The size and the channels of that image. Override it if the header tells them.
    fn shape(&self, bytes: &[u8], options: &Decoder) -> Result<Option<(Size, usize)>, Cause> {
        Ok(self.decode(bytes, options)?.map(|image| (image.size(), image.channels())))
    }
}

static FALLBACK: OnceLock<Box<dyn Fallback>> = OnceLock::new();

/// Sets the fallback for all decoding in this process. That can be done once.
pub fn set_fallback(fallback: impl Fallback) -> Result<()> {
    require(FALLBACK.set(Box::new(fallback)).is_ok(), || "a fallback decoder is set already".to_owned())
}

struct Format {
    /// An offset, and the bytes there.
    signatures: &'static [(usize, &'static [u8])],
    extension: &'static str,
    name: &'static str,
    python_package: &'static str,
}

const FORMATS: [Format; 4] = [
    Format { signatures: &[(4, b"ftypavi")], extension: "avif", name: "AVIF", python_package: "Pillow 11.3 or later" },
    Format {
        signatures: &[(4, b"ftyphe"), (4, b"ftypmif1"), (4, b"ftypmsf1")],
        extension: "heic",
        name: "HEIC",
        python_package: "pillow-heif",
    },
    Format {
        signatures: &[(0, b"\xff\x0a"), (4, b"JXL ")],
        extension: "jxl",
        name: "JPEG XL",
        python_package: "pillow-jxl-plugin",
    },
    Format {
        signatures: &[(4, b"jP  "), (0, b"\xff\x4f\xff\x51")],
        extension: "jp2",
        name: "JPEG 2000",
        python_package: "Pillow",
    },
];

fn format_of(bytes: &[u8]) -> Option<&'static Format> {
    let has = |&(at, signature): &(usize, &[u8])| bytes.get(at..).is_some_and(|rest| rest.starts_with(signature));
    FORMATS.iter().find(|format| format.signatures.iter().any(has))
}

/// `refusal` says why this crate does not decode the bytes.
pub(crate) fn info(bytes: &[u8], options: &Decoder, refusal: Error) -> Result<ImageInfo> {
    let (size, channels) = ask(bytes, refusal, |fallback| fallback.shape(bytes, options))?;
    let own = || image::guess_format(bytes).ok()?.extensions_str().first().copied();
    let format = format_of(bytes).map(|format| format.extension).or_else(own).unwrap_or("bin");
    Ok(ImageInfo { format, size, channels, orientation: Orientation::NoTransforms })
}

pub(crate) fn decode(bytes: &[u8], options: &Decoder, refusal: Error) -> Result<Image> {
    ask(bytes, refusal, |fallback| fallback.decode(bytes, options))
}

fn ask<T>(bytes: &[u8], refusal: Error, call: impl FnOnce(&dyn Fallback) -> Result<Option<T>, Cause>) -> Result<T> {
    let answer = catching(|| Ok(FALLBACK.get().map_or(Ok(None), |fallback| call(&**fallback))))?;
    match (answer, format_of(bytes), refusal) {
        (Ok(Some(answer)), ..) => Ok(answer),
        (Ok(None), Some(Format { name, python_package, .. }), _) => Err(Error::Unsupported(format!(
            "it is {name}, which needs another decoder: in Python, install {python_package}; in Rust, call \
             `image_decode::set_fallback`"
        ))),
        (Ok(None), None, refusal) => Err(refusal),
        (Err(cause), Some(Format { name, .. }), _) => Err(Error::Decode(format!("{name}: {cause}"))),
        (Err(cause), None, Error::Unsupported(kind)) => {
            Err(Error::Unsupported(format!("{kind}; the fallback decoder failed too: {cause}")))
        }
        (Err(cause), None, _) => Err(Error::Decode(format!("the fallback decoder failed: {cause}"))),
    }
}
