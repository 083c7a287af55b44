//! Whether the arguments of each step are in range.

use super::{BoxCrop, OneOf, Posterize, Sharpness, Solarize, Transform, checks};
use crate::error::{Error, Result};

impl Transform {
    pub(crate) fn check(&self) -> Result<()> {
        self.check_arguments().map_err(|error| Error::Invalid(format!("{}: {error}", self.name())))
    }

    fn check_arguments(&self) -> Result<()> {
        match *self {
            Self::Resize { size, .. }
            | Self::Enlarge { size, .. }
            | Self::Crop { size, .. }
            | Self::CenterCrop { size }
            | Self::Fit { size, .. }
            | Self::RandomCrop { size } => checks::size(size),
            Self::ResizeShort { side, .. } => checks::side("side", side),
            Self::RandomResizedCrop { size, area, ratio, .. } | Self::RandomAreaCrop { size, area, ratio, .. } => {
                checks::size(size)?;
                checks::positive_range("area", area)?;
                checks::positive_range("ratio", ratio)
            }
            Self::RandomSideCrop { sides: sides @ (least, most), .. } => {
                let holds = (1..=most).contains(&least) && most <= checks::MAX_SIDE;
                checks::that(holds, "sides", sides, "two numbers from 1 to 2^20, the least first")
            }
            Self::RandomBoxCrop { ref ways, .. } => ways.iter().try_for_each(BoxCrop::check),
            Self::Pad { width, .. } => checks::margin("width", width),
            Self::RandomExpand { max_scale, .. } => {
                checks::that((1.0..=1000.0).contains(&max_scale), "max_scale", max_scale, "from 1 to 1000")
            }
            Self::Affine(ref affine) => affine.check(),
            Self::ColorJitter { brightness, contrast, saturation } => {
                checks::limits(&[("brightness", brightness), ("contrast", contrast), ("saturation", saturation)])
            }
            Self::Hsl { hue, saturation, lightness, .. } => {
                checks::limits(&[("hue", hue), ("saturation", saturation), ("lightness", lightness)])
            }
            Self::PcaNoise { std } => checks::limits(&[("std", std)]),
            Self::Sometimes { probability, ref transform } => {
                checks::share("probability", probability).and(transform.check())
            }
            Self::FlipHorizontal { probability } | Self::FlipVertical { probability } => {
                checks::share("probability", probability)
            }
            Self::Normalize(ref normalize) => normalize.check(),
            Self::Compose(ref steps) => steps.iter().try_for_each(Self::check),
            Self::OneOf(OneOf { ref steps, ref weights }) => {
                checks::that(!steps.is_empty(), "steps", steps, "at least one")?;
                checks::weights(weights, steps.len())?;
                steps.iter().try_for_each(Self::check)
            }
            Self::PadSides(padding) => padding.check(),
            Self::CropOrPad(crop) => checks::size(crop.size),
            Self::ResizeKeepRatio(resize) => resize.check(),
            Self::Warp(warp) => warp.check(),
            Self::Jitter(jitter) => jitter.check(),
            Self::Solarize(Solarize { threshold }) => {
                checks::that(threshold.is_finite(), "threshold", threshold, "a number")
            }
            Self::Posterize(Posterize { bits }) => checks::that(bits <= 8, "bits", bits, "from 0 to 8"),
            Self::Sharpness(Sharpness { factor }) => checks::range_within("factor", factor, 0.0, 1e6),
            Self::GaussianBlur(blur) => blur.check(),
            Self::TrivialAugmentWide(policy) => policy.check(),
            Self::RandAugment(policy) => policy.check(),
            Self::AutoAugment(ref policy) => policy.check(),
            Self::TimmAugment(ref policy) => policy.check(),
            Self::RandomErasing(erasing) => erasing.check(),
            Self::CropInPlace(crop) => crop.check(),
            Self::LowResolution(step) => step.check(),
            Self::CenterSquare
            | Self::Grayscale
            | Self::Invert
            | Self::AutoContrast
            | Self::Equalize
            | Self::Custom(_) => Ok(()),
        }
    }
}
