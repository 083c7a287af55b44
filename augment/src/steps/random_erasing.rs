use pixels::Rect;
use sampler::Rng;
use serde::{Deserialize, Serialize};

use crate::cropping::{TRIES, with_area};
use crate::draft::Draft;
use crate::error::Result;
use crate::op::{Erasure, Op};
use crate::step::{Stage, Step};
use crate::{checks, options};

/// What an erased rectangle holds, on the scale that `Normalize` gives. There, 0 is the mean colour.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Erased {
    /// For red, green, blue and alpha.
    Value([f32; 4]),
    /// A standard normal number for each pixel and channel.
    Noise,
    /// A standard normal number for each channel.
    RandomColor,
}

options! {
    /// Overwrites a random rectangle of the stored numbers, so it follows `Normalize`. Each pair is least and most.
    ///
    /// If ten draws do not fit, nothing is erased. A batch of integers gets the pixels that would give these numbers.
    /// Masks and boxes stay as they are.
    #[derive(Copy)]
    pub struct RandomErasing {
        /// The share of the images that are changed.
        probability: f64 = 0.5,
        /// The share of the area, which several rectangles divide among them.
        area: (f64, f64) = (0.02, 0.33),
        /// Height over width, log-uniform.
        ratio: (f64, f64) = (0.3, 3.3),
        /// What the rectangle holds.
        value: Erased = Erased::Value([0.0; 4]),
        /// The number of rectangles, up to 100.
        count: (usize, usize) = (1, 1),
    }
}

impl Step for RandomErasing {
    fn check(&self) -> Result<()> {
        checks::share("probability", self.probability)?;
        checks::range_within("area", self.area, 0.0, 1.0)?;
        checks::positive_range("ratio", self.ratio)?;
        let is_finite = !matches!(self.value, Erased::Value(value) if !value.iter().all(|number| number.is_finite()));
        checks::that(is_finite, "value", self.value, "finite")?;
        checks::that(
            self.count.0 <= self.count.1 && self.count.1 <= 100,
            "count",
            self.count,
            "two numbers up to 100, the least first",
        )
    }

    fn stage(&self) -> Stage {
        Stage::AfterStore
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        if !rng.chance(self.probability) {
            return Ok(());
        }
        let whole = draft.size();
        let count = self.count.0 + rng.below(self.count.1 - self.count.0 + 1);
        for _ in 0..count {
            let mut sizes = (0..TRIES).map(|_| {
                let area = whole.area() as f64 * rng.uniform(self.area.0, self.area.1) / count as f64;
                with_area(area, (-rng.uniform(self.ratio.0.ln(), self.ratio.1.ln())).exp())
            });
            let Some(size) = sizes.find(|size| size.width < whole.width && size.height < whole.height) else {
                continue;
            };
            let left = rng.below(whole.width - size.width + 1);
            let top = rng.below(whole.height - size.height + 1);
            let (value, noise) = match self.value {
                Erased::Value(value) => (value, None),
                Erased::Noise => ([0.0; 4], Some(rng.next_u64())),
                Erased::RandomColor => ([(); 4].map(|()| rng.normal() as f32), None),
            };
            draft.ops.push(Op::Erase(Erasure { rect: Rect { left, top, size }, value, noise }));
        }
        Ok(())
    }
}
