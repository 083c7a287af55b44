use pixels::colour::Blend;
use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;
use crate::step::Step;
use crate::{checks, options};

options! {
    /// Moves each pixel away from the mean of its neighbourhood, as Pillow does.
    #[derive(Copy)]
    pub struct Sharpness {
        /// Least and most factor. Below 1 it smooths.
        factor: (f64, f64) = (2.0, 2.0),
    }
}

impl Step for Sharpness {
    fn check(&self) -> Result<()> {
        checks::range_within("factor", self.factor, 0.0, 1e6)
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let factor = rng.uniform(self.factor.0, self.factor.1);
        draft.colour(ColourOp::Sharpness(Blend::Truncated(factor as f32)));
        Ok(())
    }
}
