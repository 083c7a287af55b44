//! The errors are those of a source.

use std::fmt::Display;

use image_source::{Error, Result};

pub(crate) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise())) }
}

/// An option that another crate has refused.
pub(crate) fn invalid(why: impl Display) -> Error {
    Error::Invalid(why.to_string())
}
