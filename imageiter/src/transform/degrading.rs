//! AdaFace's steps, which take information from an image and leave it its size.

use pixels::Size;

use super::filter::{Filter, Kernel};
use super::options::options;
use super::{checks, crop};
use crate::Rng;
use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;

options! {
    /// Keeps the rectangle of a random-resized-crop in place, on black. Masks and boxes lose the rest too.
    #[derive(Copy)]
    pub struct CropInPlace {
        /// Least and most share of the area.
        area: (f64, f64) = (0.2, 1.0),
        /// Least and most width over height, drawn log-uniformly.
        ratio: (f64, f64) = (0.75, 4.0 / 3.0),
    }
}

impl CropInPlace {
    pub(super) fn check(&self) -> Result<()> {
        checks::positive_range("area", self.area)?;
        checks::positive_range("ratio", self.ratio)
    }

    pub(super) fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let (whole, kept) = (draft.size(), crop::random_share(draft, self.area, self.ratio, rng));
        crop::cut(draft, kept)?;
        crop::place(draft, kept.left, kept.top, whole, 0)
    }
}

options! {
    /// Shrinks and enlarges again. Masks and boxes stay as they are.
    #[derive(Copy)]
    pub struct LowResolution {
        /// Least and most share of each side that is left in between, rounded down.
        scale: (f64, f64) = (0.2, 1.0),
        /// A random kernel is drawn for each way.
        filter: Filter = Filter { kernel: Kernel::Random, antialias: false },
    }
}

impl LowResolution {
    pub(super) fn check(&self) -> Result<()> {
        checks::range_within("scale", self.scale, 0.0, 1.0)
    }

    pub(super) fn draw(&self, draft: &mut Draft, rng: &mut Rng) {
        let (whole, scale) = (draft.size(), rng.uniform(self.scale.0, self.scale.1));
        let side = |len: usize| ((len as f64 * scale) as usize).max(1);
        let through = Size::new(side(whole.width), side(whole.height));
        let (down, up) = (self.filter.choose(whole, through, rng), self.filter.choose(through, whole, rng));
        if through != whole {
            draft.colour(ColourOp::LowResolution { through, down, up });
        }
    }
}
