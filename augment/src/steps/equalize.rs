use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;
use crate::step::Step;

pub(super) struct Equalize;

impl Step for Equalize {
    fn draw(&self, draft: &mut Draft, _: &mut Rng) -> Result<()> {
        draft.colour(ColourOp::Equalize);
        Ok(())
    }
}
