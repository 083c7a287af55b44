use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;
use crate::step::Step;
use crate::{checks, options};

options! {
    /// Inverts the brighter levels.
    #[derive(Copy)]
    pub struct Solarize {
        /// The first level that is inverted.
        threshold: f64 = 128.0,
    }
}

impl Step for Solarize {
    fn check(&self) -> Result<()> {
        checks::that(self.threshold.is_finite(), "threshold", self.threshold, "a number")
    }

    fn draw(&self, draft: &mut Draft, _: &mut Rng) -> Result<()> {
        draft.colour(ColourOp::Solarize(self.threshold as f32));
        Ok(())
    }
}
