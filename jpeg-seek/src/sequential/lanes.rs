//! The hot loop: four stretches of the stream, decoded a symbol of each in turn.
//!
//! One stream is one chain of dependent loads, which leaves most of a core idle. Four chains fill it, provided that no
//! step branches. So a lane has no notion of a block, and only follows a [`Route`].

use std::ops::Range;

use super::huffman::{Entries, Entry, LOOKUPS_PER_READ, TRAP, Tables, look_up};
use super::route::{IDLE_PLACE, MAX_BLOCKS, Route, Steps};
use crate::kernels::BLOCK_LEN;
use crate::stream::Bits;

pub(crate) const LANES: usize = 4;

/// Where a lane is, and where it stops.
#[derive(Clone, Copy)]
pub(crate) struct Lane {
    pub bit: usize,
    place: usize,
    pub end_bit: usize,
    end_place: usize,
}

impl Lane {
    pub const IDLE: Self = Self { bit: 0, place: IDLE_PLACE, end_bit: usize::MAX, end_place: usize::MAX };

    pub fn new(bit: usize, blocks: usize, end_bit: usize) -> Self {
        assert!(blocks <= MAX_BLOCKS);
        Self { bit, place: 0, end_bit, end_place: blocks * BLOCK_LEN }
    }

    pub fn is_idle(&self) -> bool {
        self.place == IDLE_PLACE
    }

    pub fn has_stopped(&self) -> bool {
        self.place >= self.end_place || self.bit >= self.end_bit
    }

    /// The blocks that it has finished.
    pub fn blocks(&self) -> usize {
        self.place / BLOCK_LEN
    }

    /// Counts on from 0 again, after the blocks that it was to decode.
    pub fn empty(&mut self) {
        self.place -= self.end_place;
    }
}

/// What is done with the symbols. A lane that waits has them at places near its trap, where they mean nothing.
pub(crate) trait Sink {
    /// Whether lanes also stop at their `end_bit`.
    const STOPS_AT_BIT: bool;

    /// A coefficient, or a 0.
    fn put(&mut self, lane: usize, place: usize, value: i16);

    /// Where a lane is, after every few symbols.
    fn mark(&mut self, _lane: usize, _place: usize, _bit: usize) {}

    /// Bits that are no code. They are taken as the end of their block.
    fn fault(&mut self, lane: usize, block: usize);
}

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub bits: Bits<'a>,
    pub tables: &'a Tables,
    pub route: &'a Route,
}

impl Context<'_> {
    /// Runs all lanes until one of them stops. They must not all be idle.
    #[inline(always)]
    pub fn run<S: Sink>(self, lanes: &mut [Lane; LANES], sink: &mut S) {
        while !lanes.iter().any(Lane::has_stopped) {
            run_fast(self.bits, &self.tables.entries, &self.route.steps, lanes, sink);
            let is_trapped = |lane: &Lane| (TRAP.into()..IDLE_PLACE).contains(&lane.place);
            for (number, lane) in lanes.iter_mut().enumerate().filter(|(_, lane)| is_trapped(lane)) {
                self.free_from_trap(lane, number, sink);
            }
        }
    }

    /// Decodes one symbol that the look-up could not tell.
    #[inline(always)]
    fn free_from_trap(self, lane: &mut Lane, number: usize, sink: &mut impl Sink) {
        lane.place -= usize::from(TRAP);
        let ahead = self.bits.at(lane.bit);
        let entry = self.tables.search(self.route.steps[lane.place], ahead).unwrap_or_else(|| {
            sink.fault(number, lane.blocks());
            Entry::FAULT
        });
        let place = after_run(lane.place, entry.run);
        (lane.bit, lane.place) = (lane.bit + usize::from(entry.len), place + 1);
        sink.put(number, place, entry.value(ahead));
    }

    /// Decodes some places alone, one look-up after the other. Gives the bit after them, and whether all codes were sound.
    #[inline(always)]
    pub fn walk(self, mut bit: usize, places: Range<usize>, mut put: impl FnMut(usize, i16)) -> (usize, bool) {
        let (mut place, mut is_sound, mut next_bits) = (places.start, true, self.bits.at(bit));
        while place < places.end {
            let ahead = self.bits.at(bit);
            // The bits that are left from the read before are enough for a code, and are there sooner.
            let mut entry = *look_up(&self.tables.entries, self.route.steps[place], next_bits);
            if entry.len == 0 {
                let found = self.tables.search(self.route.steps[place], ahead);
                (entry, is_sound) = (found.unwrap_or(Entry::FAULT), is_sound && found.is_some());
            }
            put(place, entry.lead);
            place = after_run(place, entry.run);
            put(place, entry.value(ahead));
            (bit, place, next_bits) = (bit + usize::from(entry.len), place + 1, ahead << entry.len);
        }
        (bit, is_sound)
    }
}

/// No run leaves its block, so the end of a block needs no test: it stores a 0 in the block's last place.
#[inline(always)]
fn after_run(place: usize, run: i16) -> usize {
    usize::from((place as i16).wrapping_add(run).min(place as i16 | (BLOCK_LEN as i16 - 1)) as u16)
}

/// Runs all lanes until one of them stops or is trapped. It calls nothing, which leaves all registers to the lanes.
#[inline(always)]
fn run_fast<S: Sink>(bits: Bits<'_>, entries: &Entries, steps: &Steps, lanes: &mut [Lane; LANES], sink: &mut S) {
    let [mut a, mut b, mut c, mut d] =
        lanes.map(|lane| Running { place: usize::from(lane.place as u16), ahead: SENTINEL });
    // Written out, so that each lane's state stays in registers.
    macro_rules! each_lane {
        (|$lane:ident, $number:ident| $work:expr) => {
            each_lane!($lane, $number, $work, a 0, b 1, c 2, d 3)
        };
        ($lane:ident, $number:ident, $work:expr, $($state:ident $index:literal),*) => {$({
            let ($lane, $number) = (&mut $state, $index);
            $work;
        })*};
    }
    loop {
        // What is needed only between reads must stay in memory, or it would take those registers.
        std::hint::black_box(&mut *lanes);
        each_lane!(|lane, number| {
            let Lane { bit, end_bit, end_place, .. } = &mut lanes[number];
            *bit += lane.consumed();
            lane.ahead = bits.at(*bit) | SENTINEL;
            sink.mark(number, lane.place, *bit);
            if lane.place >= *end_place || S::STOPS_AT_BIT && bit >= end_bit {
                break;
            }
        });
        const { assert!(LOOKUPS_PER_READ == 3) };
        std::hint::black_box(&mut *lanes);
        each_lane!(|lane, number| lane.step(entries, steps, number, sink));
        each_lane!(|lane, number| lane.step(entries, steps, number, sink));
        each_lane!(|lane, number| lane.step(entries, steps, number, sink));
    }
    each_lane!(|lane, number| {
        (lanes[number].bit, lanes[number].place) = (lanes[number].bit + lane.consumed(), lane.place);
    });
}

/// The lowest bit of each read is set. How far it has moved up tells how much was consumed, so no step has to count.
const SENTINEL: u64 = 1;

struct Running {
    place: usize,
    /// The next bits of the stream, then the sentinel.
    ahead: u64,
}

impl Running {
    #[inline(always)]
    fn consumed(&self) -> usize {
        self.ahead.trailing_zeros() as usize
    }

    /// One symbol, or a pair.
    #[inline(always)]
    fn step(&mut self, entries: &Entries, steps: &Steps, number: usize, sink: &mut impl Sink) {
        let entry = look_up(entries, steps[self.place], self.ahead);
        sink.put(number, self.place, entry.lead);
        let (value, place) = (entry.value(self.ahead), after_run(self.place, entry.run));
        (self.ahead, self.place) = (self.ahead.wrapping_shl(entry.len.into()), place + 1);
        sink.put(number, place, value);
    }
}
