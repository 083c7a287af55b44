//! A step of the user's own.

use std::fmt;
use std::sync::Arc;

use image_decode::Image;
use sampler::{BoxError, Rng};

use crate::error::{Error, Result};

/// See [`Transform::custom`](crate::Transform::custom).
#[derive(Clone)]
pub struct Custom {
    pub(crate) edit: Arc<Edit>,
    pub(crate) may_move_pixels: bool,
}

type Edit = dyn Fn(&mut Image, &mut Rng) -> Result<(), BoxError> + Send + Sync;

impl Custom {
    pub(crate) fn call(&self, image: &mut Image, rng: &mut Rng) -> Result<()> {
        (self.edit)(image, rng).map_err(Error::Transform)
    }
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Custom")
    }
}
