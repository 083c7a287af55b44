//! Planes into a target as they are, with the last look-up table on the way.

use crate::kernels::{Kernels, STRIP, Strip, Task};
use crate::target::Lines;
use crate::{Lut, Planes, Target};

pub(crate) struct Store<'a, 'b> {
    pub planes: &'a Planes,
    pub lut: Option<&'a Lut>,
    /// Room for the bytes of one row.
    pub row: &'a mut Vec<Strip>,
    pub lines: &'a mut Lines,
    pub target: &'a mut Target<'b>,
}

impl Task for Store<'_, '_> {
    #[inline(always)]
    fn run<K: Kernels>(self, kernels: K) {
        let Self { planes, lut, row, lines, target } = self;
        let (size, input, scale, shift) = (planes.size(), planes.input(), target.scale, target.shift);
        let padded_width = size.width.next_multiple_of(STRIP);
        lines.make_room(size.width);
        row.resize(padded_width.div_ceil(size_of::<Strip>()), Strip::default());
        let row = &mut bytemuck::cast_slice_mut(row)[..padded_width];
        for y in 0..size.height {
            let mut direct = target.whole_strips(size, y);
            let is_direct = direct.is_some();
            for (channel, plane) in input.planes().iter().enumerate() {
                let mut bytes = &plane.bytes[y * size.width..][..padded_width];
                if let Some(table) = lut.and_then(|lut| lut.table(channel)) {
                    row.copy_from_slice(bytes);
                    kernels.look_up(table, row);
                    bytes = row;
                }
                let line = direct.as_mut().map_or(&mut lines.channels[channel][..], |direct| direct[channel]);
                let (scale, shift) = (kernels.splat(scale[channel]), kernels.splat(shift[channel]));
                for (&bytes, out) in bytes.as_chunks().0.iter().zip(line) {
                    let values = kernels.add(kernels.multiply(kernels.widen(bytes), scale), shift);
                    if is_direct { kernels.stream(values, out) } else { kernels.store(values, out) }
                }
            }
            if !is_direct {
                target.store(lines, size, y);
            }
        }
    }
}
