use std::fmt;
use std::ops::Range;

/// The size of an image, in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[allow(missing_docs)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    /// Width first.
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    /// Both sides the same.
    pub const fn square(side: usize) -> Self {
        Self::new(side, side)
    }

    /// The number of pixels, or `usize::MAX` if there are more.
    pub fn area(self) -> usize {
        self.width.saturating_mul(self.height)
    }

    /// Whether the other fits inside.
    pub fn holds(self, other: Self) -> bool {
        other.width <= self.width && other.height <= self.height
    }

    pub(crate) fn transposed(self) -> Self {
        Self::new(self.height, self.width)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Rect {
    pub left: usize,
    pub top: usize,
    pub size: Size,
}

impl Rect {
    /// All of an image.
    pub const fn whole(size: Size) -> Self {
        Self { left: 0, top: 0, size }
    }

    /// The rectangle of these columns and rows.
    pub fn spanning(columns: Range<usize>, rows: Range<usize>) -> Self {
        Self { left: columns.start, top: rows.start, size: Size::new(columns.len(), rows.len()) }
    }

    /// From the left to the right.
    pub fn columns(self) -> Range<usize> {
        self.left..self.left.saturating_add(self.size.width)
    }

    /// From the top to the bottom.
    pub fn rows(self) -> Range<usize> {
        self.top..self.top.saturating_add(self.size.height)
    }

    /// The smallest rectangle that holds both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        let join = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        Self::spanning(join(self.columns(), other.columns()), join(self.rows(), other.rows()))
    }

    /// Whether the other lies inside.
    pub fn covers(self, other: Self) -> bool {
        self.union(other) == self
    }
}
