use sampler::Rng;

use crate::cropping;
use crate::draft::Draft;
use crate::error::Result;
use crate::padding::plain_border;
use crate::step::Step;
use crate::{checks, options};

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

impl Step for CropInPlace {
    fn check(&self) -> Result<()> {
        checks::positive_range("area", self.area)?;
        checks::positive_range("ratio", self.ratio)
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let whole = draft.size();
        let kept = cropping::random_share(draft, self.area, self.ratio, rng);
        draft.crop(kept)?;
        draft.pad(kept.left, kept.top, whole, plain_border(0))
    }
}
