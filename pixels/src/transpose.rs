use crate::kernels::{self, Kernels, Task};
use crate::{Planes, Size};

const BLOCK: usize = 16;

impl Planes {
    /// Makes `to` this image with rows and columns swapped.
    pub fn transpose_into(&self, to: &mut Self) {
        to.reshape(self.size().transposed(), self.channels());
        for (from, to) in self.iter().zip(to.iter_mut()) {
            kernels::dispatch(Transpose { from, to, size: self.size() });
        }
    }
}

struct Transpose<'a> {
    from: &'a [u8],
    to: &'a mut [u8],
    size: Size,
}

impl Task for Transpose<'_> {
    #[inline(always)]
    fn run<K: Kernels>(self, kernels: K) {
        let Self { from, to, size: Size { width, height } } = self;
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
                let mut block = [[0; BLOCK]; BLOCK];
                for (y, row) in block.iter_mut().enumerate() {
                    row.copy_from_slice(&from[(top + y) * width + left..][..BLOCK]);
                }
                // Each shuffle rotates the eight bits of a byte's place by one, so four swap its row and its column.
                let block = shuffle(kernels, shuffle(kernels, shuffle(kernels, shuffle(kernels, block))));
                for (x, column) in block.iter().enumerate() {
                    to[(left + x) * height + top..][..BLOCK].copy_from_slice(column);
                }
            }
        }
    }
}

/// Takes bytes from the upper and the lower half in turn.
#[inline(always)]
fn shuffle(kernels: impl Kernels, block: [[u8; BLOCK]; BLOCK]) -> [[u8; BLOCK]; BLOCK] {
    let mut shuffled = block;
    for (row, pair) in shuffled.as_chunks_mut().0.iter_mut().enumerate() {
        *pair = kernels.zip(block[row], block[row + BLOCK / 2]);
    }
    shuffled
}
