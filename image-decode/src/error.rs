use pixels::Size;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an image could not be decoded or encoded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is out of range. The message names the value.
    #[error("{0}")]
    Invalid(String),
    /// The bytes are not an image, or a damaged one.
    #[error("cannot decode the image: {0}")]
    Decode(String),
    /// The image is of a kind that is not supported, or over the pixel limit.
    #[error("unsupported image: {0}")]
    Unsupported(String),
    /// The system refused the memory.
    #[error("the system has no memory for an image of {0}")]
    Memory(Size),
}

pub(crate) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise())) }
}
