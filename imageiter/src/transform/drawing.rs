//! From each step to its ops.

use pixels::Size;
use pixels::colour::Blend;

use super::{Filter, Posterize, Sharpness, Solarize, Transform, box_crop, colour, crop, padded};
use crate::Rng;
use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;

impl Transform {
    /// Turns the step into plain numbers for one image.
    pub(crate) fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let current = draft.size();
        let resize = |draft: &mut Draft, size, filter: Filter, rng: &mut Rng| {
            draft.resize(size, filter.choose(draft.size(), size, rng))
        };
        match *self {
            Self::Resize { size, filter } => resize(draft, size, filter, rng)?,
            Self::ResizeShort { side, filter } => resize(draft, crop::with_short_side(current, side), filter, rng)?,
            Self::Enlarge { size, filter } => crop::enlarge(draft, size, filter, rng)?,
            Self::Crop { left, top, size } => draft.crop(left, top, size)?,
            Self::CenterCrop { size } => crop::center(draft, size)?,
            Self::CenterSquare => crop::center(draft, Size::square(current.width.min(current.height)))?,
            Self::RandomCrop { size } => crop::random(draft, size, rng)?,
            Self::RandomResizedCrop { size, area, ratio, filter } => {
                crop::cut(draft, crop::random_share(draft, area, ratio, rng))?;
                resize(draft, size, filter, rng)?;
            }
            Self::RandomAreaCrop { size, area, ratio, filter } => {
                if let Some(rect) = crop::random_area(draft, area, ratio, rng) {
                    crop::cut(draft, rect)?;
                    resize(draft, size, filter, rng)?;
                } else {
                    crop::enlarge(draft, size, filter, rng)?;
                    crop::center(draft, size)?;
                }
            }
            Self::RandomSideCrop { sides, centered } => crop::random_side(draft, sides, centered, rng)?,
            Self::RandomBoxCrop { ref ways, keep } => box_crop::draw(draft, ways, keep, rng)?,
            Self::Pad { width, fill } => crop::place(draft, width, width, padded(current, width), fill)?,
            Self::RandomExpand { max_scale, fill } => crop::expand(draft, max_scale, fill, rng)?,
            Self::Fit { size, enlarge, filter } => crop::fit(draft, size, enlarge, filter, rng)?,
            Self::Affine(ref affine) => affine.draw(draft, rng)?,
            Self::ColorJitter { brightness, contrast, saturation } => {
                colour::jitter(draft, [brightness, contrast, saturation], rng);
            }
            Self::Hsl { hue, saturation, lightness, uniform } => {
                colour::shift_hsl(draft, [hue, saturation, lightness], uniform, rng);
            }
            Self::PcaNoise { std } => colour::add_pca_noise(draft, std, rng),
            Self::FlipHorizontal { probability } => draft.flip_horizontally(probability, rng),
            Self::FlipVertical { probability } => draft.flip_vertically(probability, rng),
            Self::Normalize(ref normalize) => draft.ops.push(normalize.draw(rng)),
            Self::PadSides(padding) => padding.draw(draft)?,
            Self::CropOrPad(crop) => crop.draw(draft, rng)?,
            Self::ResizeKeepRatio(resize) => resize.draw(draft, rng)?,
            Self::Warp(warp) => warp.draw(draft, rng)?,
            Self::Jitter(jitter) => jitter.draw(draft, rng),
            Self::Grayscale => draft.colour(ColourOp::Grey),
            Self::Invert => draft.colour(ColourOp::Solarize(0.0)),
            Self::AutoContrast => draft.colour(ColourOp::AutoContrast),
            Self::Equalize => draft.colour(ColourOp::Equalize),
            Self::Solarize(Solarize { threshold }) => draft.colour(ColourOp::Solarize(threshold as f32)),
            Self::Posterize(Posterize { bits }) => draft.colour(ColourOp::Posterize(bits)),
            Self::Sharpness(Sharpness { factor: (least, most) }) => {
                draft.colour(ColourOp::Sharpness(Blend::Truncated(rng.uniform(least, most) as f32)));
            }
            Self::GaussianBlur(blur) => blur.draw(draft, rng),
            Self::TrivialAugmentWide(policy) => policy.draw(draft, rng)?,
            Self::RandAugment(policy) => policy.draw(draft, rng)?,
            Self::AutoAugment(ref policy) => policy.draw(draft, rng)?,
            Self::TimmAugment(ref policy) => policy.draw(draft, rng)?,
            Self::RandomErasing(erasing) => erasing.draw(draft, rng),
            Self::CropInPlace(crop) => crop.draw(draft, rng)?,
            Self::LowResolution(step) => step.draw(draft, rng),
            Self::Sometimes { .. } | Self::Compose(_) | Self::OneOf(_) | Self::Custom(_) => {
                unreachable!("{self:?} compiles to other instructions")
            }
        }
        Ok(())
    }
}
