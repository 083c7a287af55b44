//! Mixup and cutmix: each image of a finished batch takes a share of another, and so does its label.

use std::ops::Range;

use augment::{checks, options};
use dataloader::{FilledBatch, Rng};
use pixels::{Layout, Rect, Size};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::images::LABELS;
use crate::views::{Format, numbers};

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
enum Take {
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

    fn draw(&self, size: Size, rng: &mut Rng) -> Take {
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

/// A [`Mix`] for the images of one loader.
pub(crate) struct Mixer {
    pub mix: Mix,
    pub format: Format,
    pub size: Size,
    pub channels: usize,
}

/// What one worker keeps from batch to batch.
#[derive(Default)]
pub(crate) struct MixBuffers {
    real_rows: Vec<usize>,
    takes: Vec<Take>,
    /// A row as it was before it was mixed. It is of words, so that it is aligned for every dtype.
    saved: Vec<u32>,
}

impl Mixer {
    pub fn mix(&self, batch: &mut FilledBatch<'_>, buffers: &mut MixBuffers) -> Result<()> {
        let MixBuffers { real_rows, takes, .. } = buffers;
        real_rows.clear();
        real_rows.extend(batch.samples().iter().enumerate().filter(|(_, sample)| !sample.filler).map(|(row, _)| row));
        if real_rows.len() < 2 || self.mix.until_epoch.is_some_and(|epoch| batch.epoch() >= epoch) {
            return Ok(());
        }
        let mut rng = batch.rng();
        let last = real_rows.len() - 1;
        takes.clear();
        for place in 0..=last {
            takes.push(match self.mix.mode {
                MixMode::Previous | MixMode::Batch if place > 0 => takes[0],
                MixMode::Pair if place > last - place => takes[last - place],
                _ => self.mix.draw(self.size, &mut rng),
            });
        }
        let image_len = self.size.area() * self.channels * self.format.dtype.size();
        self.mix_field(batch.bytes(0)?, image_len, buffers, Field::Images);
        self.mix_field(batch.bytes(LABELS)?, self.mix.classes * size_of::<f32>(), buffers, Field::Labels);
        Ok(())
    }

    /// Goes around each ring of partners so that every row is read before it is changed, but for the one that is saved.
    fn mix_field(&self, bytes: &mut [u8], row_len: usize, buffers: &mut MixBuffers, field: Field) {
        let MixBuffers { real_rows, takes, saved } = buffers;
        saved.resize(saved.len().max(row_len.div_ceil(4)), 0);
        let saved = &mut bytemuck::cast_slice_mut(saved)[..row_len];
        let span = |place: usize| real_rows[place] * row_len..(real_rows[place] + 1) * row_len;
        let mut mix_ring = |first: usize, others: &mut dyn Iterator<Item = usize>, last: usize| {
            self.copy_what_is_taken(field, takes[last], &bytes[span(first)], saved);
            let mut own = first;
            for partner in others {
                let [own_row, partner_row] =
                    bytes.get_disjoint_mut([span(own), span(partner)]).expect("two rows of the batch");
                self.take(field, takes[own], own_row, partner_row);
                own = partner;
            }
            self.take(field, takes[last], &mut bytes[span(last)], saved);
        };
        let last = real_rows.len() - 1;
        match self.mix.mode {
            MixMode::Previous => mix_ring(last, &mut (0..last).rev(), 0),
            _ => (0..real_rows.len() / 2)
                .for_each(|place| mix_ring(place, &mut std::iter::once(last - place), last - place)),
        }
    }

    fn copy_what_is_taken(&self, field: Field, take: Take, from: &[u8], to: &mut [u8]) {
        match (field, take) {
            (_, Take::Nothing) => {}
            (Field::Images, Take::Paste(rect)) => {
                self.lines(rect).for_each(|line| to[line.clone()].copy_from_slice(&from[line]))
            }
            _ => to.copy_from_slice(from),
        }
    }

    fn take(&self, field: Field, take: Take, own: &mut [u8], partner: &mut [u8]) {
        let dtype = if let Field::Labels = field { crate::DType::F32 } else { self.format.dtype };
        let share = match (field, take) {
            (_, Take::Nothing) => return,
            (Field::Images, Take::Paste(_)) => return self.copy_what_is_taken(field, take, partner, own),
            (Field::Labels, Take::Paste(rect)) => (1.0 - rect.size.area() as f64 / self.size.area() as f64) as f32,
            (_, Take::Blend(share)) => share,
        };
        numbers(dtype, own).blend(&numbers(dtype, partner), share);
    }

    /// The bytes of an image that a rectangle covers.
    fn lines(&self, rect: Rect) -> impl Iterator<Item = Range<usize>> {
        let (planes, numbers) =
            if self.format.layout == Layout::Nchw { (self.channels, 1) } else { (1, self.channels) };
        let pixel_len = numbers * self.format.dtype.size();
        let size = self.size;
        let starts = (0..planes)
            .flat_map(move |plane| rect.rows().map(move |y| (plane * size.height + y) * size.width + rect.left));
        starts.map(move |start| start * pixel_len..(start + rect.size.width) * pixel_len)
    }
}

#[derive(Clone, Copy)]
enum Field {
    Images,
    Labels,
}
