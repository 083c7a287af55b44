//! Applies a [`Mix`] to a finished batch. The same stretch of all rows is one piece of work, so the workers can share it.

use std::ops::Range;

use dataloader::{DType, FilledBatch, this_thread};
use pixels::{Layout, Rect, Size};

use crate::error::Result;
use crate::images::LABELS;
use crate::mix::{Mix, MixMode, Take};
use crate::views::{Format, numbers};

/// The bytes of each row in one piece. A row's part is still in the cache when its partner takes from it.
const STRIPE_LEN: usize = 1 << 14;

/// A [`Mix`] for the images of one loader.
pub(crate) struct Mixer {
    pub mix: Mix,
    pub format: Format,
    pub size: Size,
    pub channels: usize,
}

#[derive(Clone, Copy)]
enum Field {
    Images,
    Labels,
}

/// The same bytes of each row that is mixed.
struct Stripe<'a> {
    field: Field,
    /// Where they begin within a row.
    start: usize,
    rows: Vec<&'a mut [u8]>,
}

impl Mixer {
    pub fn mix(&self, batch: &mut FilledBatch<'_>) -> Result<()> {
        let is_real: Vec<_> = batch.samples().iter().map(|sample| !sample.filler).collect();
        let count = is_real.iter().filter(|&&is_real| is_real).count();
        if count < 2 || self.mix.until_epoch.is_some_and(|epoch| batch.epoch() >= epoch) {
            return Ok(());
        }
        let mut rng = batch.rng();
        let last = count - 1;
        let mut takes = Vec::with_capacity(count);
        for place in 0..count {
            takes.push(match self.mix.mode {
                MixMode::Previous | MixMode::Batch if place > 0 => takes[0],
                MixMode::Pair if place > last - place => takes[last - place],
                _ => self.mix.draw(self.size, &mut rng),
            });
        }
        for (field, number) in [(Field::Images, 0), (Field::Labels, LABELS)] {
            let stripes = stripes(field, batch.bytes(number)?, &is_real);
            this_thread::share_out(stripes, |stripe| self.mix_stripe(stripe, &takes));
        }
        Ok(())
    }

    /// Goes around each ring of partners so that every row is read before it is changed, but for the one that is saved.
    fn mix_stripe(&self, Stripe { field, start, mut rows }: Stripe<'_>, takes: &[Take]) {
        // It is of words, so that it is aligned for every dtype.
        let mut saved = [0_u32; STRIPE_LEN / 4];
        let saved = &mut bytemuck::cast_slice_mut(&mut saved)[..rows[0].len()];
        let count = rows.len();
        let mut mix_ring = |first: usize, others: &mut dyn Iterator<Item = usize>, last: usize| {
            self.copy_what_is_taken(field, start, takes[last], rows[first], saved);
            let mut own = first;
            for partner in others {
                let [own_row, partner_row] = rows.get_disjoint_mut([own, partner]).expect("two rows of the batch");
                self.take(field, start, takes[own], own_row, partner_row);
                own = partner;
            }
            self.take(field, start, takes[last], rows[last], saved);
        };
        let last = count - 1;
        match self.mix.mode {
            MixMode::Previous => mix_ring(last, &mut (0..last).rev(), 0),
            _ => (0..count / 2).for_each(|place| mix_ring(place, &mut std::iter::once(last - place), last - place)),
        }
    }

    fn copy_what_is_taken(&self, field: Field, start: usize, take: Take, from: &[u8], to: &mut [u8]) {
        match (field, take) {
            (_, Take::Nothing) => {}
            (Field::Images, Take::Paste(rect)) => {
                for line in self.lines(rect, start..start + from.len()) {
                    to[line.clone()].copy_from_slice(&from[line]);
                }
            }
            _ => to.copy_from_slice(from),
        }
    }

    fn take(&self, field: Field, start: usize, take: Take, own: &mut [u8], partner: &mut [u8]) {
        let dtype = if let Field::Labels = field { DType::F32 } else { self.format.dtype };
        let share = match (field, take) {
            (_, Take::Nothing) => return,
            (Field::Images, Take::Paste(_)) => return self.copy_what_is_taken(field, start, take, partner, own),
            (Field::Labels, Take::Paste(rect)) => (1.0 - rect.size.area() as f64 / self.size.area() as f64) as f32,
            (_, Take::Blend(share)) => share,
        };
        numbers(dtype, own).blend(&numbers(dtype, partner), share);
    }

    /// The bytes of a stripe of an image that a rectangle covers, counted from the stripe's start.
    fn lines(&self, rect: Rect, stripe: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let numbers_per_pixel = if self.format.layout == Layout::Nchw { 1 } else { self.channels };
        let pixel_len = numbers_per_pixel * self.format.dtype.size();
        let line_len = self.size.width * pixel_len;
        let height = self.size.height;
        let lines = stripe.start / line_len..stripe.end.div_ceil(line_len);
        lines.filter(move |line| rect.rows().contains(&(line % height))).map(move |line| {
            let in_stripe = |x: usize| (line * line_len + x * pixel_len).clamp(stripe.start, stripe.end) - stripe.start;
            in_stripe(rect.left)..in_stripe(rect.columns().end)
        })
    }
}

fn stripes<'a>(field: Field, bytes: &'a mut [u8], is_real: &[bool]) -> Vec<Stripe<'a>> {
    let row_len = bytes.len() / is_real.len();
    let empty = |start| Stripe { field, start, rows: Vec::with_capacity(is_real.len()) };
    let mut stripes: Vec<_> = (0..row_len).step_by(STRIPE_LEN).map(empty).collect();
    for (row, _) in bytes.chunks_mut(row_len).zip(is_real).filter(|&(_, &is_real)| is_real) {
        for (stripe, part) in stripes.iter_mut().zip(row.chunks_mut(STRIPE_LEN)) {
            stripe.rows.push(part);
        }
    }
    stripes
}
