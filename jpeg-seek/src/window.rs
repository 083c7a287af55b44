//! The MCUs that are wanted of a picture, and where their samples go.

use std::ops::Range;

use crate::kernels::reduced::{self, LowSteps};
use crate::kernels::{BLOCK_LEN, Block, Kernels, STORED_AT};
use crate::{Jpeg, Planes, Rect, Reduction};

/// The steps of each component, in the order of [`STORED_AT`].
pub(crate) type Quantization = [Block; 4];

/// From a table as a file has it.
pub(crate) fn quantization_steps(table: &[u8]) -> Block {
    let mut steps = [0; BLOCK_LEN];
    for (bytes, stored_at) in table.chunks(table.len() / BLOCK_LEN).zip(STORED_AT) {
        steps[usize::from(stored_at)] = bytes.iter().fold(0, |value, &byte| value << 8 | i16::from(byte));
    }
    steps
}

pub(crate) struct Window<'a> {
    /// In MCUs.
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    sampling: [usize; 2],
    components: &'static [usize],
    /// The samples along a side of a block, in each component.
    sides: [usize; 3],
    quantization: &'a Quantization,
    low_steps: [LowSteps; 3],
    planes: &'a mut Planes,
}

impl<'a> Window<'a> {
    /// No MCU at all.
    pub fn empty(quantization: &'a Quantization, planes: &'a mut Planes) -> Self {
        Self {
            columns: 0..0,
            rows: 0..0,
            sampling: [1; 2],
            components: &[0],
            sides: [8; 3],
            quantization,
            low_steps: Default::default(),
            planes,
        }
    }

    /// The MCUs that a rectangle touches, and those that its chroma upsampling would read.
    pub fn new(
        jpeg: &Jpeg<'_>,
        rect: Rect,
        reduction: Reduction,
        quantization: &'a Quantization,
        planes: &'a mut Planes,
    ) -> Self {
        let mcus = |start: usize, len: usize, whole: usize, factor: usize| {
            start.saturating_sub(factor - 1) / (8 * factor)..(start + len + factor - 1).min(whole).div_ceil(8 * factor)
        };
        let (whole, sampling @ [across, down]) = (jpeg.rect(), jpeg.sampling);
        let columns = mcus(rect.left, rect.width, whole.width, across);
        let rows = mcus(rect.top, rect.height, whole.height, down);
        let of_chroma = if sampling == [1; 2] { reduction } else { reduction.halved() };
        let reductions = [reduction, of_chroma, of_chroma];
        let sides = reductions.map(|reduction| 8 / reduction.factor());
        for (component, (blocks, side)) in jpeg.header.sampling().zip(sides).enumerate() {
            let [x, y] = blocks.map(|blocks| blocks * side);
            let rect =
                Rect { left: x * columns.start, top: y * rows.start, width: x * columns.len(), height: y * rows.len() };
            planes.reshape(component, rect, reductions[component]);
        }
        let low_steps = std::array::from_fn(|component| reduced::low_steps(&quantization[component]));
        Self { columns, rows, sampling, components: jpeg.mcu_blocks(), sides, quantization, low_steps, planes }
    }

    /// Turns MCUs of one row, which start at `column`, into samples. Those outside the window are passed over.
    #[inline(always)]
    pub fn paint(&mut self, kernels: impl Kernels, row: usize, column: usize, blocks: &[Block]) {
        let (mcu_len, [across, down]) = (self.components.len(), self.sampling);
        let first = column.max(self.columns.start);
        if !self.rows.contains(&row) || first >= self.columns.end {
            return;
        }
        let end = blocks.len().min((self.columns.end - column) * mcu_len);
        let Some(wanted) = blocks.get((first - column) * mcu_len..end).filter(|wanted| !wanted.is_empty()) else {
            return;
        };
        let (row, column) = (row - self.rows.start, first - self.columns.start);
        for (number, &component) in self.components.iter().enumerate() {
            let ((plane, stride), side) = (self.planes.samples_mut(component), self.sides[component]);
            let (x, y, step) = match (component, across) {
                (0, 2) => (2 * column + number % 2, row * down + number / 2, 2 * side),
                (0, _) => (column, row * down + number, side),
                _ => (column, row, side),
            };
            let (steps, low_steps) = (&self.quantization[component], &self.low_steps[component]);
            let blocks = wanted[number..].iter().step_by(mcu_len);
            let mut corner = side * (y * stride + x);
            // A macro and not a closure, which would be compiled without the kernels' instruction set.
            macro_rules! for_each_block {
                (|$block:ident, $out:ident| $work:expr) => {
                    for $block in blocks {
                        let $out = &mut plane[corner..];
                        $work;
                        corner += step;
                    }
                };
            }
            match side {
                8 => for_each_block!(|block, out| kernels.inverse_dct(block, steps, out, stride)),
                4 => for_each_block!(|block, out| kernels.inverse_dct_of_4(block, low_steps, out, stride)),
                2 => for_each_block!(|block, out| kernels.inverse_dct_of_2(block, low_steps, out, stride)),
                _ => for_each_block!(|block, out| out[0] = reduced::mean(block, low_steps)),
            }
        }
    }
}
