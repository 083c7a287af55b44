//! Horizontal weights, arranged for byte shuffles.

use super::SLACK;
use crate::weights::Weights;

/// The outputs that the kernels make at a time.
pub(crate) const STRIP: usize = 16;

/// The most bytes that one load takes.
const WINDOW: usize = 4 * STRIP;

/// 32 bits for each output of a strip.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Lanes(pub [[i16; 2]; STRIP]);

#[derive(Default)]
pub(crate) struct Columns {
    pub weights: Weights,
    /// The size of the groups that it is arranged for, or 0.
    group: usize,
    /// For each strip, where the bytes of its groups start. It is empty if the image shrinks so much that a group does
    /// not fit its bytes, and the plain way is used then.
    starts: Vec<[u32; 4]>,
    /// For each strip: a byte shuffle that gives each output its first two samples as 16-bit numbers, and then `pairs`
    /// times two weights for each. Further pairs of samples use the same shuffle, 2 bytes on.
    lanes: Vec<Lanes>,
    pairs: usize,
    /// The vector kernels read no further into a row than this.
    reach: usize,
}

impl Columns {
    /// `change` tells whether it has changed the weights.
    pub fn update(&mut self, change: impl FnOnce(&mut Weights) -> bool) {
        if change(&mut self.weights) {
            self.group = 0;
        }
    }

    #[inline(always)]
    pub fn arrange(&mut self, group: usize) {
        if std::mem::replace(&mut self.group, group) == group {
            return;
        }
        let Weights { spans, weights, stride, samples, .. } = &self.weights;
        self.pairs = spans.iter().map(|&(_, len)| len as usize).max().unwrap_or(0).div_ceil(2);
        self.reach = samples.len() + 2 * self.pairs + WINDOW;
        self.starts.clear();
        self.lanes.clear();
        if 2 * self.pairs + WINDOW > SLACK {
            return;
        }
        let weights = weights.as_chunks::<2>().0;
        for first in (0..spans.len()).step_by(STRIP) {
            let outputs: [usize; STRIP] = std::array::from_fn(|lane| (first + lane).min(spans.len() - 1));
            let (firsts, mut starts) = (outputs.map(|output| spans[output].0), [0; 4]);
            for (start, firsts) in starts.iter_mut().zip(firsts.chunks_exact(group)) {
                *start = firsts.iter().copied().fold(u32::MAX, u32::min);
            }
            let offsets: [u32; STRIP] = std::array::from_fn(|lane| firsts[lane] - starts[lane / group]);
            if offsets.iter().any(|&offset| offset as usize + 2 > 4 * group) {
                return self.starts.clear();
            }
            self.starts.push(starts);
            // An index with its top bit set gives a zero, with `pshufb` and `tbl` alike.
            self.lanes.push(Lanes(offsets.map(|offset| [i16::MIN + offset as i16, i16::MIN + offset as i16 + 1])));
            for pair in 0..self.pairs {
                self.lanes.push(Lanes(outputs.map(|output| weights[output * (stride / 2) + pair])));
            }
        }
    }
}

/// SourceRows that are long enough for all that the kernels read with these columns.
#[derive(Clone, Copy)]
pub(crate) struct SourceRows<'a, const N: usize> {
    rows: [&'a [u8]; N],
    weights: &'a Weights,
    // Copied out of the columns, so that they need not be loaded again after each store.
    starts: &'a [[u32; 4]],
    lanes: &'a [Lanes],
    pairs: usize,
}

/// One strip of [`SourceRows`]. From each start on, every row has two bytes for each of the `weights`, and 64 more.
pub(super) struct Arranged<'a, const N: usize> {
    pub rows: [&'a [u8]; N],
    pub starts: &'a [u32; 4],
    pub shuffle: &'a Lanes,
    pub weights: &'a [Lanes],
}

impl<'a, const N: usize> SourceRows<'a, N> {
    #[inline(always)]
    pub fn new(rows: [&'a [u8]; N], Columns { weights, starts, lanes, pairs, group, reach }: &'a Columns) -> Self {
        assert!(*group > 0 && (starts.is_empty() || rows.iter().all(|row| *reach <= row.len())));
        Self { rows, weights, starts, lanes, pairs: *pairs }
    }

    #[inline(always)]
    pub(super) fn arranged(self, strip: usize) -> Option<Arranged<'a, N>> {
        let starts = self.starts.get(strip)?;
        let (shuffle, weights) = self.lanes[strip * (self.pairs + 1)..][..=self.pairs].split_first()?;
        Some(Arranged { rows: self.rows, starts, shuffle, weights })
    }

    /// One strip of one row, the plain way. Outputs past the end repeat the last.
    #[inline(always)]
    pub(super) fn resample(self, row: usize, strip: usize, offset: i32) -> [f32; STRIP] {
        #[inline(never)]
        fn plain(row: &[u8], table: &Weights, strip: usize, offset: i32) -> [f32; STRIP] {
            std::array::from_fn(|lane| {
                let (first, weights) = table.of_output((STRIP * strip + lane).min(table.spans.len() - 1));
                let pairs = weights.iter().zip(&row[first..]);
                pairs.fold(offset, |sum, (&weight, &sample)| sum + i32::from(weight) * i32::from(sample)) as f32
            })
        }
        plain(self.rows[row], self.weights, strip, offset)
    }
}
