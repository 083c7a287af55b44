use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Kernel;
use crate::options;
use crate::policy::bins::{OPERATIONS, WIDE, check_bins};
use crate::step::Step;
use crate::warping::Brush;

options! {
    /// One of 14 operations, at a random magnitude that reaches far.
    #[derive(Copy)]
    pub struct TrivialAugmentWide {
        /// The number of magnitudes.
        bins: usize = 31,
        /// As for [`Warp`](crate::steps::Warp).
        kernel: Kernel = Kernel::Nearest,
        /// As for [`Warp`](crate::steps::Warp).
        fill: [u8; 3] = [0; 3],
    }
}

impl Step for TrivialAugmentWide {
    fn check(&self) -> Result<()> {
        check_bins(self.bins).and(self.brush().check())
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let operation = OPERATIONS[rng.below(OPERATIONS.len())];
        let bin = rng.below(self.bins);
        WIDE.draw(operation, bin as f64, self.bins, self.brush(), draft, rng)
    }
}

impl TrivialAugmentWide {
    fn brush(&self) -> Brush {
        Brush { kernel: self.kernel, fill: self.fill }
    }
}
