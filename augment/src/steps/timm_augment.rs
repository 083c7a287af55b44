//! timm's policies. A magnitude is a number from 0 to 10, with noise.

use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Kernel;
use crate::policy::Operation::*;
use crate::policy::operation::{Operation, PolicyStep, check_count, check_table, either_sign};
use crate::step::Step;
use crate::warping::Brush;
use crate::{checks, options};

options! {
    /// timm's RandAugment and AutoAugment. The default is `rand-m9-mstd0.5-inc1`.
    pub struct TimmAugment {
        /// How many choices are drawn. Without `weights`, one may come twice.
        count: usize = 2,
        /// That of the default choices.
        magnitude: f64 = 9.0,
        /// The deviation of each magnitude. With `None`, that is uniform from 0 up to itself.
        magnitude_std: Option<f64> = Some(0.5),
        /// No magnitude is larger, whatever the noise.
        magnitude_max: f64 = 10.0,
        /// The chance that each of the default choices is applied, once it is drawn.
        probability: f64 = 0.5,
        /// Sequences of operations, in place of the 15 single ones whose strength increases with the magnitude.
        choices: Option<Vec<Vec<PolicyStep>>> = None,
        /// One for each choice, or none for equal chances.
        weights: Vec<f64> = Vec::new(),
        /// As for [`Warp`](crate::steps::Warp).
        kernel: Kernel = Kernel::Random,
        /// As for [`Warp`](crate::steps::Warp).
        fill: [u8; 3] = [124, 116, 104],
    }
}

const INCREASING: [Operation; 15] = [
    AutoContrast,
    Equalize,
    Invert,
    Rotate,
    PosterizeIncreasing,
    SolarizeIncreasing,
    SolarizeAdd,
    ColorIncreasing,
    ContrastIncreasing,
    BrightnessIncreasing,
    SharpnessIncreasing,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
];

/// Above timm's range of 10, and low enough for every operation.
const MAX_MAGNITUDE: f64 = 100.0;

impl Step for TimmAugment {
    fn check(&self) -> Result<()> {
        check_count(self.count)?;
        let magnitudes = [
            ("magnitude", self.magnitude),
            ("magnitude_std", self.magnitude_std.unwrap_or(0.0)),
            ("magnitude_max", self.magnitude_max),
        ];
        for (name, value) in magnitudes {
            checks::that((0.0..=MAX_MAGNITUDE).contains(&value), name, value, "from 0 to 100")?;
        }
        checks::share("probability", self.probability)?;
        if let Some(choices) = &self.choices {
            check_table(choices, MAX_MAGNITUDE)?;
        }
        checks::weights(&self.weights, self.len())?;
        let positive = self.weights.iter().filter(|&&weight| weight > 0.0).count();
        let can_draw = self.weights.is_empty() || (positive >= self.count && self.len() <= u128::BITS as usize);
        checks::that(can_draw, "weights", &self.weights, "at most 128, of which `count` are above 0")?;
        self.brush().check()
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let mut taken = 0;
        for _ in 0..self.count {
            let choice =
                if self.weights.is_empty() { rng.below(self.len()) } else { self.take_by_weight(&mut taken, rng) };
            match &self.choices {
                Some(choices) => choices[choice].iter().try_for_each(|step| self.draw_step(step, draft, rng))?,
                None => {
                    let step = PolicyStep {
                        operation: INCREASING[choice],
                        probability: self.probability,
                        magnitude: self.magnitude,
                    };
                    self.draw_step(&step, draft, rng)?;
                }
            }
        }
        Ok(())
    }
}

impl TimmAugment {
    fn len(&self) -> usize {
        self.choices.as_ref().map_or(INCREASING.len(), Vec::len)
    }

    fn brush(&self) -> Brush {
        Brush { kernel: self.kernel, fill: self.fill }
    }

    /// `taken` has a bit for each choice.
    fn take_by_weight(&self, taken: &mut u128, rng: &mut Rng) -> usize {
        let left =
            self.weights.iter().enumerate().filter(|&(choice, &weight)| *taken >> choice & 1 == 0 && weight > 0.0);
        let mut ahead = rng.uniform(0.0, left.clone().map(|(_, weight)| weight).sum());
        let mut chosen = 0;
        for (choice, weight) in left {
            ahead -= weight;
            chosen = choice;
            if ahead < 0.0 {
                break;
            }
        }
        *taken |= 1 << chosen;
        chosen
    }

    fn draw_step(&self, step: &PolicyStep, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        if !rng.chance(step.probability) {
            return Ok(());
        }
        let magnitude = match self.magnitude_std {
            Some(deviation) => step.magnitude + deviation * rng.normal(),
            None => rng.uniform(0.0, step.magnitude),
        };
        let strength = magnitude.clamp(0.0, self.magnitude_max) / 10.0;
        let bits = (4.0 * strength).trunc();
        let threshold = (256.0 * strength).trunc().min(256.0);
        let amount = match step.operation {
            ShearX | ShearY => either_sign(0.3 * strength, rng),
            TranslateX => either_sign(0.45 * strength, rng) * draft.size().width as f64,
            TranslateY => either_sign(0.45 * strength, rng) * draft.size().height as f64,
            Rotate => either_sign(30.0 * strength, rng),
            Brightness | Color | Contrast | Sharpness => 0.1 + 1.8 * strength,
            BrightnessIncreasing | ColorIncreasing | ContrastIncreasing | SharpnessIncreasing => {
                (1.0 + either_sign(0.9 * strength, rng)).max(0.1)
            }
            Posterize => bits,
            PosterizeIncreasing => 4.0 - bits,
            PosterizeOriginal => 4.0 + bits,
            Solarize => threshold,
            SolarizeIncreasing => 256.0 - threshold,
            SolarizeAdd => (110.0 * strength).min(128.0),
            Desaturate => 0.5 - 0.5 * strength.min(1.0),
            GaussianBlurRand => rng.uniform(0.1, 2.0 * strength.min(1.0)),
            Identity | AutoContrast | Equalize | Invert => 0.0,
        };
        step.operation.draw(amount, self.brush(), draft, rng)
    }
}
