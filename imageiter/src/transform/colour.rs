//! The colour steps, and their draws.

use pixels::colour::Blend;
use pixels::{Blur, Size};

use super::checks;
use super::options::options;
use crate::Rng;
use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;

options! {
    /// torchvision's colour jitter, with Pillow's arithmetic. Each pair is least and most. The four come in random order.
    #[derive(Copy)]
    pub struct Jitter {
        /// The factor of the distance from black.
        brightness: (f64, f64) = (1.0, 1.0),
        /// The factor of the distance from the image's mean grey.
        contrast: (f64, f64) = (1.0, 1.0),
        /// The factor of the distance from the pixel's grey.
        saturation: (f64, f64) = (1.0, 1.0),
        /// The shift in turns, from −0.5 to 0.5.
        hue: (f64, f64) = (0.0, 0.0),
    }
}

options! {
    /// Inverts the brighter levels.
    #[derive(Copy)]
    pub struct Solarize {
        /// The first level that is inverted.
        threshold: f64 = 128.0,
    }
}

options! {
    /// Keeps the top bits of each level.
    #[derive(Copy)]
    pub struct Posterize {
        /// From 0 to 8.
        bits: u32 = 4,
    }
}

options! {
    /// Moves each pixel away from the mean of its neighbourhood, as Pillow does.
    #[derive(Copy)]
    pub struct Sharpness {
        /// Least and most factor. Below 1 it smooths.
        factor: (f64, f64) = (2.0, 2.0),
    }
}

options! {
    /// A Gaussian blur.
    #[derive(Copy)]
    pub struct GaussianBlur {
        /// Least and most deviation, in pixels and up to 100.
        sigma: (f64, f64) = (0.1, 2.0),
        /// With odd sides of up to 255, the blur is torchvision's and is cut to that size. Without, it is Pillow's.
        size: Option<Size> = None,
    }
}

fn between((least, most): (f64, f64), rng: &mut Rng) -> f64 {
    rng.uniform(least, most)
}

impl Jitter {
    pub(super) fn check(&self) -> Result<()> {
        checks::range_within("brightness", self.brightness, 0.0, 1e6)?;
        checks::range_within("contrast", self.contrast, 0.0, 1e6)?;
        checks::range_within("saturation", self.saturation, 0.0, 1e6)?;
        checks::range_within("hue", self.hue, -0.5, 0.5)
    }

    pub(super) fn draw(&self, draft: &mut Draft, rng: &mut Rng) {
        let mut blend = |range| (range != (1.0, 1.0)).then(|| Blend::Truncated(between(range, rng) as f32));
        let mut ops = [
            blend(self.brightness).map(ColourOp::Brightness),
            blend(self.contrast).map(ColourOp::Contrast),
            blend(self.saturation).map(ColourOp::Saturation),
            (self.hue != (0.0, 0.0)).then(|| ColourOp::Hue(between(self.hue, rng) as f32)),
        ];
        rng.shuffle(&mut ops);
        ops.into_iter().flatten().for_each(|op| draft.colour(op));
    }
}

impl GaussianBlur {
    pub(super) fn check(&self) -> Result<()> {
        checks::range_within("sigma", self.sigma, 0.0, 100.0)?;
        let is_odd = |size: Size| [size.width, size.height].iter().all(|&side| side % 2 == 1 && side < 256);
        checks::that(
            self.size.is_none_or(is_odd),
            "size",
            self.size.unwrap_or_default(),
            "odd and at most 255 on each side",
        )
    }

    pub(super) fn draw(&self, draft: &mut Draft, rng: &mut Rng) {
        let sigma = between(self.sigma, rng);
        draft.colour(ColourOp::Blur(self.size.map_or(Blur::Boxes { sigma }, |size| Blur::Sampled { sigma, size })));
    }
}

/// `amounts` are for brightness, contrast and saturation.
pub(super) fn jitter(draft: &mut Draft, amounts: [f64; 3], rng: &mut Rng) {
    let ops = [ColourOp::Brightness, ColourOp::Contrast, ColourOp::Saturation];
    let mut steps = [0, 1, 2].map(|step| (ops[step], 1.0 + rng.uniform(-amounts[step], amounts[step]) as f32));
    rng.shuffle(&mut steps);
    for (op, factor) in steps.into_iter().filter(|&(_, factor)| factor != 1.0) {
        draft.colour(op(Blend::Rounded(factor)));
    }
}

/// `limits` are for hue in degrees, and saturation and lightness in levels of 255.
pub(super) fn shift_hsl(draft: &mut Draft, limits: [f64; 3], uniform: bool, rng: &mut Rng) {
    let [hue, saturation, lightness] = limits.map(|limit| {
        let (wide, narrow) = (rng.uniform(-1.0, 1.0), rng.uniform(-1.0, 1.0));
        (limit * if uniform { wide } else { 0.8 * wide + 0.2 * narrow }) as f32
    });
    draft.colour(ColourOp::Hsl { hue, saturation, lightness });
}

/// Noise along the principal components of ImageNet's colours.
pub(super) fn add_pca_noise(draft: &mut Draft, deviation: f64, rng: &mut Rng) {
    const EIGENVALUES: [f64; 3] = [55.46, 4.794, 1.148];
    const EIGENVECTORS: [[f64; 3]; 3] =
        [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]];
    let amounts = EIGENVALUES.map(|value| value * deviation * rng.normal());
    let shifts =
        EIGENVECTORS.map(|row| row.iter().zip(amounts).map(|(weight, amount)| weight * amount).sum::<f64>() as f32);
    draft.colour(ColourOp::Offset(shifts));
}
