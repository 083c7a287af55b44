use sampler::BoxError;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an image could not be augmented. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument is out of range, or does not suit the image. The message names the value.
    #[error("{0}")]
    Invalid(String),
    /// The image is damaged, unsupported or too large.
    #[error(transparent)]
    Image(#[from] image_decode::Error),
    /// A user's own step failed.
    #[error("the transform failed: {0}")]
    Transform(BoxError),
}

pub(crate) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise())) }
}
