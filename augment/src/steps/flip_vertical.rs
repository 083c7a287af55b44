use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::step::{Stage, Step};

pub(super) struct FlipVertical {
    pub probability: f64,
}

impl Step for FlipVertical {
    fn check(&self) -> Result<()> {
        checks::share("probability", self.probability)
    }

    fn stage(&self) -> Stage {
        Stage::Any
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        if rng.chance(self.probability) {
            draft.flip_vertically();
        }
        Ok(())
    }
}
