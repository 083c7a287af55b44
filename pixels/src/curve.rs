//! The curves that weigh neighbouring pixels.

use std::f32::consts::PI;
use std::hint::select_unpredictable;

use crate::rounding::most;

/// The outputs whose weights are worked out side by side.
pub(crate) const LANES: usize = 16;

/// The curve that weighs neighbouring pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Curve {
    /// One pixel.
    Nearest,
    /// A triangle.
    #[default]
    Bilinear,
    /// Keys' cubic.
    Cubic,
    /// The mean over a box.
    Area,
    /// Lanczos' windowed sinc.
    Lanczos,
}

/// How to resize. The default is bilinear with antialiasing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resampling {
    /// The curve.
    pub curve: Curve,
    /// With it, the curves are Pillow's and widen when shrinking. Without, they are OpenCV's.
    pub antialias: bool,
}

impl Default for Resampling {
    fn default() -> Self {
        Self { curve: Curve::Bilinear, antialias: true }
    }
}

#[inline(always)]
fn triangle(distance: f32) -> f32 {
    most(1.0 - distance.abs(), 0.0)
}

#[inline(always)]
fn cubic(distance: f32, a: f32) -> f32 {
    let x = distance.abs();
    let (near, far) = (((a + 2.0) * x - (a + 3.0)) * x * x + 1.0, (((x - 5.0) * x + 8.0) * x - 4.0) * a);
    select_unpredictable(x < 1.0, near, select_unpredictable(x < 2.0, far, 0.0))
}

fn lanczos(distance: f32, lobes: f32) -> f32 {
    let sinc = |x: f32| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    if distance.abs() < lobes { sinc(distance) * sinc(distance / lobes) } else { 0.0 }
}

impl Curve {
    /// The taps on each side, and the weight at a distance, as OpenCV interpolates.
    pub(crate) fn of_opencv(self) -> (usize, fn(f32) -> f32) {
        match self {
            Self::Cubic => (2, |distance| cubic(distance, -0.75)),
            Self::Lanczos => (4, |distance| lanczos(distance, 4.0)),
            _ => (1, triangle),
        }
    }
}

/// A curve at the scale of one resize, from `len` samples.
pub(crate) struct ScaledCurve {
    shape: Shape,
    len: usize,
    /// Where the first output starts.
    origin: f64,
    /// Samples for each output.
    scale: f64,
    pub most_taps: usize,
}

#[derive(Clone, Copy)]
enum Shape {
    /// One sample, at `output * scale + shift` rounded down.
    Pick { shift: f64 },
    /// Pillow's: as wide as the scale asks, and cut off at the edges.
    Widened { radius: f64, curve: Curve },
    /// OpenCV's: of a fixed width, and repeating the edges.
    Fixed { radius: usize, weight: fn(f32) -> f32 },
    /// The mean over the covered interval.
    Covered,
    /// What OpenCV's area curve does when enlarging: nearest, with a blend only across the borders of samples.
    Blocky,
}

impl ScaledCurve {
    pub fn new(
        len: usize,
        part: Option<[f64; 2]>,
        resized: usize,
        resampling: Option<Resampling>,
        either_side_grows: bool,
    ) -> Self {
        let [origin, part_len] = part.unwrap_or([0.0, len as f64]);
        let scale = 1.0 / (resized as f64 / part_len);
        let widened = |radius: f64, curve| Shape::Widened { radius: radius * scale.max(1.0), curve };
        let shape = match resampling
            .filter(|_| resized != len || part.is_some())
            .map(|chosen| (chosen.curve, chosen.antialias))
        {
            None | Some((Curve::Nearest, false)) => Shape::Pick { shift: 0.0 },
            Some((Curve::Nearest, true)) => Shape::Pick { shift: scale / 2.0 },
            Some((Curve::Area, true)) => widened(0.5, Curve::Area),
            Some((Curve::Bilinear, true)) => widened(1.0, Curve::Bilinear),
            Some((Curve::Cubic, true)) => widened(2.0, Curve::Cubic),
            Some((Curve::Lanczos, true)) => widened(3.0, Curve::Lanczos),
            Some((Curve::Area, false)) if either_side_grows => Shape::Blocky,
            Some((Curve::Area, false)) => Shape::Covered,
            Some((curve, false)) => Shape::Fixed { radius: curve.of_opencv().0, weight: curve.of_opencv().1 },
        };
        let most_taps = match shape {
            Shape::Pick { .. } => 1,
            Shape::Widened { radius, .. } => (2.0 * radius).ceil() as usize,
            Shape::Fixed { radius, .. } => 2 * radius,
            Shape::Covered => scale.ceil() as usize + 1,
            Shape::Blocky => 2,
        };
        Self { shape, len, origin, scale, most_taps: most_taps.min(len) }
    }

    /// Where an output starts, and its centre, in samples.
    #[inline(always)]
    fn place(&self, output: usize) -> (f64, f64) {
        (self.origin + output as i64 as f64 * self.scale, self.origin + (output as i64 as f64 + 0.5) * self.scale)
    }

    /// Places go through `i64`, which is one instruction where `usize` is several.
    #[inline(always)]
    fn inside(&self, place: i64) -> usize {
        place.clamp(0, self.len as i64 - 1) as usize
    }

    /// The first sample that an output reads, and their number.
    #[inline(always)]
    pub fn span(&self, output: usize) -> (usize, usize) {
        let (left, centre) = self.place(output);
        let between = |start: f64, end: f64| {
            let first = self.inside(start as i64);
            (first, (end as i64 - first as i64).clamp(1, self.most_taps.min(self.len - first) as i64) as usize)
        };
        match self.shape {
            Shape::Pick { shift } => (self.inside((left + shift) as i64), 1),
            Shape::Widened { radius, .. } => between(centre - radius + 0.5, centre + radius + 0.5),
            Shape::Fixed { radius, .. } => {
                let below = sample_below(centre);
                let first = self.inside(below + 1 - radius as i64);
                (first, self.inside(below + radius as i64) + 1 - first)
            }
            Shape::Covered => between(left, (left + self.scale).ceil()),
            Shape::Blocky => between(left, f64::MAX),
        }
    }

    /// Writes the weights of some outputs, in any proportion: `taps[n][lane]` is for the nth sample of that output's
    /// [`span`](Self::span), from its end if `reversed`, and is 0 past it.
    #[inline(always)]
    pub fn weigh(
        &self,
        outputs: &[usize; LANES],
        spans: &[(usize, usize); LANES],
        reversed: bool,
        taps: &mut [[f32; LANES]],
    ) {
        let Shape::Widened { curve, .. } = self.shape else {
            taps.fill([0.0; LANES]);
            for (lane, (&output, &(first, len))) in outputs.iter().zip(spans).enumerate() {
                self.weigh_one(output, first, len, |tap, weight| {
                    taps[if reversed { len - 1 - tap } else { tap }][lane] += weight
                });
            }
            return;
        };
        let mut widened =
            Widened { offsets: [0.0; LANES], lens: [0.0; LANES], step: 1.0 / self.scale.max(1.0) as f32, reversed };
        for (lane, &(first, len)) in spans.iter().enumerate() {
            widened.offsets[lane] = (first as i64 as f64 + 0.5 - self.place(outputs[lane]).1) as f32;
            widened.lens[lane] = len as i64 as f32;
        }
        match curve {
            Curve::Area => widened.sample(taps, |_| 1.0),
            Curve::Cubic => widened.sample(
                taps,
                #[inline(always)]
                |distance| cubic(distance, -0.5),
            ),
            Curve::Lanczos => widened.sample(taps, |distance| lanczos(distance, 3.0)),
            _ => widened.sample(taps, triangle),
        }
    }

    /// For the shapes that are not widened. `add` gets a tap, counted from `first`, and more weight for it.
    #[inline(always)]
    fn weigh_one(&self, output: usize, first: usize, len: usize, mut add: impl FnMut(usize, f32)) {
        let ((left, centre), scale) = (self.place(output), self.scale);
        match self.shape {
            Shape::Fixed { radius, weight } => {
                let below = sample_below(centre);
                let fraction = (centre - 0.5 - below as f64) as f32;
                for place in below + 1 - radius as i64..=below + radius as i64 {
                    add(self.inside(place) - first, weight((place - below) as f32 - fraction));
                }
            }
            Shape::Covered => {
                for place in first..first + len {
                    add(
                        place - first,
                        ((left + scale).min(place as f64 + 1.0) - left.max(place as f64)).max(0.0) as f32,
                    );
                }
            }
            Shape::Blocky if len == 2 => {
                let second = ((output + 1) as f64 - (first + 1) as f64 / scale).max(0.0).fract() as f32;
                add(0, 1.0 - second);
                add(1, second);
            }
            _ => add(0, 1.0),
        }
    }
}

/// Where some outputs sample a widened curve.
struct Widened {
    /// From each output's centre to its first sample.
    offsets: [f32; LANES],
    lens: [f32; LANES],
    /// From samples to the curve's own scale.
    step: f32,
    reversed: bool,
}

impl Widened {
    #[inline(always)]
    fn sample(&self, taps: &mut [[f32; LANES]], curve: impl Fn(f32) -> f32) {
        for (taps, number) in taps.iter_mut().zip(0_i32..) {
            let (number, mut weights) = (number as f32, [0.0; LANES]);
            for ((weight, offset), len) in weights.iter_mut().zip(self.offsets).zip(self.lens) {
                let sample = if self.reversed { len - 1.0 - number } else { number };
                *weight = select_unpredictable(number < len, curve((offset + sample) * self.step), 0.0);
            }
            *taps = weights;
        }
    }
}

/// The last sample whose centre is not past `centre`. That is never negative, so the cast rounds down.
#[inline(always)]
fn sample_below(centre: f64) -> i64 {
    (centre + 0.5) as i64 - 1
}
