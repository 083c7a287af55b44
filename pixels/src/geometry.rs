//! Crops, flips, a transposition and one resize, folded into a source window and an output size.

use std::ops::Range;

use crate::curve::ScaledCurve;
use crate::{Curve, Rect, Resampling, Size};

/// What happens along one axis, in the order of the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Axis {
    /// The window of the source.
    pub start: usize,
    pub len: usize,
    /// The window is read backwards. This is not the same as flipping later, since some kernels are lopsided.
    pub reversed: bool,
    /// The start and the length of the part of the window that is resized, unless that is all of it.
    pub part: Option<[f64; 2]>,
    pub resized: usize,
    /// The part of the resized window that is kept.
    pub offset: usize,
    pub out: usize,
    pub flipped: bool,
}

impl Axis {
    fn whole(len: usize) -> Self {
        Self { len, resized: len, out: len, ..Self::default() }
    }

    fn crop(&mut self, offset: usize, len: usize, after_resize: bool) {
        let from_start = |backwards: bool| if backwards { self.out - offset - len } else { offset };
        if after_resize {
            self.offset += from_start(self.flipped);
        } else {
            self.start += from_start(self.reversed);
            (self.len, self.resized) = (len, len);
        }
        self.out = len;
    }

    fn flip(&mut self, after_resize: bool) {
        *(if after_resize { &mut self.flipped } else { &mut self.reversed }) ^= true;
    }
}

/// All that the weights along one axis depend on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct AxisPlan {
    pub axis: Axis,
    pub resampling: Option<Resampling>,
    /// OpenCV's area curve is a different one as soon as either side grows.
    pub either_side_grows: bool,
}

impl AxisPlan {
    pub fn scaled_curve(&self) -> ScaledCurve {
        let Axis { len, part, resized, .. } = self.axis;
        ScaledCurve::new(len, part, resized, self.resampling, self.either_side_grows)
    }

    /// The samples of the source that any output reads.
    fn reach(&self) -> Range<usize> {
        let (Axis { start, len, reversed, offset, out, .. }, curve) = (self.axis, self.scaled_curve());
        let ((first, _), (last, taps)) = (curve.span(offset), curve.span(offset + out - 1));
        if reversed { start + len - (last + taps)..start + len - first } else { start + first..start + last + taps }
    }
}

/// An image as it will be once the planned steps are done. Planning touches no pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geometry {
    x: Axis,
    y: Axis,
    /// Set once a resize is planned.
    resampling: Option<Resampling>,
    /// Whether `x` runs down the source, and `y` across it.
    transposed: bool,
}

impl Geometry {
    /// An image of this size, as it is.
    pub fn whole(size: Size) -> Self {
        assert!(size.area() > 0, "an image of {size} has no pixels");
        Self { x: Axis::whole(size.width), y: Axis::whole(size.height), resampling: None, transposed: false }
    }

    /// The size of the result.
    pub fn size(&self) -> Size {
        Size::new(self.x.out, self.y.out)
    }

    /// Keeps a rectangle, which must lie within [`size`](Self::size).
    pub fn crop(&mut self, rect: Rect) {
        assert!(rect.size.area() > 0 && Rect::whole(self.size()).covers(rect), "{rect:?} is not in {}", self.size());
        self.x.crop(rect.left, rect.size.width, self.resizes());
        self.y.crop(rect.top, rect.size.height, self.resizes());
    }

    /// Stretches to a size. There is room for one resize: render it before the next.
    pub fn resize(&mut self, size: Size, resampling: Resampling) {
        assert!(!self.resizes() && size.area() > 0, "a second resize, or one to {size}");
        (self.x.resized, self.x.out) = (size.width, size.width);
        (self.y.resized, self.y.out) = (size.height, size.height);
        self.resampling = Some(resampling);
    }

    /// As [`resize`](Self::resize), of the part between a left, top, right and bottom edge, which may cut through pixels.
    /// The pixels around the part count as far as the curve reaches. That is Pillow's `box`.
    pub fn resize_part(&mut self, [left, top, right, bottom]: [f64; 4], size: Size, resampling: Resampling) {
        let part = |axis: Axis, start: f64, end: f64| {
            assert!(0.0 <= start && start < end && end <= axis.len as f64, "{start} to {end} is not in {}", axis.len);
            (end - start < axis.len as f64).then_some([start, end - start])
        };
        self.resize(size, resampling);
        self.x.part = part(self.x, left, right);
        self.y.part = part(self.y, top, bottom);
    }

    /// Whether a resize is planned.
    pub fn resizes(&self) -> bool {
        self.resampling.is_some()
    }

    /// The source's pixels that are averaged into one of the result, along the axis that has fewer. It is 1 without
    /// antialiasing, where single pixels count.
    pub fn shrinkage(&self) -> f64 {
        let [x, y] =
            [self.x, self.y].map(|axis| axis.part.map_or(axis.len as f64, |[_, len]| len) / axis.resized as f64);
        if self.averages() { x.min(y) } else { 1.0 }
    }

    pub(crate) fn averages(&self) -> bool {
        self.resampling.is_some_and(|how| how.antialias && how.curve != Curve::Nearest)
    }

    /// Whether the result is just the [`reach`](Self::reach) of the source.
    pub fn only_crops(&self) -> bool {
        !(self.resizes() || self.transposed || self.x.reversed || self.y.reversed)
    }

    /// Swaps left and right.
    pub fn flip_horizontally(&mut self) {
        self.x.flip(self.resizes());
    }

    /// Swaps top and bottom.
    pub fn flip_vertically(&mut self) {
        self.y.flip(self.resizes());
    }

    /// Swaps rows and columns. It is the result that is transposed, so the cost does not follow the source's size.
    pub fn transpose(&mut self) {
        std::mem::swap(&mut self.x, &mut self.y);
        self.transposed ^= true;
    }

    /// Whether rows and columns are swapped.
    pub fn transposes(&self) -> bool {
        self.transposed
    }

    /// The same result, from a source that was transposed beforehand.
    #[must_use]
    pub fn of_transposed_source(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    /// The part of the source that the result depends on.
    pub fn reach(&self) -> Rect {
        let [x, y] = self.axes().map(|plan| plan.reach());
        if self.transposed { Rect::spanning(y, x) } else { Rect::spanning(x, y) }
    }

    pub(crate) fn axes(&self) -> [AxisPlan; 2] {
        let either_side_grows = self.x.resized > self.x.len || self.y.resized > self.y.len;
        [self.x, self.y].map(|axis| AxisPlan { axis, resampling: self.resampling, either_side_grows })
    }
}
