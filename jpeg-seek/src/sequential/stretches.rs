//! Lets the lanes decode parts of the data without knowing where in the picture they are.

use std::ops::Range;

use super::lanes::{Context, LANES, Lane, Sink};
use super::route::OVERSHOOT;
use super::store::LaneBlocks;
use crate::boxed::boxed_array;
use crate::kernels::{BLOCK_LEN, Block};

/// A lane is emptied after so many blocks, so that it stays in the first-level cache. It is whole MCUs of every kind.
const BLOCKS_AT_A_TIME: usize = 48;

/// Flat parts of a picture have many blocks in few bits. What a lane leaves of them is walked alone.
const MOST_BLOCKS: usize = 4096;

/// Any `u16` is a place in one of these blocks, so that the hot loop needs no check. The rest spreads the lanes over
/// the sets of the cache.
const MARKS: usize = (1 << u16::BITS) / BLOCK_LEN + 64;

/// Some point within a block. It is cheaper to note these now and then than the end of every block.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// Counted from 1, so that the default is no mark.
    bit: u32,
    place: u32,
}

/// Bits of one restart interval for one lane, which takes them for the start of an MCU.
#[derive(Clone)]
pub(super) struct Stretch {
    pub bits: Range<usize>,
    pub interval: usize,
    pub lane: usize,
    /// Its blocks in that lane's log.
    pub found: Range<usize>,
}

/// What a lane has decoded.
#[derive(Default)]
pub(super) struct Log {
    pub blocks: Vec<Block>,
    pub marks: Marks,
    /// The blocks that hold bits which are no code.
    pub faults: Vec<usize>,
}

/// One for each block of a log.
#[derive(Default)]
pub(super) struct Marks(Vec<Mark>);

impl Marks {
    /// The first bit of one of a stretch's blocks, which are counted from its start.
    #[inline(always)]
    pub fn start_of(&self, context: Context<'_>, stretch: &Stretch, block: usize) -> usize {
        let before = &self.0[stretch.found.start..][..block];
        let Some(marked) = before.iter().rposition(|mark| mark.bit > 0) else { return stretch.bits.start };
        let (Mark { bit, place }, in_mcu) = (before[marked], marked % context.route.tables.len());
        let places = in_mcu * BLOCK_LEN + place as usize % BLOCK_LEN..(in_mcu + block - marked) * BLOCK_LEN;
        context.walk(bit as usize - 1, places, |_, _| {}).0
    }
}

struct Output<'a, 'b> {
    blocks: &'a mut LaneBlocks<'b>,
    marks: &'a mut [Mark; LANES * MARKS],
    logs: &'a mut [Log; LANES],
}

impl Sink for Output<'_, '_> {
    const STOPS_AT_BIT: bool = true;

    #[inline(always)]
    fn put(&mut self, lane: usize, place: usize, value: i16) {
        self.blocks.put(lane, place, value);
    }

    #[inline(always)]
    fn mark(&mut self, lane: usize, place: usize, bit: usize) {
        self.marks[lane * MARKS + usize::from(place as u16) / BLOCK_LEN] =
            Mark { bit: bit as u32 + 1, place: place as u32 };
    }

    #[inline(always)]
    fn fault(&mut self, lane: usize, block: usize) {
        let log = &mut self.logs[lane];
        log.faults.push(log.blocks.len() + block);
    }
}

impl Output<'_, '_> {
    /// Moves a lane's first blocks to its log. Those after them move up, or are dropped.
    #[inline(always)]
    fn empty(&mut self, lane: usize, done: usize, goes_on: bool) {
        let (log, used) = (&mut self.logs[lane], ..done + OVERSHOOT + 1);
        let (blocks, marks) = (&mut self.blocks.of_lane(lane)[used], &mut self.marks[lane * MARKS..][used]);
        log.blocks.extend_from_slice(&blocks[..done]);
        log.marks.0.extend_from_slice(&marks[..done]);
        let kept = if goes_on { OVERSHOOT + 1 } else { 0 };
        blocks.copy_within(done..done + kept, 0);
        marks.copy_within(done..done + kept, 0);
        blocks[kept..].fill([0; BLOCK_LEN]);
        marks[kept..].fill(Mark::default());
        while !goes_on && log.faults.last() >= Some(&log.blocks.len()) {
            log.faults.pop();
        }
    }
}

pub(super) struct Stretches {
    /// In the order of their bits, and so of their lanes.
    pub all: Vec<Stretch>,
    pub logs: [Log; LANES],
    marks: Box<[Mark; LANES * MARKS]>,
}

impl Stretches {
    pub fn new() -> Self {
        Self { all: Vec::new(), logs: Default::default(), marks: boxed_array() }
    }

    /// Shares bits out, which start in `interval`. Each lane goes `overlap` bits into the share of the next.
    pub fn plan(&mut self, bits: Range<usize>, overlap: usize, mut interval: usize, starts: &[usize]) {
        let (share, mut bit) = ((bits.len() - overlap) / LANES, bits.start);
        self.all.clear();
        for lane in 0..LANES {
            let share_end = if lane + 1 < LANES { bit + share } else { bits.end };
            while bit < share_end {
                while starts[interval + 1] <= bit {
                    interval += 1;
                }
                let end = (share_end + overlap).min(bits.end).min(starts[interval + 1]);
                self.all.push(Stretch { bits: bit..end, interval, lane, found: 0..0 });
                bit = end.min(share_end);
            }
        }
    }

    #[inline(always)]
    pub fn decode(&mut self, context: Context<'_>, blocks: &mut LaneBlocks<'_>) {
        for log in &mut self.logs {
            log.blocks.clear();
            log.marks.0.clear();
            log.faults.clear();
        }
        let mut output = Output { blocks, marks: &mut self.marks, logs: &mut self.logs };
        let mut lanes = [Lane::IDLE; LANES];
        let mut current: [_; LANES] = std::array::from_fn(|lane| self.all.partition_point(|one| one.lane < lane));
        loop {
            for (number, (lane, current)) in lanes.iter_mut().zip(&mut current).enumerate() {
                if lane.has_stopped() {
                    let goes_on = lane.bit < lane.end_bit && output.logs[number].blocks.len() < MOST_BLOCKS;
                    output.empty(number, if goes_on { BLOCKS_AT_A_TIME } else { lane.blocks() }, goes_on);
                    self.all[*current].found.end = output.logs[number].blocks.len();
                    if goes_on {
                        lane.empty();
                    } else {
                        (*lane, *current) = (Lane::IDLE, *current + 1);
                    }
                }
                let logged = output.logs[number].blocks.len();
                if lane.is_idle()
                    && logged < MOST_BLOCKS
                    && let Some(stretch) = self.all.get_mut(*current).filter(|stretch| stretch.lane == number)
                {
                    stretch.found = logged..logged;
                    *lane = Lane::new(stretch.bits.start, BLOCKS_AT_A_TIME, stretch.bits.end);
                }
            }
            if lanes.iter().all(Lane::is_idle) {
                return;
            }
            context.run(&mut lanes, &mut output);
        }
    }
}
