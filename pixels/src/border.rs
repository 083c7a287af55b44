use crate::{Planes, Rect, Size};

/// What lies around an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Border {
    /// Red, green, blue and alpha. Grey uses the first.
    Constant([u8; 4]),
}

impl Planes {
    /// Makes `to` an image of `size` that holds this one at `left` and `top`, within a border.
    pub fn pad_into(&self, to: &mut Self, left: usize, top: usize, size: Size, border: Border) {
        let inner = Rect { left, top, size: self.size() };
        assert!(Rect::whole(size).covers(inner), "{inner:?} is not in {size}");
        to.reshape(size, self.channels());
        let Border::Constant(fill) = border;
        for ((from, to), fill) in self.iter().zip(to.iter_mut()).zip(fill) {
            to.fill(fill);
            for (row, out) in from.chunks_exact(inner.size.width).zip(to.chunks_exact_mut(size.width).skip(top)) {
                out[inner.columns()].copy_from_slice(row);
            }
        }
    }
}
