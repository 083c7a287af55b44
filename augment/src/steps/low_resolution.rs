use pixels::Size;
use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::filter::{Filter, Kernel};
use crate::op::ColourOp;
use crate::step::Step;
use crate::{checks, options};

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

impl Step for LowResolution {
    fn check(&self) -> Result<()> {
        checks::range_within("scale", self.scale, 0.0, 1.0)
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let whole = draft.size();
        let scale = rng.uniform(self.scale.0, self.scale.1);
        let side = |len: usize| ((len as f64 * scale) as usize).max(1);
        let through = Size::new(side(whole.width), side(whole.height));
        let down = self.filter.choose(whole, through, rng);
        let up = self.filter.choose(through, whole, rng);
        if through != whole {
            draft.colour(ColourOp::LowResolution { through, down, up });
        }
        Ok(())
    }
}
