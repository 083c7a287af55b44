use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;
use crate::step::Step;

pub(super) struct Invert;

impl Step for Invert {
    fn draw(&self, draft: &mut Draft, _: &mut Rng) -> Result<()> {
        draft.colour(ColourOp::Solarize(0.0));
        Ok(())
    }
}
