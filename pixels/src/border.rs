use crate::{Planes, Rect, Size};

/// What lies around an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Border {
    /// Red, green, blue and alpha. Grey uses the first.
    Constant([u8; 4]),
    /// The outermost pixel, repeated.
    Edge,
    /// The image mirrored about its outermost pixel.
    Reflect,
    /// The image mirrored about its edge, so that the outermost pixel comes twice.
    Symmetric,
}

impl Border {
    /// The pixel of a side of `len` that shows at a place, which may lie outside.
    #[inline(always)]
    fn source_of(self, place: isize, len: usize) -> usize {
        let last = len as isize - 1;
        let mirrored = |period: isize, far_end: isize| match place.rem_euclid(period.max(1)) {
            inside if inside <= last => inside,
            beyond => far_end - beyond,
        };
        (match self {
            _ if (0..=last).contains(&place) => place,
            Self::Reflect => mirrored(2 * last, 2 * last),
            Self::Symmetric => mirrored(2 * last + 2, 2 * last + 1),
            Self::Edge | Self::Constant(_) => place.clamp(0, last),
        }) as usize
    }

    /// Fills `to`, whose rows are `stride` long, with one channel at `inner` and this border around it.
    #[inline(always)]
    pub(crate) fn surround(self, from: &[u8], to: &mut [u8], inner: Rect, stride: usize, channel: usize) {
        let Rect { left, top, size: Size { width, height } } = inner;
        for (y, out) in to.chunks_exact_mut(stride).enumerate() {
            let row = &from[self.source_of(y as isize - top as isize, height) * width..][..width];
            if let Self::Constant(fill) = self {
                out.fill(fill[channel]);
                if !inner.rows().contains(&y) {
                    continue;
                }
            } else if self == Self::Reflect && left.max(stride - left - width) < width {
                let (before, rest) = out.split_at_mut(left);
                before.iter_mut().rev().zip(&row[1..]).for_each(|(out, &level)| *out = level);
                rest[width..].iter_mut().zip(row[..width - 1].iter().rev()).for_each(|(out, &level)| *out = level);
            } else {
                for x in (0..left).chain(left + width..stride) {
                    out[x] = row[self.source_of(x as isize - left as isize, width)];
                }
            }
            out[inner.columns()].copy_from_slice(row);
        }
    }
}

impl Planes {
    /// Makes `to` an image of `size` that holds this one at `left` and `top`, within a border.
    pub fn pad_into(&self, to: &mut Self, left: usize, top: usize, size: Size, border: Border) {
        let inner = Rect { left, top, size: self.size() };
        assert!(Rect::whole(size).covers(inner), "{inner:?} is not in {size}");
        to.reshape(size, self.channels());
        for (channel, (from, to)) in self.iter().zip(to.iter_mut()).enumerate() {
            border.surround(from, to, inner, size.width, channel);
        }
    }
}
