//! What a policy can do to an image.

use pixels::Blur;
use pixels::colour::Blend;
use sampler::Rng;
use serde::{Deserialize, Serialize};

use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;
use crate::warping::{Brush, about_middle, unrotate};
use crate::{checks, options};

/// What a policy can do to an image. The names are those of torchvision and timm, and the policy sets their strength.
///
/// Some are timm's alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Operation {
    #[default]
    Identity,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
    Invert,
    BrightnessIncreasing,
    ColorIncreasing,
    ContrastIncreasing,
    SharpnessIncreasing,
    PosterizeIncreasing,
    PosterizeOriginal,
    SolarizeIncreasing,
    SolarizeAdd,
    Desaturate,
    GaussianBlurRand,
}

options! {
    /// One entry in the table of an [`AutoAugment`](crate::steps::AutoAugment) or a [`TimmAugment`](crate::steps::TimmAugment).
    #[derive(Copy)]
    pub struct PolicyStep {
        /// What it does.
        operation: Operation = Operation::Identity,
        /// The chance that it does so, once it is chosen.
        probability: f64 = 1.0,
        /// On the policy's scale.
        magnitude: f64 = 0.0,
    }
}

const MAX_COUNT: usize = 100;

pub(crate) fn check_count(count: usize) -> Result<()> {
    checks::that(count <= MAX_COUNT, "count", count, "at most 100")
}

pub(crate) fn check_table(choices: &[Vec<PolicyStep>], most_magnitude: f64) -> Result<()> {
    checks::that(!choices.is_empty(), "choices", choices, "at least one list of steps")?;
    for step in choices.iter().flatten() {
        checks::share("a probability in choices", step.probability)?;
        let holds = (0.0..=most_magnitude).contains(&step.magnitude);
        let range = format!("from 0 to {most_magnitude}");
        checks::that(holds, "a magnitude in choices", step.magnitude, &range)?;
    }
    Ok(())
}

pub(crate) fn either_sign(value: f64, rng: &mut Rng) -> f64 {
    if rng.chance(0.5) { -value } else { value }
}

impl Operation {
    pub(crate) fn is_timms_alone(self) -> bool {
        matches!(
            self,
            Self::BrightnessIncreasing
                | Self::ColorIncreasing
                | Self::ContrastIncreasing
                | Self::SharpnessIncreasing
                | Self::PosterizeIncreasing
                | Self::PosterizeOriginal
                | Self::SolarizeIncreasing
                | Self::SolarizeAdd
                | Self::Desaturate
                | Self::GaussianBlurRand
        )
    }

    /// `amount` is a slope, pixels, degrees, a factor, bits, a level or a deviation, whichever the operation takes.
    pub(crate) fn draw(self, amount: f64, brush: Brush, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let blend = Blend::Truncated(amount as f32);
        let colour = match self {
            Self::Identity => return Ok(()),
            // Shears are about the top left corner.
            Self::ShearX => return brush.warp([[1.0, amount, 0.0], [0.0, 1.0, 0.0]], draft, rng),
            Self::ShearY => return brush.warp([[1.0, 0.0, 0.0], [amount, 1.0, 0.0]], draft, rng),
            Self::TranslateX => return brush.warp([[1.0, 0.0, amount], [0.0, 1.0, 0.0]], draft, rng),
            Self::TranslateY => return brush.warp([[1.0, 0.0, 0.0], [0.0, 1.0, amount]], draft, rng),
            Self::Rotate => return brush.warp(about_middle(unrotate(amount), [0.0; 2], draft), draft, rng),
            Self::Brightness | Self::BrightnessIncreasing => ColourOp::Brightness(blend),
            Self::Color | Self::ColorIncreasing | Self::Desaturate => ColourOp::Saturation(blend),
            Self::Contrast | Self::ContrastIncreasing => ColourOp::Contrast(blend),
            Self::Sharpness | Self::SharpnessIncreasing => ColourOp::Sharpness(blend),
            Self::Posterize | Self::PosterizeIncreasing | Self::PosterizeOriginal => ColourOp::Posterize(amount as u32),
            Self::Solarize | Self::SolarizeIncreasing => ColourOp::Solarize(amount as f32),
            Self::SolarizeAdd => ColourOp::SolarizeAdd(amount as u8),
            Self::Invert => ColourOp::Solarize(0.0),
            Self::AutoContrast => ColourOp::AutoContrast,
            Self::Equalize => ColourOp::Equalize,
            Self::GaussianBlurRand => ColourOp::Blur(Blur::Boxes { sigma: amount }),
        };
        draft.colour(colour);
        Ok(())
    }
}
