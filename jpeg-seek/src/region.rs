//! Decodes a rectangle of MCUs: the lanes take spans from checkpoint to checkpoint, and each finished span goes through
//! the inverse DCT into the planes.

use std::ops::Range;

use crate::checkpoints::{Checkpoint, Checkpoints};
use crate::huffman::TRAP;
use crate::kernels::{BLOCK_LEN, Block, Kernels};
use crate::lanes::{Context, LANES, Lane, Sink};
use crate::route::{LANE_BLOCKS, OVERSHOOT};
use crate::stream::Stream;
use crate::{Error, Jpeg, Planes, Result};

/// Not a power of two, so that the lanes' blocks do not compete for the same sets of the cache.
const LANE_LEN: usize = (LANE_BLOCKS + 12) * BLOCK_LEN;

// What a waiting lane stores must miss the blocks of all lanes.
const _: () = assert!(LANES * LANE_LEN < TRAP as usize);

/// The blocks of all lanes, which are zero between spans. Any `u16` past the start of a lane is in range.
pub(crate) type Coefficients = [i16; (1 << 16) + LANES * LANE_LEN];

struct Store<'a> {
    coefficients: &'a mut Coefficients,
    first_fault: [usize; LANES],
}

impl Sink for Store<'_> {
    const STOPS_AT_BIT: bool = false;

    #[inline(always)]
    fn symbol(&mut self, lane: usize, place: usize, value: i16, _: usize) {
        self.coefficients[lane * LANE_LEN + place] = value;
    }

    #[inline(always)]
    fn lead(&mut self, lane: usize, place: usize, value: i16) {
        self.symbol(lane, place, value, 0);
    }

    #[inline(always)]
    fn fault(&mut self, lane: usize, block: usize) {
        self.first_fault[lane] = self.first_fault[lane].min(block);
    }
}

/// MCUs of one row that have no checkpoint and no restart marker between them.
#[derive(Clone, Default)]
struct Span {
    row: usize,
    columns: Range<usize>,
    start: Checkpoint,
}

pub(crate) struct Region<'a> {
    pub jpeg: &'a Jpeg<'a>,
    pub stream: &'a Stream,
    pub context: Context<'a>,
    pub checkpoints: Checkpoints<'a>,
    pub quantization: &'a [Block; 3],
    /// In MCUs.
    pub columns: Range<usize>,
    pub rows: Range<usize>,
}

impl Region<'_> {
    #[inline(always)]
    pub fn decode(&self, kernels: impl Kernels, coefficients: &mut Coefficients, planes: &mut Planes) -> Result<()> {
        let mut store = Store { coefficients, first_fault: [usize::MAX; LANES] };
        let (mut lanes, mut spans) = ([Lane::IDLE; LANES], <[Span; LANES]>::default());
        let (mut row, mut column, mut is_sound) = (self.rows.start, self.columns.start, true);
        loop {
            for (number, (lane, span)) in lanes.iter_mut().zip(&mut spans).enumerate() {
                if lane.has_stopped() {
                    // A fault past the end is in the bits that follow the span.
                    let first_fault = std::mem::replace(&mut store.first_fault[number], usize::MAX);
                    is_sound &= first_fault >= span.columns.len() * self.jpeg.mcu_blocks().len();
                    self.finish(
                        kernels,
                        span,
                        store.coefficients[number * LANE_LEN..][..LANE_LEN].as_chunks_mut().0,
                        planes,
                    );
                    *lane = Lane::IDLE;
                }
                if lane.is_idle() && row < self.rows.end {
                    *span = self.span_through(row, column);
                    *lane = Lane::new(span.start.bit, span.columns.len() * self.jpeg.mcu_blocks().len(), usize::MAX);
                    (row, column) = if span.columns.end < self.columns.end {
                        (row, span.columns.end)
                    } else {
                        (row + 1, self.columns.start)
                    };
                }
            }
            if lanes.iter().all(Lane::is_idle) {
                // The survey has seen no bad code in the file that these checkpoints are of.
                return if is_sound { Ok(()) } else { Err(Error::Checkpoints) };
            }
            self.context.run(&mut lanes, &mut store);
        }
    }

    fn span_through(&self, row: usize, column: usize) -> Span {
        let (stride, interval) = (self.checkpoints.stride, self.jpeg.restart_interval);
        let mcu = row * self.jpeg.mcus()[0] + column;
        let (since_checkpoint, since_restart) = (column % stride, mcu % interval);
        let start = match since_restart < since_checkpoint {
            true => Checkpoint { bit: self.stream.starts[mcu / interval], predictors: [0; 3] },
            false => self.checkpoints.before(row, column),
        };
        let end = column + (stride - since_checkpoint).min(interval - since_restart);
        Span { row, columns: column - since_checkpoint.min(since_restart)..end.min(self.columns.end), start }
    }

    /// Turns a span's blocks into samples, and leaves them zero.
    #[inline(always)]
    fn finish(&self, kernels: impl Kernels, span: &Span, blocks: &mut [Block], planes: &mut Planes) {
        let (components, [across, down]) = (self.jpeg.mcu_blocks(), self.jpeg.sampling);
        let (blocks, beyond) = blocks.split_at_mut(span.columns.len() * components.len());
        beyond[..OVERSHOOT].fill([0; BLOCK_LEN]);

        // In a pass of its own, since a vector load right after a narrow store would stall.
        let mut predictors = span.start.predictors;
        for mcu in blocks.chunks_exact_mut(components.len()) {
            for (block, &component) in mcu.iter_mut().zip(components) {
                predictors[component] = predictors[component].wrapping_add(block[0]);
                block[0] = predictors[component];
            }
        }

        let first = span.columns.start.max(self.columns.start);
        let (skipped, wanted) = blocks.split_at_mut((first - span.columns.start) * components.len());
        skipped.fill([0; BLOCK_LEN]);
        let (row, column) = (span.row - self.rows.start, first - self.columns.start);
        for (number, &component) in components.iter().enumerate() {
            let (plane, stride) = planes.samples_mut(component);
            let (x, y, step) = match component {
                0 => (column * across + number % across, row * down + number / across, 8 * across),
                _ => (column, row, 8),
            };
            let mut corner = 8 * (y * stride + x);
            for mcu in wanted.chunks_exact_mut(components.len()) {
                kernels.inverse_dct(&mcu[number], &self.quantization[component], &mut plane[corner..], stride);
                mcu[number].fill(0);
                corner += step;
            }
        }
    }
}
