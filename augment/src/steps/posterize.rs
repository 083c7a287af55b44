use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;
use crate::step::Step;
use crate::{checks, options};

options! {
    /// Keeps the top bits of each level.
    #[derive(Copy)]
    pub struct Posterize {
        /// From 0 to 8.
        bits: u32 = 4,
    }
}

impl Step for Posterize {
    fn check(&self) -> Result<()> {
        checks::that(self.bits <= 8, "bits", self.bits, "from 0 to 8")
    }

    fn draw(&self, draft: &mut Draft, _: &mut Rng) -> Result<()> {
        draft.colour(ColourOp::Posterize(self.bits));
        Ok(())
    }
}
