//! Resampling along one axis as a table of weights, whatever the kernel. Crops, flips and the upsampling of chroma are
//! all folded into it.

use std::ops::Range;

use crate::curve::LANES;
use crate::geometry::AxisPlan;
use crate::rounding::nearest_integer;

/// Weights are integers, and those of one output add up to `1 << WEIGHT_BITS`.
pub(crate) const WEIGHT_BITS: u32 = 14;

/// How the samples of a plane stand to the pixels.
#[derive(Clone, Copy, Default, PartialEq)]
struct Grid {
    /// There is one for two pixels, in a plane of this length.
    halved: Option<usize>,
    /// Each is the mean of so many of that plane's.
    means: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Weights {
    built_for: Option<AxisPlan>,
    grid: Grid,
    /// For each output: its first sample, counted from `samples.start`, and the number of samples that it reads.
    pub spans: Vec<(u32, u32)>,
    /// `stride` weights for each output, of which those past its span are 0.
    pub weights: Vec<i16>,
    /// An even number, since the vector kernels take two samples at a time.
    pub stride: usize,
    /// The samples that any output reads.
    pub samples: Range<usize>,
    taps: Vec<[f32; LANES]>,
}

impl Weights {
    pub fn of_output(&self, output: usize) -> (usize, &[i16]) {
        let (first, len) = self.spans[output];
        (first as usize, &self.weights[output * self.stride..][..len as usize])
    }

    /// Tells whether anything changed.
    #[inline(always)]
    pub fn build(&mut self, plan: AxisPlan) -> bool {
        if (self.built_for, self.grid) == (Some(plan), Grid::default()) {
            return false;
        }
        (self.built_for, self.grid) = (Some(plan), Grid::default());
        let (axis, curve) = (plan.axis, plan.scaled_curve());
        let most_taps = curve.most_taps;
        self.start(axis.out, most_taps);
        self.taps.resize(most_taps, [0.0; LANES]);
        for (group, weights) in self.weights.chunks_mut(LANES * self.stride).enumerate() {
            let (mut places, mut spans) = ([0; LANES], [(0, 0); LANES]);
            for lane in 0..LANES {
                let output = (group * LANES + lane).min(axis.out - 1);
                places[lane] = axis.offset + if axis.flipped { axis.out - 1 - output } else { output };
                spans[lane] = curve.span(places[lane]);
            }
            curve.weigh(&places, &spans, axis.reversed, &mut self.taps);
            quantize(&self.taps, weights, self.stride);
            self.spans.extend(spans[..weights.len() / self.stride].iter().map(|&(first, len)| {
                ((axis.start + if axis.reversed { axis.len - first - len } else { first }) as u32, len as u32)
            }));
        }
        self.finish()
    }

    /// The same resampling, of a plane of `plane_len` that has one sample for two pixels. As in libjpeg, a pixel is 3/4
    /// of the sample that it lies in, and 1/4 of the next nearest. Tells whether anything changed.
    pub fn halve(&mut self, full: &Self, plane_len: usize) -> bool {
        let grid = Grid { halved: Some(plane_len), means: None };
        if (self.built_for, self.grid) == (full.built_for, grid) {
            return false;
        }
        (self.built_for, self.grid) = (full.built_for, grid);
        self.start(full.spans.len(), full.stride / 2 + 2);
        for (output, weights) in self.weights.chunks_exact_mut(self.stride).enumerate() {
            let (first, taps) = full.of_output(output);
            let first = first + full.samples.start;
            let (start, last) = (first.saturating_sub(1) / 2, ((first + taps.len()) / 2).min(plane_len - 1));
            // Rounding the running sum gives the quarters no bias.
            let (mut sum, mut given) = (2, 0);
            for (pixel, &tap) in (first..).zip(taps) {
                sum += i32::from(tap);
                let quarter = ((sum >> 2) - std::mem::replace(&mut given, sum >> 2)) as i16;
                let other = (pixel / 2 + 2 * (pixel % 2)).saturating_sub(1).min(last);
                weights[pixel / 2 - start] += tap - quarter;
                weights[other - start] += quarter;
            }
            self.spans.push((start as u32, (last + 1 - start) as u32));
        }
        self.finish()
    }

    /// The same resampling, of a plane whose samples are the means of `factor` of `full`'s. Tells whether anything changed.
    ///
    /// Taking means blurs, and so does giving one weight to all pixels of a sample. Each is undone, to the second
    /// order, by moving 1/24 of the difference between two neighbouring weights to the greater one.
    pub fn gather(&mut self, full: &Self, factor: usize) -> bool {
        let grid = Grid { means: Some(factor), ..full.grid };
        if (self.built_for, self.grid) == (full.built_for, grid) {
            return false;
        }
        (self.built_for, self.grid) = (full.built_for, grid);
        self.start(full.spans.len(), full.stride / factor + 2);
        for (output, weights) in self.weights.chunks_exact_mut(self.stride).enumerate() {
            let (first, taps) = full.of_output(output);
            let first = first + full.samples.start;
            let (head, rest) = taps.split_at(taps.len().min(factor - first % factor));
            let weights = &mut weights[..1 + rest.len().div_ceil(factor)];
            for (weight, taps) in weights.iter_mut().zip([head].into_iter().chain(rest.chunks(factor))) {
                *weight = taps.iter().fold(0, |sum: i16, &tap| sum.wrapping_add(tap));
            }
            let mut before = weights[0];
            for sample in (1..weights.len()).filter(|_| factor > 1) {
                let moved = ((i32::from(weights[sample]) - i32::from(before)) / 12) as i16;
                before = weights[sample];
                weights[sample - 1] = weights[sample - 1].wrapping_sub(moved);
                weights[sample] = weights[sample].wrapping_add(moved);
            }
            self.spans.push(((first / factor) as u32, weights.len() as u32));
        }
        self.finish()
    }

    fn start(&mut self, outputs: usize, most_taps: usize) {
        self.stride = most_taps.next_multiple_of(2);
        self.weights.clear();
        self.weights.resize(outputs * self.stride, 0);
        self.spans.clear();
    }

    fn finish(&mut self) -> bool {
        let (start, end) = self
            .spans
            .iter()
            .fold((u32::MAX, 0), |(start, end), &(first, len)| (start.min(first), end.max(first + len)));
        self.spans.iter_mut().for_each(|(first, _)| *first -= start);
        self.samples = start as usize..end as usize;
        true
    }
}

/// Rounds the running sum and not each weight, so that a flat picture stays flat however many weights there are.
#[inline(always)]
fn quantize(taps: &[[f32; LANES]], weights: &mut [i16], stride: usize) {
    let mut totals = [0.0; LANES];
    for taps in taps {
        totals = std::array::from_fn(|lane| totals[lane] + taps[lane]);
    }
    let scales = totals.map(|total| (1 << WEIGHT_BITS) as f32 / total);
    let (mut sums, mut given) = ([0.0; LANES], [0; LANES]);
    for (number, taps) in taps.iter().enumerate() {
        sums = std::array::from_fn(|lane| sums[lane] + taps[lane]);
        let due: [i32; LANES] = std::array::from_fn(|lane| nearest_integer(sums[lane] * scales[lane]));
        for (lane, weights) in weights.chunks_exact_mut(stride).take(LANES).enumerate() {
            weights[number] = (due[lane] - given[lane]) as i16;
        }
        given = due;
    }
}
