//! Blending stored numbers.

use half::slice::HalfFloatSliceExt;

use crate::Numbers;
use crate::kernels::vectorised;

/// Numbers of other types than `f32` are blended through so many of those at a time.
const CHUNK: usize = 1024;

impl Numbers<'_> {
    /// Makes each number `share × own + (1 − share) × other`. Integers are rounded. Both must be equally long.
    pub fn blend(&mut self, other: &Numbers<'_>, share: f32) {
        assert_eq!(self.len(), other.len(), "the images are of different sizes");
        vectorised(
            #[inline(always)]
            || {
                if let (Self::F32(own), Numbers::F32(other)) = (&mut *self, other) {
                    return blend(own, other, share);
                }
                let (mut own_floats, mut other_floats) = ([0.0; CHUNK], [0.0; CHUNK]);
                for first in (0..self.len()).step_by(CHUNK) {
                    let len = CHUNK.min(self.len() - first);
                    self.read(first, &mut own_floats[..len]);
                    other.read(first, &mut other_floats[..len]);
                    blend(&mut own_floats[..len], &other_floats, share);
                    self.write(first, &own_floats[..len]);
                }
            },
        );
    }

    #[inline(always)]
    fn read(&self, first: usize, values: &mut [f32]) {
        let places = first..first + values.len();
        match self {
            Self::F32(numbers) => values.copy_from_slice(&numbers[places]),
            Self::F16(numbers) => numbers[places].convert_to_f32_slice(values),
            Self::BF16(numbers) => numbers[places].convert_to_f32_slice(values),
            Self::I8(numbers) => {
                values.iter_mut().zip(&numbers[places]).for_each(|(value, &number)| *value = number.into())
            }
            Self::U8(numbers) => {
                values.iter_mut().zip(&numbers[places]).for_each(|(value, &number)| *value = number.into())
            }
        }
    }
}

#[inline(always)]
fn blend(own: &mut [f32], other: &[f32], share: f32) {
    for (own, other) in own.iter_mut().zip(other) {
        *own = share * *own + (1.0 - share) * other;
    }
}
