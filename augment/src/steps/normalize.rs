use std::sync::Arc;

use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::mean_image::MeanImage;
use crate::op::{Op, Scaling};
use crate::step::{Stage, Step};
use crate::{checks, options};

options! {
    /// Makes each number `((pixel − mean) × contrast + illumination) × scale / std`, on the pixels' scale of 0 to 255.
    /// Statistics on torchvision's scale of 0 to 1 are [taken as such](Self::white).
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
        /// The value of a white pixel on the scale of `mean` and `std`. With `None` it is 1 if the means of the colours
        /// and their deviations are all from 0 to 1, and a mean lies between the two. Otherwise it is 255.
        white: Option<f32> = None,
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

    /// The mean and the deviation on the pixels' scale.
    fn in_levels(&self) -> ([f32; 4], [f32; 4]) {
        if self.mean_image.is_some() {
            return ([0.0; 4], self.std);
        }
        let are_fractions = self.mean[..3].iter().chain(&self.std[..3]).all(|value| (0.0..=1.0).contains(value));
        let looks_like_unit = are_fractions && self.mean[..3].iter().any(|mean| mean.fract() != 0.0);
        let to_levels = 255.0 / self.white.unwrap_or(if looks_like_unit { 1.0 } else { 255.0 });
        // A scale of 1/255 already brings the difference to the deviation's scale.
        let is_scaled = self.white.is_none() && (self.scale * 255.0 - 1.0).abs() < 0.01;
        let for_std = if is_scaled { 1.0 } else { to_levels };
        // Alpha may have been left at the deviation of 255 that brings it from 0 to 1.
        let std = self.std.map(|std| if std == 255.0 && self.white.is_none() { std } else { std * for_std });
        (self.mean.map(|mean| mean * to_levels), std)
    }
}

impl Step for Normalize {
    fn check(&self) -> Result<()> {
        let are_finite = |values: &[f32]| values.iter().all(|value| value.is_finite());
        checks::that(are_finite(&self.mean), "mean", self.mean, "finite")?;
        checks::that(are_finite(&self.std) && !self.std.contains(&0.0), "std", self.std, "finite, and not 0")?;
        checks::that(self.white.is_none_or(|white| white.is_normal() && white > 0.0), "white", self.white, "above 0")?;
        [("scale", self.scale), ("contrast", self.contrast), ("illumination", self.illumination)]
            .into_iter()
            .try_for_each(|(name, value)| checks::that(value.is_finite(), name, value, "finite"))
    }

    fn stage(&self) -> Stage {
        Stage::Store
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let [contrast, illumination] =
            [self.contrast, self.illumination].map(|limit| limit * rng.uniform(-1.0, 1.0) as f32);
        let (mean, std) = self.in_levels();
        let scale = std.map(|std| (1.0 + contrast) * self.scale / std);
        let shift = |channel: usize| illumination * self.scale / std[channel] - mean[channel] * scale[channel];
        draft.ops.push(Op::Normalize(Scaling { scale, shift: std::array::from_fn(shift), mean }));
        Ok(())
    }
}
