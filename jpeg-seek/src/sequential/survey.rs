//! Decodes all of the data once, which checks it, gives the checkpoints, and paints a window on the way.
//!
//! The data is taken in rounds that fit the cache, and the lanes start at the quarters of a round, by a guess. A Huffman
//! decoder that starts anywhere soon falls into step. So the true path takes over what a lane has found from the first
//! MCU that they share, and is walked alone only until then.

use std::cmp::Ordering;

use super::checkpoints::{Checkpoint, choose_stride};
use super::lanes::{Context, LANES};
use super::store::LaneBlocks;
use super::stretches::{Log, Stretch, Stretches};
use crate::kernels::{BLOCK_LEN, Block, Kernels};
use crate::stream::{BAD_CODE, Stream};
use crate::window::Window;
use crate::{Error, Jpeg, Result};

/// About what a lane decodes in one round.
const LANE_BLOCKS: usize = 1024;

/// About what a lane takes to fall into step.
const OVERLAP_BLOCKS: usize = 16;

/// The MCUs that are known to be true, up to now.
pub(super) struct Path<'a, 'b> {
    jpeg: &'a Jpeg<'a>,
    stream: &'a Stream,
    context: Context<'a>,
    window: &'a mut Window<'b>,
    checkpoints: &'a mut Vec<u8>,
    stride: usize,
    mcu: usize,
    interval: usize,
    here: Checkpoint,
}

impl<'a, 'b> Path<'a, 'b> {
    pub fn new(
        jpeg: &'a Jpeg<'a>,
        stream: &'a Stream,
        context: Context<'a>,
        window: &'a mut Window<'b>,
        checkpoints: &'a mut Vec<u8>,
    ) -> Self {
        let stride = choose_stride(jpeg, stream.bit_len());
        checkpoints.clear();
        checkpoints.push(stride as u8);
        Self { jpeg, stream, context, window, checkpoints, stride, mcu: 0, interval: 0, here: Checkpoint::default() }
    }

    #[inline(always)]
    pub fn survey(
        mut self,
        kernels: impl Kernels,
        stretches: &mut Stretches,
        mut blocks: LaneBlocks<'_>,
    ) -> Result<()> {
        let (bit_len, block_count) = (self.stream.bit_len(), self.jpeg.mcu_count() * self.jpeg.mcu_blocks().len());
        let block_bits = bit_len.div_ceil(block_count);
        while self.mcu < self.jpeg.mcu_count() {
            let (first_mcu, left) = (self.mcu, bit_len - self.here.bit);
            let len = left / left.div_ceil(LANES * LANE_BLOCKS * block_bits).max(1);
            let overlap = (OVERLAP_BLOCKS * block_bits).min(len / LANES);
            stretches.plan(self.here.bit..self.here.bit + len, overlap, self.interval, &self.stream.starts);
            stretches.decode(self.context, &mut blocks);
            for stretch in &stretches.all {
                self.join(kernels, stretch, &mut stretches.logs[stretch.lane])?;
            }
            if self.mcu == first_mcu {
                self.walk_one_mcu(kernels)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn join(&mut self, kernels: impl Kernels, stretch: &Stretch, log: &mut Log) -> Result<()> {
        let (context, mcu_len) = (self.context, self.jpeg.mcu_blocks().len());
        let (mut first, found) = (0, stretch.found.len() / mcu_len);
        while first < found && self.interval <= stretch.interval {
            let guess = log.marks.start_of(context, stretch, first * mcu_len);
            match (stretch.interval, guess).cmp(&(self.interval, self.here.bit)) {
                Ordering::Less => first += 1,
                Ordering::Greater => self.walk_one_mcu(kernels)?,
                Ordering::Equal => {
                    let (start, count) =
                        (stretch.found.start + first * mcu_len, self.left_in_interval().min(found - first));
                    let taken = start..start + count * mcu_len;
                    let is_sound = !log.faults.iter().any(|fault| taken.contains(fault));
                    let (blocks, marks) = (&mut log.blocks[taken], &log.marks);
                    return self.take(
                        kernels,
                        blocks,
                        is_sound,
                        #[inline(always)]
                        |mcu| marks.start_of(context, stretch, (first + mcu) * mcu_len),
                    );
                }
            }
        }
        Ok(())
    }

    fn left_in_interval(&self) -> usize {
        ((self.interval + 1) * self.jpeg.restart_interval()).min(self.jpeg.mcu_count()) - self.mcu
    }

    #[inline(always)]
    fn walk_one_mcu(&mut self, kernels: impl Kernels) -> Result<()> {
        let (mut room, start) = ([[0; BLOCK_LEN]; 6], self.here.bit);
        let blocks = &mut room[..self.jpeg.mcu_blocks().len()];
        let places = blocks.as_flattened_mut();
        let (end, is_sound) = self.context.walk(start, 0..places.len(), |place, value| places[place] = value);
        self.take(kernels, blocks, is_sound, |mcu| if mcu == 0 { start } else { end })
    }

    /// Goes on by some MCUs of one interval. `start_of` gives the first bit of each, and of the one after them.
    #[inline(always)]
    fn take(
        &mut self,
        kernels: impl Kernels,
        blocks: &mut [Block],
        is_sound: bool,
        start_of: impl Fn(usize) -> usize,
    ) -> Result<()> {
        let (across, mcu_len) = (self.jpeg.mcus[0], self.jpeg.mcu_blocks().len());
        let (mut done, count) = (0, blocks.len() / mcu_len);
        while done < count {
            let (row, column) = (self.mcu / across, self.mcu % across);
            if column % self.stride == 0 {
                Checkpoint { bit: start_of(done), ..self.here }.append_to(self.checkpoints);
            }
            let len = (count - done).min(across - column).min(self.stride - column % self.stride);
            let span = &mut blocks[done * mcu_len..][..len * mcu_len];
            self.here.add_up(span, mcu_len);
            self.window.paint(kernels, row, column, span);
            (done, self.mcu) = (done + len, self.mcu + len);
        }
        self.here.bit = start_of(count);
        self.check(is_sound)
    }

    /// Damage nearly always shows as a bad code, or as an interval that does not end within a byte of its data's end.
    fn check(&mut self, is_sound: bool) -> Result<()> {
        let end = self.stream.starts[self.interval + 1];
        if self.here.bit > end {
            return Err(self.stream.too_short());
        }
        if !is_sound {
            return Err(BAD_CODE);
        }
        if self.left_in_interval() == 0 {
            if end - self.here.bit >= 8 {
                return Err(Error::Damaged("its data goes on after the picture"));
            }
            (self.interval, self.here) = (self.interval + 1, Checkpoint { bit: end, predictors: [0; 3] });
        }
        Ok(())
    }
}
