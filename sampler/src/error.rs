/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error of the user's code.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// An argument is out of range. The message names the value.
    #[error("{0}")]
    Invalid(String),
    /// A saved state belongs to something else.
    #[error(
        "the state was saved with {what} {saved}, but this loader has {current}, so its place would mean other samples; \
         to go on from the start of an epoch, call set_epoch and load no state"
    )]
    #[non_exhaustive]
    Mismatch { what: &'static str, saved: String, current: String },
    /// A user's own sampler failed.
    #[error("the sampler failed in epoch {epoch}: {cause}")]
    #[non_exhaustive]
    Custom { epoch: u64, cause: BoxError },
    /// There is no memory for a list of samples.
    #[error("the system has no memory for a list of {0} samples")]
    Memory(usize),
}

/// An empty list with room for `len` samples.
pub(crate) fn reserved<T>(len: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(len).map_err(|_| Error::Memory(len))?;
    Ok(list)
}

pub(crate) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise())) }
}
