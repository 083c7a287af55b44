use pixels::Size;
use serde::{Deserialize, Serialize};

use crate::error::{Result, require};

/// A mean for each channel and pixel.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MeanImage {
    size: Size,
    values: Vec<f32>,
}

impl MeanImage {
    /// Takes one whole plane of values after the other.
    pub fn new(size: Size, values: Vec<f32>) -> Result<Self> {
        let planes = values.len().checked_div(size.area());
        let rest = values.len().checked_rem(size.area());
        require(
            matches!((planes, rest), (Some(1 | 3 | 4), Some(0))) && values.iter().all(|value| value.is_finite()),
            || format!("{} values are not 1, 3 or 4 planes of {size} finite numbers", values.len()),
        )?;
        Ok(Self { size, values })
    }

    /// Width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The values, plane by plane.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Refuses images of another size, or with other channels.
    pub fn check_fits(&self, size: Size, channels: usize) -> Result<()> {
        require(self.size == size && Some(self.values.len()) == size.area().checked_mul(channels), || {
            format!("{self:?} does not fit images of {size} with {channels} channels")
        })
    }
}

impl std::fmt::Debug for MeanImage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "MeanImage({}, {} channels)", self.size, self.values.len() / self.size.area().max(1))
    }
}
