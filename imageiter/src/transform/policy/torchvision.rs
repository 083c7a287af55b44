//! torchvision's policies. A magnitude is one of some bins, from none to the strongest.

use super::Operation::{self, *};
use super::{PolicyStep, check_count, check_table, either_sign};
use crate::Rng;
use crate::draft::Draft;
use crate::error::Result;
use crate::transform::checks;
use crate::transform::filter::Kernel;
use crate::transform::options::options;
use crate::transform::warp::Brush;

options! {
    /// One of 14 operations, at a random magnitude that reaches far.
    #[derive(Copy)]
    pub struct TrivialAugmentWide {
        /// The number of magnitudes.
        bins: usize = 31,
        /// As for [`Warp`](crate::Warp).
        kernel: Kernel = Kernel::Nearest,
        /// As for [`Warp`](crate::Warp).
        fill: [u8; 3] = [0; 3],
    }
}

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
        /// As for [`Warp`](crate::Warp).
        kernel: Kernel = Kernel::Nearest,
        /// As for [`Warp`](crate::Warp).
        fill: [u8; 3] = [0; 3],
    }
}

options! {
    /// One of the learned sequences of operations.
    pub struct AutoAugment {
        /// The sequences, with magnitudes from 0 to 9. Those of the default were learned on ImageNet.
        choices: Vec<Vec<PolicyStep>> = imagenet(),
        /// As for [`Warp`](crate::Warp).
        kernel: Kernel = Kernel::Nearest,
        /// As for [`Warp`](crate::Warp).
        fill: [u8; 3] = [0; 3],
    }
}

const OPERATIONS: [Operation; 14] = [
    Identity,
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
];

const AUTO_AUGMENT_BINS: usize = 10;

/// Operation, probability and bin, from "AutoAugment: Learning Augmentation Strategies from Data" (Cubuk et al., 2019).
const IMAGENET: [[(Operation, f64, u8); 2]; 25] = [
    [(Posterize, 0.4, 8), (Rotate, 0.6, 9)],
    [(Solarize, 0.6, 5), (AutoContrast, 0.6, 0)],
    [(Equalize, 0.8, 0), (Equalize, 0.6, 0)],
    [(Posterize, 0.6, 7), (Posterize, 0.6, 6)],
    [(Equalize, 0.4, 0), (Solarize, 0.2, 4)],
    [(Equalize, 0.4, 0), (Rotate, 0.8, 8)],
    [(Solarize, 0.6, 3), (Equalize, 0.6, 0)],
    [(Posterize, 0.8, 5), (Equalize, 1.0, 0)],
    [(Rotate, 0.2, 3), (Solarize, 0.6, 8)],
    [(Equalize, 0.6, 0), (Posterize, 0.4, 6)],
    [(Rotate, 0.8, 8), (Color, 0.4, 0)],
    [(Rotate, 0.4, 9), (Equalize, 0.6, 0)],
    [(Equalize, 0.0, 0), (Equalize, 0.8, 0)],
    [(Invert, 0.6, 0), (Equalize, 1.0, 0)],
    [(Color, 0.6, 4), (Contrast, 1.0, 8)],
    [(Rotate, 0.8, 8), (Color, 1.0, 2)],
    [(Color, 0.8, 8), (Solarize, 0.8, 7)],
    [(Sharpness, 0.4, 7), (Invert, 0.6, 0)],
    [(ShearX, 0.6, 5), (Equalize, 1.0, 0)],
    [(Color, 0.4, 0), (Equalize, 0.6, 0)],
    [(Equalize, 0.4, 0), (Solarize, 0.2, 4)],
    [(Solarize, 0.6, 5), (AutoContrast, 0.6, 0)],
    [(Invert, 0.6, 0), (Equalize, 1.0, 0)],
    [(Color, 0.6, 4), (Contrast, 1.0, 8)],
    [(Equalize, 0.8, 0), (Equalize, 0.6, 0)],
];

fn imagenet() -> Vec<Vec<PolicyStep>> {
    let step = |(operation, probability, bin): (_, _, u8)| PolicyStep { operation, probability, magnitude: bin.into() };
    IMAGENET.map(|pair| pair.map(step).into()).into()
}

/// What the operations do in the last bin.
struct Strongest {
    slope: f64,
    /// `None` for 150 in 331 of the side.
    pixels: Option<f64>,
    degrees: f64,
    /// The factor's distance from 1.
    enhancement: f64,
    dropped_bits: f64,
}

const USUAL: Strongest = Strongest { slope: 0.3, pixels: None, degrees: 30.0, enhancement: 0.9, dropped_bits: 4.0 };
const WIDE: Strongest =
    Strongest { slope: 0.99, pixels: Some(32.0), degrees: 135.0, enhancement: 0.99, dropped_bits: 6.0 };

impl Strongest {
    fn draw(
        &self,
        operation: Operation,
        bin: f64,
        bins: usize,
        brush: Brush,
        draft: &mut Draft,
        rng: &mut Rng,
    ) -> Result<()> {
        let of = |strongest: f64| linspace(0.0, strongest as f32, bin as f32, bins);
        let pixels = |side: usize| of(self.pixels.unwrap_or(150.0 / 331.0 * side as f64)).trunc();
        let amount = match operation {
            ShearX | ShearY => either_sign(of(self.slope), rng),
            TranslateX => either_sign(pixels(draft.size().width), rng),
            TranslateY => either_sign(pixels(draft.size().height), rng),
            Rotate => either_sign(of(self.degrees), rng),
            Brightness | Color | Contrast | Sharpness => 1.0 + either_sign(of(self.enhancement), rng),
            Posterize => 8.0 - (self.dropped_bits * bin / (bins - 1) as f64).round_ties_even(),
            Solarize => linspace(255.0, 0.0, bin as f32, bins),
            _ => 0.0,
        };
        operation.draw(amount, brush, draft, rng)
    }
}

/// As `torch.linspace` rounds, from the nearer end and in `f32`. That makes half of 32 pixels 15, and not 16.
fn linspace(first: f32, last: f32, bin: f32, bins: usize) -> f64 {
    let (step, from_last) = ((last - first) / (bins - 1) as f32, (bins - 1) as f32 - bin);
    (if bin < (bins / 2) as f32 { step.mul_add(bin, first) } else { step.mul_add(-from_last, last) }).into()
}

fn check_bins(bins: usize) -> Result<()> {
    checks::that(bins >= 2, "bins", bins, "at least 2")
}

impl TrivialAugmentWide {
    fn brush(&self) -> Brush {
        Brush { kernel: self.kernel, fill: self.fill }
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_bins(self.bins).and(self.brush().check())
    }

    pub(crate) fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let (operation, bin) = (OPERATIONS[rng.below(OPERATIONS.len())], rng.below(self.bins));
        WIDE.draw(operation, bin as f64, self.bins, self.brush(), draft, rng)
    }
}

impl RandAugment {
    fn brush(&self) -> Brush {
        Brush { kernel: self.kernel, fill: self.fill }
    }

    pub(crate) fn check(&self) -> Result<()> {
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

    pub(crate) fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        for _ in 0..self.count {
            let operation = OPERATIONS[rng.below(OPERATIONS.len())];
            USUAL.draw(operation, self.magnitude as f64, self.bins, self.brush(), draft, rng)?;
        }
        Ok(())
    }
}

impl AutoAugment {
    fn brush(&self) -> Brush {
        Brush { kernel: self.kernel, fill: self.fill }
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_table(&self.choices, (AUTO_AUGMENT_BINS - 1) as f64)?;
        for PolicyStep { operation, .. } in self.choices.iter().flatten() {
            checks::that(*operation <= Invert, "an operation in choices", operation, "one of torchvision's")?;
        }
        self.brush().check()
    }

    pub(crate) fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        for step in &self.choices[rng.below(self.choices.len())] {
            if rng.chance(step.probability) {
                USUAL.draw(step.operation, step.magnitude, AUTO_AUGMENT_BINS, self.brush(), draft, rng)?;
            }
        }
        Ok(())
    }
}
