//! Decodes a window from checkpoints: the lanes take spans from one checkpoint to the next, and each finished span goes
//! through the inverse DCT into the planes.

use std::ops::Range;

use super::checkpoints::{Checkpoint, Checkpoints};
use super::lanes::{Context, LANES, Lane, Sink};
use super::route::OVERSHOOT;
use super::store::LaneBlocks;
use crate::kernels::{BLOCK_LEN, Kernels};
use crate::stream::Stream;
use crate::window::Window;
use crate::{Error, Jpeg, Result};

struct Output<'a> {
    blocks: LaneBlocks<'a>,
    first_fault: [usize; LANES],
}

impl Sink for Output<'_> {
    const STOPS_AT_BIT: bool = false;

    #[inline(always)]
    fn put(&mut self, lane: usize, place: usize, value: i16) {
        self.blocks.put(lane, place, value);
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
    /// The stream holds nothing of this file before it.
    pub first_bit: usize,
    pub context: Context<'a>,
    pub checkpoints: Checkpoints<'a>,
}

impl Region<'_> {
    #[inline(always)]
    pub fn decode(&self, kernels: impl Kernels, blocks: LaneBlocks<'_>, window: &mut Window<'_>) -> Result<()> {
        let (mut output, mcu_len) = (Output { blocks, first_fault: [usize::MAX; LANES] }, self.jpeg.mcu_blocks().len());
        let (mut lanes, mut spans) = ([Lane::IDLE; LANES], <[Span; LANES]>::default());
        let (mut row, mut column, mut is_sound) = (window.rows.start, window.columns.start, true);
        loop {
            for (number, (lane, span)) in lanes.iter_mut().zip(&mut spans).enumerate() {
                if lane.has_stopped() {
                    let (blocks, len) = (output.blocks.of_lane(number), span.columns.len() * mcu_len);
                    // A fault past the end is in the bits that follow the span.
                    is_sound &= std::mem::replace(&mut output.first_fault[number], usize::MAX) >= len;
                    // In a pass of its own, since a vector load right after a narrow store would stall.
                    span.start.add_up(&mut blocks[..len], mcu_len);
                    window.paint(kernels, span.row, span.columns.start, &blocks[..len]);
                    blocks[..len + OVERSHOOT].fill([0; BLOCK_LEN]);
                    *lane = Lane::IDLE;
                }
                if lane.is_idle() && row < window.rows.end {
                    *span = self.span_through(row, column, window.columns.end);
                    is_sound &= (self.first_bit..self.stream.bit_len()).contains(&span.start.bit);
                    *lane = Lane::new(span.start.bit, span.columns.len() * mcu_len, usize::MAX);
                    (row, column) = if span.columns.end < window.columns.end {
                        (row, span.columns.end)
                    } else {
                        (row + 1, window.columns.start)
                    };
                }
            }
            if lanes.iter().all(Lane::is_idle) {
                // The survey has seen no bad code in the file that these checkpoints are of.
                return if is_sound { Ok(()) } else { Err(Error::Checkpoints) };
            }
            self.context.run(&mut lanes, &mut output);
        }
    }

    fn span_through(&self, row: usize, column: usize, last_end: usize) -> Span {
        let (stride, interval) = (self.checkpoints.stride, self.jpeg.restart_interval());
        let mcu = row * self.jpeg.mcus[0] + column;
        let (since_checkpoint, since_restart) = (column % stride, mcu % interval);
        let start = if since_restart < since_checkpoint {
            let bit = self.stream.starts.get(mcu / interval).copied().unwrap_or(self.stream.bit_len());
            Checkpoint { bit, predictors: [0; 3] }
        } else {
            self.checkpoints.before(row, column)
        };
        let end = column + (stride - since_checkpoint).min(interval - since_restart);
        Span { row, columns: column - since_checkpoint.min(since_restart)..end.min(last_end), start }
    }
}
