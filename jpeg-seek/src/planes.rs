use crate::Reduction;

/// A rectangle of pixels or samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Rect {
    pub left: usize,
    pub top: usize,
    pub width: usize,
    pub height: usize,
}

/// The caller's room for decoded luma and chroma. It is reused from one decode to the next.
#[derive(Clone, Debug, Default)]
pub struct Planes {
    /// They only grow, which spares zeroing them.
    samples: [Vec<u8>; 3],
    rects: [Rect; 3],
    reductions: [Reduction; 3],
    count: usize,
}

/// The decoded part of one component.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Plane<'a> {
    /// Rows of `rect.width` samples. At least 128 bytes of no meaning follow them, for code that reads whole vectors.
    pub samples: &'a [u8],
    /// The part of the component that they are, in its own samples. It is of whole blocks, and may pass the picture's edge.
    pub rect: Rect,
    /// Its own scale, beyond any subsampling.
    pub reduction: Reduction,
}

impl<'a> Plane<'a> {
    /// The samples from one on, which must lie in `rect`.
    pub fn from(&self, x: usize, y: usize) -> &'a [u8] {
        &self.samples[(y - self.rect.top) * self.rect.width + x - self.rect.left..]
    }
}

impl Planes {
    /// Y, then Cb and Cr unless the picture is grey.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Plane<'_>> {
        (0..self.count).map(|n| Plane { samples: &self.samples[n], rect: self.rects[n], reduction: self.reductions[n] })
    }

    /// Makes room for a component, which is then the last.
    pub(crate) fn reshape(&mut self, component: usize, rect: Rect, reduction: Reduction) {
        (self.count, self.rects[component], self.reductions[component]) = (component + 1, rect, reduction);
        let samples = &mut self.samples[component];
        samples.resize(samples.len().max(rect.width * rect.height + 128), 0);
    }

    /// The samples of a component, and the length of their rows.
    pub(crate) fn samples_mut(&mut self, component: usize) -> (&mut [u8], usize) {
        (&mut self.samples[component], self.rects[component].width)
    }
}
