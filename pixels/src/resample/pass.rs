//! The loop of the fused pass. A strip of pixels stays in registers from its resampling to its store.

use crate::input::{Colours, Range};
use crate::kernels::{Columns, Kernels, SLACK, STRIP, SourceRows, Strip, Task};
use crate::target::Lines;
use crate::weights::{WEIGHT_BITS, Weights};
use crate::{Plane, Size, Target};

/// Turns a resampled sum into a pixel.
const UNIT: f32 = 1.0 / (1 << WEIGHT_BITS) as f32;
const NEUTRAL_CHROMA: i32 = 128 << WEIGHT_BITS;

#[derive(Default)]
pub(super) struct Tables {
    pub columns: Columns,
    pub rows: Weights,
}

pub(super) struct Pass<'a, 'b> {
    /// For whole planes, and then for subsampled chroma if there is any.
    pub tables: &'a mut [Tables],
    /// Bytes, in lines of the cache.
    pub blended: &'a mut Vec<Strip>,
    pub lines: &'a mut Lines,
    /// Each starts at the first sample that its tables read.
    pub planes: &'a [Plane<'a>],
    pub colours: Colours,
    pub target: &'a mut Target<'b>,
}

impl Task for Pass<'_, '_> {
    #[inline(always)]
    fn run<K: Kernels>(self, kernels: K) {
        let Self { tables, blended, lines, planes, colours, target } = self;
        for tables in &mut *tables {
            tables.columns.arrange(K::GROUP);
        }
        let (full, chroma) = (&tables[0], &tables[tables.len() - 1]);
        let size = Size::new(full.columns.weights.spans.len(), full.rows.spans.len());
        let widest = full.columns.weights.samples.len().max(chroma.columns.weights.samples.len());
        let room = widest.div_ceil(size_of::<Strip>()) + SLACK / size_of::<Strip>();
        blended.resize(planes.len() * room, Strip::default());
        lines.make_room(size.width);
        let (scale, shift) = (target.scale, target.shift);
        let is_ycbcr = !matches!(colours, Colours::Rgb);
        let to_rgb = ToRgb::new(if let Colours::YCbCr { range, .. } = colours { range } else { Range::FULL });

        for y in 0..size.height {
            // All blends come first: reading one at odd offsets right after its stores would stall.
            let mut sources: [&[u8]; 4] = Default::default();
            for (number, (plane, blended)) in planes.iter().zip(blended.chunks_exact_mut(room)).enumerate() {
                sources[number] = blend(
                    kernels,
                    plane,
                    if number == 0 { full } else { chroma },
                    y,
                    bytemuck::cast_slice_mut(blended),
                );
            }
            let line = Line { sources, planes: planes.len(), is_ycbcr, to_rgb: &to_rgb, full, chroma, scale, shift };
            if let Some(rows) = target.whole_strips(size, y) {
                line.colours::<IntoBatch>(kernels, rows);
                continue;
            }
            let [red, green, blue, alpha] = &mut lines.channels;
            if let Some(rows) = target.plain_bytes(size, y) {
                line.colours::<AsBytes>(
                    kernels,
                    [&mut *red, green, blue]
                        .map(|line| &mut bytemuck::cast_slice_mut(line)[..size.width.div_ceil(STRIP)]),
                );
                for (row, line) in rows.into_iter().zip([red, green, blue]) {
                    row.copy_from_slice(&bytemuck::cast_slice(line)[..size.width]);
                }
                continue;
            }
            line.colours::<IntoLine>(kernels, [red, green, blue]);
            if target.channels == 4 {
                line.alpha(kernels, alpha);
            }
            target.store(lines, size, y);
        }
    }
}

#[inline(always)]
fn blend<'a>(kernels: impl Kernels, plane: &Plane<'a>, tables: &Tables, y: usize, blended: &'a mut [u8]) -> &'a [u8] {
    let (first, weights) = tables.rows.of_output(y);
    let (rows, len) = (&plane.bytes[first * plane.stride..], tables.columns.weights.samples.len());
    if weights.len() == 1 {
        return rows;
    }
    kernels.vertical(rows, plane.stride, weights, &mut blended[..len.next_multiple_of(64)]);
    blended
}

/// One line of the output, with its rows of the source blended.
struct Line<'a> {
    sources: [&'a [u8]; 4],
    planes: usize,
    is_ycbcr: bool,
    to_rgb: &'a ToRgb,
    full: &'a Tables,
    chroma: &'a Tables,
    scale: [f32; 4],
    shift: [f32; 4],
}

impl Line<'_> {
    #[inline(always)]
    fn colours<S: Sink>(&self, kernels: impl Kernels, [red, green, blue]: [&mut [S::Strip]; 3]) {
        let ([first, second, third, _], full) = (self.sources, &self.full.columns);
        let to_rgb = *self.to_rgb;
        // A macro and not a closure, which would be compiled without the kernels' instruction set.
        macro_rules! for_each_strip {
            (|$strip:ident| $colours:expr) => {
                for ($strip, ((red, green), blue)) in red.iter_mut().zip(green).zip(blue).enumerate() {
                    let colours = $colours;
                    S::put(kernels, colours[0], self.scale[0], self.shift[0], red);
                    S::put(kernels, colours[1], self.scale[1], self.shift[1], green);
                    S::put(kernels, colours[2], self.scale[2], self.shift[2], blue);
                }
            };
        }
        if self.planes == 1 {
            let grey = SourceRows::new([first], full);
            for_each_strip!(
                |strip| [times(kernels, kernels.horizontal(grey, strip, [-to_rgb.black])[0], to_rgb.luma); 3]
            );
        } else if !self.is_ycbcr {
            let rgb = SourceRows::new([first, second, third], full);
            for_each_strip!(|strip| {
                let [red, green, blue] = kernels.horizontal(rgb, strip, [0; 3]);
                [times(kernels, red, UNIT), times(kernels, green, UNIT), times(kernels, blue, UNIT)]
            });
        } else if std::ptr::eq(self.full, self.chroma) {
            let all = SourceRows::new([first, second, third], full);
            for_each_strip!(|strip| {
                to_rgb
                    .convert(kernels, kernels.horizontal(all, strip, [-to_rgb.black, -NEUTRAL_CHROMA, -NEUTRAL_CHROMA]))
            });
        } else {
            let (luma, chroma) =
                (SourceRows::new([first], full), SourceRows::new([second, third], &self.chroma.columns));
            for_each_strip!(|strip| {
                let [to_blue, to_red] = kernels.horizontal(chroma, strip, [-NEUTRAL_CHROMA; 2]);
                to_rgb.convert(kernels, [kernels.horizontal(luma, strip, [-to_rgb.black])[0], to_blue, to_red])
            });
        }
    }

    #[inline(always)]
    fn alpha(&self, kernels: impl Kernels, out: &mut [Strip]) {
        for (strip, out) in out.iter_mut().enumerate() {
            let alpha = match self.planes {
                4 => times(
                    kernels,
                    kernels.horizontal(SourceRows::new([self.sources[3]], &self.full.columns), strip, [0])[0],
                    UNIT,
                ),
                _ => kernels.splat(255.0),
            };
            IntoLine::put(kernels, alpha, self.scale[3], self.shift[3], out);
        }
    }
}

/// What becomes of a resampled strip of one channel.
trait Sink {
    type Strip;

    fn put<K: Kernels>(kernels: K, values: K::Floats, scale: f32, shift: f32, out: &mut Self::Strip);
}

struct IntoLine;
struct IntoBatch;
/// For a target that neither scales nor shifts.
struct AsBytes;

impl Sink for IntoLine {
    type Strip = Strip;

    #[inline(always)]
    fn put<K: Kernels>(kernels: K, values: K::Floats, scale: f32, shift: f32, out: &mut Strip) {
        kernels.store(normalised(kernels, values, scale, shift), out);
    }
}

impl Sink for IntoBatch {
    type Strip = Strip;

    #[inline(always)]
    fn put<K: Kernels>(kernels: K, values: K::Floats, scale: f32, shift: f32, out: &mut Strip) {
        kernels.stream(normalised(kernels, values, scale, shift), out);
    }
}

impl Sink for AsBytes {
    type Strip = [u8; STRIP];

    #[inline(always)]
    fn put<K: Kernels>(kernels: K, values: K::Floats, _: f32, _: f32, out: &mut [u8; STRIP]) {
        *out = kernels.narrow(values);
    }
}

/// Rounds to whole pixels first, so that every number type holds the same picture.
#[inline(always)]
fn normalised<K: Kernels>(kernels: K, values: K::Floats, scale: f32, shift: f32) -> K::Floats {
    kernels.add(times(kernels, kernels.to_pixels(values), scale), kernels.splat(shift))
}

#[inline(always)]
fn times<K: Kernels>(kernels: K, values: K::Floats, factor: f32) -> K::Floats {
    kernels.multiply(values, kernels.splat(factor))
}

/// The numbers of ITU-R BT.601, for resampled sums.
#[derive(Clone, Copy)]
struct ToRgb {
    black: i32,
    luma: f32,
    red: f32,
    green: [f32; 2],
    blue: f32,
}

impl ToRgb {
    fn new(range: Range) -> Self {
        let chroma = range.chroma_gain * UNIT;
        Self {
            black: i32::from(range.black) << WEIGHT_BITS,
            luma: range.luma_gain * UNIT,
            red: 1.402 * chroma,
            green: [-0.344_136 * chroma, -0.714_136 * chroma],
            blue: 1.772 * chroma,
        }
    }

    #[inline(always)]
    fn convert<K: Kernels>(self, kernels: K, [luma, to_blue, to_red]: [K::Floats; 3]) -> [K::Floats; 3] {
        let luma = times(kernels, luma, self.luma);
        let green = kernels.add(luma, times(kernels, to_blue, self.green[0]));
        [
            kernels.add(luma, times(kernels, to_red, self.red)),
            kernels.add(green, times(kernels, to_red, self.green[1])),
            kernels.add(luma, times(kernels, to_blue, self.blue)),
        ]
    }
}
