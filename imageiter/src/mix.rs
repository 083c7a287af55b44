//! Mixup and cutmix: each image of a finished batch takes a share of another, and so does its label.

use augment::{checks, options};
use dataloader::Rng;
use pixels::{Rect, Size};
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// Which rows are mixed, and which share a draw. Filler and bad rows are not counted, and never mixed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MixMode {
    /// Each row takes from the one before, with one draw for the batch. This is torchvision's.
    #[default]
    Previous,
    /// The first takes from the last, the second from the one before that, and so on, with one draw for the batch.
    /// This and the next two are timm's.
    Batch,
    /// The same pairs, with a draw for each.
    Pair,
    /// The same pairs, with a draw for each row.
    Elem,
}

options! {
    /// Mixup, cutmix and label smoothing. The labels become float32 of shape (rows, classes), and agree with the share of
    /// the pixels. A label that is no class from 0 up to `classes` is a bad sample.
    #[derive(Copy)]
    pub struct Mix {
        /// The number of classes. At 0 it is [that of the data](crate::Builder::num_classes).
        classes: usize = 0,
        /// The α of the beta distribution that the share of a blend is drawn from. At 0 there is no mixup.
        mixup: f64 = 0.0,
        /// The same for the share outside a pasted rectangle.
        cutmix: f64 = 0.0,
        /// The share of each label that is spread over all classes, also where nothing is mixed.
        smoothing: f64 = 0.0,
        /// The chance that a draw mixes at all.
        probability: f64 = 1.0,
        /// The chance of cutmix, where there are both.
        cutmix_probability: f64 = 0.5,
        /// Least and most share of each side for the rectangle, in place of the beta distribution. It switches cutmix on.
        cutmix_sides: Option<(f64, f64)> = None,
        /// Which rows are mixed.
        mode: MixMode = MixMode::Previous,
        /// From this epoch on, nothing is mixed.
        until_epoch: Option<u64> = None,
    }
}

/// What a row takes of its partner.
#[derive(Clone, Copy)]
pub(crate) enum Take {
    Nothing,
    /// All but this share, which stays its own.
    Blend(f32),
    Paste(Rect),
}

impl Mix {
    pub(crate) fn check(&self) -> Result<()> {
        checks::that((1..=1 << 24).contains(&self.classes), "mix: classes", self.classes, "from 1 to 2^24")?;
        checks::limits(&[("mix: mixup", self.mixup), ("mix: cutmix", self.cutmix)])?;
        checks::share("mix: smoothing", self.smoothing)?;
        checks::share("mix: probability", self.probability)?;
        checks::share("mix: cutmix_probability", self.cutmix_probability)?;
        if let Some(sides) = self.cutmix_sides {
            checks::range_within("mix: cutmix_sides", sides, 0.0, 1.0)?;
        }
        Ok(())
    }

    pub(crate) fn draw(&self, size: Size, rng: &mut Rng) -> Take {
        let blends = self.mixup > 0.0;
        let pastes = self.cutmix > 0.0 || self.cutmix_sides.is_some();
        if !(blends || pastes) || !rng.chance(self.probability) {
            return Take::Nothing;
        }
        if !pastes || (blends && !rng.chance(self.cutmix_probability)) {
            return Take::Blend(beta(self.mixup, rng) as f32);
        }
        let sides = [size.width, size.height];
        let [columns, rows] = match self.cutmix_sides {
            Some((least, most)) => sides.map(|side| {
                let len = (side as f64 * rng.uniform(least, most)) as usize;
                let start = rng.below(side - len + 1);
                start..start + len
            }),
            None => {
                let half = 0.5 * (1.0 - beta(self.cutmix, rng)).sqrt();
                sides.map(|side| {
                    let middle = rng.below(side);
                    let reach = (half * side as f64) as usize;
                    middle.saturating_sub(reach)..(middle + reach).min(side)
                })
            }
        };
        Take::Paste(Rect { left: columns.start, top: rows.start, size: Size::new(columns.len(), rows.len()) })
    }
}

fn beta(alpha: f64, rng: &mut Rng) -> f64 {
    // With a small α both gamma variates underflow, and their logarithms do not.
    1.0 / (1.0 + (log_gamma_variate(alpha, rng) - log_gamma_variate(alpha, rng)).exp())
}

/// Marsaglia and Tsang's method for a shape of α + 1, brought down to α.
fn log_gamma_variate(alpha: f64, rng: &mut Rng) -> f64 {
    let centre = alpha + 2.0 / 3.0;
    loop {
        let normal = rng.normal();
        let cube = (1.0 + normal / (9.0 * centre).sqrt()).powi(3);
        if cube > 0.0 && rng.uniform(1.0, 0.0).ln() < normal * normal / 2.0 + centre * (1.0 - cube + cube.ln()) {
            return (centre * cube).ln() + rng.uniform(1.0, 0.0).ln() / alpha.max(1e-9);
        }
    }
}
