//! torchvision's policies. A magnitude is one of some bins, from none to the strongest.

use sampler::Rng;

use super::Operation::*;
use super::operation::{Operation, either_sign};
use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::warping::Brush;

pub(crate) const OPERATIONS: [Operation; 14] = [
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

/// What the operations do in the last bin.
pub(crate) struct Strongest {
    slope: f64,
    /// `None` for 150 in 331 of the side.
    pixels: Option<f64>,
    degrees: f64,
    /// The factor's distance from 1.
    enhancement: f64,
    dropped_bits: f64,
}

pub(crate) const USUAL: Strongest =
    Strongest { slope: 0.3, pixels: None, degrees: 30.0, enhancement: 0.9, dropped_bits: 4.0 };
pub(crate) const WIDE: Strongest =
    Strongest { slope: 0.99, pixels: Some(32.0), degrees: 135.0, enhancement: 0.99, dropped_bits: 6.0 };

impl Strongest {
    pub fn draw(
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
    let step = (last - first) / (bins - 1) as f32;
    let from_last = (bins - 1) as f32 - bin;
    (if bin < (bins / 2) as f32 { step.mul_add(bin, first) } else { step.mul_add(-from_last, last) }).into()
}

pub(crate) fn check_bins(bins: usize) -> Result<()> {
    checks::that(bins >= 2, "bins", bins, "at least 2")
}
