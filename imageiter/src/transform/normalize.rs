use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checks;
use super::options::options;
use crate::error::require;
use crate::op::Op;
use crate::{DType, Result, Rng, Size};

options! {
    /// Makes each number `((pixel − mean) × contrast + illumination) × scale / std`, on the pixels' scale of 0 to 255.
    ///
    /// That holds for the float dtypes. A `uint8` batch holds the pixels as they are. An `int8` batch holds
    /// `pixel − round(mean)`, clamped; with no `Normalize` in the pipeline, that mean is 128.
    pub struct Normalize {
        /// For red, green, blue and alpha. Grey uses the first.
        mean: [f32; 4] = [0.0; 4],
        /// A mean for each pixel, in place of `mean`. Flips that follow this step flip it too.
        mean_image: Option<Arc<MeanImage>> = None,
        /// For red, green, blue and alpha.
        std: [f32; 4] = [1.0; 4],
        /// For all channels.
        scale: f32 = 1.0,
        /// For each image, the contrast is 1 plus a uniform number from minus this to this.
        contrast: f32 = 0.0,
        /// For each image, the illumination is a uniform number from minus this to this.
        illumination: f32 = 0.0,
    }
}

impl Normalize {
    /// The mean and the deviation of red, green and blue. Alpha is brought to the range from 0 to 1.
    pub fn rgb(mean: [f32; 3], std: [f32; 3]) -> Self {
        let with_alpha = |[red, green, blue]: [f32; 3], alpha| [red, green, blue, alpha];
        Self::default().mean(with_alpha(mean, 0.0)).std(with_alpha(std, 255.0))
    }

    /// The usual statistics of ImageNet.
    pub fn imagenet() -> Self {
        Self::rgb([123.675, 116.28, 103.53], [58.395, 57.12, 57.375])
    }

    pub(super) fn check(&self) -> Result<()> {
        let are_finite = |values: &[f32]| values.iter().all(|value| value.is_finite());
        checks::that(are_finite(&self.mean), "mean", self.mean, "finite")?;
        checks::that(are_finite(&self.std) && !self.std.contains(&0.0), "std", self.std, "finite, and not 0")?;
        [("scale", self.scale), ("contrast", self.contrast), ("illumination", self.illumination)]
            .into_iter()
            .try_for_each(|(name, value)| checks::that(value.is_finite(), name, value, "finite"))
    }

    pub(super) fn draw(&self, rng: &mut Rng) -> Op {
        let [contrast, illumination] =
            [self.contrast, self.illumination].map(|limit| limit * rng.uniform(-1.0, 1.0) as f32);
        Op::Normalize { contrast, illumination }
    }

    /// For each channel of one image, with what was drawn for it.
    pub(crate) fn scaling(&self, dtype: DType, contrast: f32, illumination: f32) -> Scaling {
        let mean = if self.mean_image.is_some() { [0.0; 4] } else { self.mean };
        match dtype {
            DType::U8 => Scaling::plain(dtype),
            DType::I8 => Scaling { scale: [1.0; 4], shift: mean.map(|mean| -mean.round()) },
            _ => {
                let scale = self.std.map(|std| (1.0 + contrast) * self.scale / std);
                let shift =
                    |channel: usize| illumination * self.scale / self.std[channel] - mean[channel] * scale[channel];
                Scaling { scale, shift: std::array::from_fn(shift) }
            }
        }
    }
}

/// A stored number is `pixel × scale + shift`.
#[derive(Clone, Copy)]
pub(crate) struct Scaling {
    pub scale: [f32; 4],
    pub shift: [f32; 4],
}

impl Scaling {
    /// Where there is no `Normalize`.
    pub fn plain(dtype: DType) -> Self {
        Self { scale: [1.0; 4], shift: [if dtype == DType::I8 { -128.0 } else { 0.0 }; 4] }
    }
}

/// A mean for each channel and pixel. [`MeanImage::read`] takes MXNet's files.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MeanImage {
    size: Size,
    values: Vec<f32>,
}

impl MeanImage {
    /// Takes one whole plane of values after the other.
    pub fn new(size: Size, values: Vec<f32>) -> Result<Self> {
        let (planes, rest) = (values.len().checked_div(size.area()), values.len().checked_rem(size.area()));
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

    pub(crate) fn check_fits(&self, size: Size, channels: usize) -> Result<()> {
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
