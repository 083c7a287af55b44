//! The structure of blocks and MCUs as a table, so that the hot loop needs no test for it.
//!
//! A lane's *place* counts through the coefficients of its stretch in zigzag order, 64 to a block. The route says for each
//! place which Huffman table comes next. Places from [`TRAP`] on have a table that stays where it is.

use super::huffman::{LOOKUPS_PER_READ, TRAP, TableId, Tables};
use crate::boxed::boxed_array;
use crate::kernels::BLOCK_LEN;

/// The most blocks that a lane decodes before it is emptied. It is a whole number of MCUs of every kind.
pub(crate) const MAX_BLOCKS: usize = 120;

/// A lane stops only between reads, and each symbol until then may start another block.
pub(crate) const OVERSHOOT: usize = LOOKUPS_PER_READ;

/// The blocks that a lane can reach.
pub(crate) const LANE_BLOCKS: usize = MAX_BLOCKS + OVERSHOOT + 1;

/// A trap that no lane falls into, and that holds an idle one.
pub(crate) const IDLE_PLACE: usize = TRAP as usize + LANE_BLOCKS * BLOCK_LEN;

/// Any `u16` is in range, and the place after it, so that the hot loop needs no check. Most of it is never touched.
pub(crate) type Steps = [TableId; (1 << u16::BITS) + 1];

pub(crate) struct Route {
    pub steps: Box<Steps>,
    /// The DC and AC table of each block of an MCU.
    pub tables: Vec<[TableId; 2]>,
}

impl Route {
    pub fn new() -> Self {
        let mut steps: Box<Steps> = boxed_array();
        steps[TRAP.into()..=IDLE_PLACE].fill(Tables::WAIT);
        Self { steps, tables: Vec::with_capacity(6) }
    }

    pub fn set(&mut self, tables: &[[TableId; 2]]) {
        if self.tables == tables {
            return;
        }
        tables.clone_into(&mut self.tables);
        let blocks = self.steps.as_chunks_mut::<BLOCK_LEN>().0.iter_mut().take(LANE_BLOCKS);
        for (block, &[dc, ac]) in blocks.zip(tables.iter().cycle()) {
            block.fill(Tables::with_pairs(ac));
            // What follows the last coefficient belongs to another table, so it cannot be the first of a pair.
            (block[0], block[BLOCK_LEN - 1]) = (dc, ac);
        }
    }
}
