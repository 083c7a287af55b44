//! The draws of the colour steps.

use pixels::colour::Blend;

use crate::Rng;
use crate::draft::Draft;
use crate::op::ColourOp;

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
