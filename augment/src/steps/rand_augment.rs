use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Kernel;
use crate::policy::bins::{OPERATIONS, USUAL, check_bins};
use crate::policy::operation::check_count;
use crate::step::Step;
use crate::warping::Brush;
use crate::{checks, options};

options! {
    /// Some of 14 operations, at one magnitude.
    #[derive(Copy)]
    pub struct RandAugment {
        /// How many are drawn. One may come twice.
        count: usize = 2,
        /// The bin, counted from 0.
        magnitude: usize = 9,
        /// The number of magnitudes.
        bins: usize = 31,
        /// As for [`Warp`](crate::steps::Warp).
        kernel: Kernel = Kernel::Nearest,
        /// As for [`Warp`](crate::steps::Warp).
        fill: [u8; 3] = [0; 3],
    }
}

impl Step for RandAugment {
    fn check(&self) -> Result<()> {
        check_count(self.count)?;
        check_bins(self.bins)?;
        checks::that(
            self.magnitude < self.bins,
            "magnitude",
            self.magnitude,
            &format!("below bins, which is {}", self.bins),
        )?;
        self.brush().check()
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        for _ in 0..self.count {
            let operation = OPERATIONS[rng.below(OPERATIONS.len())];
            USUAL.draw(operation, self.magnitude as f64, self.bins, self.brush(), draft, rng)?;
        }
        Ok(())
    }
}

impl RandAugment {
    fn brush(&self) -> Brush {
        Brush { kernel: self.kernel, fill: self.fill }
    }
}
