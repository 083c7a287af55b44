use crate::{Planes, Size};

const BLOCK: usize = 8;

impl Planes {
    /// Makes `to` this image with rows and columns swapped.
    pub fn transpose_into(&self, to: &mut Self) {
        to.reshape(self.size().transposed(), self.channels());
        for (from, to) in self.iter().zip(to.iter_mut()) {
            transpose(from, to, self.size());
        }
    }
}

fn transpose(from: &[u8], to: &mut [u8], Size { width, height }: Size) {
    if width < BLOCK || height < BLOCK {
        for (place, &value) in from.iter().enumerate() {
            to[place % width * height + place / width] = value;
        }
        return;
    }
    // The last block of a side overlaps the one before.
    let starts = |len: usize| (0..len).step_by(BLOCK).map(move |start| start.min(len - BLOCK));
    for top in starts(height) {
        for left in starts(width) {
            let row = |y: usize| *from[(top + y) * width + left..].first_chunk().expect("the block is inside");
            let columns = transpose_block(std::array::from_fn(|y| u64::from_le_bytes(row(y))));
            for (x, column) in columns.into_iter().enumerate() {
                to[(left + x) * height + top..][..BLOCK].copy_from_slice(&column.to_le_bytes());
            }
        }
    }
}

/// Swaps the two squares beside the diagonal: in the whole block, then in its quarters, and then in theirs.
#[inline(always)]
fn transpose_block(mut rows: [u64; BLOCK]) -> [u64; BLOCK] {
    for (side, left_squares) in [(4, 0x0000_0000_FFFF_FFFF), (2, 0x0000_FFFF_0000_FFFF), (1, 0x00FF_00FF_00FF_00FF)] {
        for upper in 0..BLOCK {
            if upper & side == 0 {
                let difference = ((rows[upper] >> (8 * side)) ^ rows[upper + side]) & left_squares;
                rows[upper] ^= difference << (8 * side);
                rows[upper + side] ^= difference;
            }
        }
    }
    rows
}
