//! Where the lanes put their coefficients.

use super::huffman::TRAP;
use super::lanes::LANES;
use super::route::LANE_BLOCKS;
use crate::kernels::{BLOCK_LEN, Block};

/// Not a power of two, so that the lanes' blocks do not compete for the same sets of the cache.
const LANE_LEN: usize = (LANE_BLOCKS + 12) * BLOCK_LEN;

// What a waiting lane stores must miss the blocks of all lanes.
const _: () = assert!(LANES * LANE_LEN < TRAP as usize);

/// Any `u16` past the start of a lane is in range.
const LEN: usize = (1 << 16) + LANES * LANE_LEN;

/// A line of the cache, so that no block touches more than two.
const ALIGNMENT: usize = 64;

/// The blocks of all lanes, which are zero between uses.
pub(crate) struct Store(Vec<i16>);

pub(crate) struct LaneBlocks<'a>(&'a mut [i16; LEN]);

impl Store {
    pub fn new() -> Self {
        Self(vec![0; LEN + ALIGNMENT])
    }

    pub fn blocks(&mut self) -> LaneBlocks<'_> {
        let start = self.0.as_ptr().addr().wrapping_neg() % ALIGNMENT / size_of::<i16>();
        LaneBlocks(self.0[start..].first_chunk_mut().expect("there is room for the alignment"))
    }
}

impl LaneBlocks<'_> {
    #[inline(always)]
    pub fn put(&mut self, lane: usize, place: usize, value: i16) {
        self.0[lane * LANE_LEN + place] = value;
    }

    #[inline(always)]
    pub fn of_lane(&mut self, lane: usize) -> &mut [Block] {
        self.0[lane * LANE_LEN..][..LANE_LEN].as_chunks_mut().0
    }
}
