//! Affine warps.

mod opencv;
mod pillow;
mod stepping;

use crate::{Curve, Planes, Scratch, Size};

/// Takes `[x, y]` to `matrix × [x, y, 1]`.
pub type Matrix = [[f64; 3]; 2];

/// Whose coordinates, curves and rounding a warp has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WarpStyle {
    /// A pixel's centre is at its column and row. The fill is blended in at the edges, and `Area` acts as `Bilinear`.
    OpenCv,
    /// A pixel's centre is half a pixel further. Edges are sharp, and curves but `Nearest` and `Cubic` act as `Bilinear`.
    Pillow,
    /// As `Pillow`, but it rounds to the nearest level, where Pillow takes the one below.
    Rounded,
    /// As Pillow takes the nearest pixels where it only scales and shifts. The matrix's shear and the curve are not read.
    PillowStepping,
}

/// An affine warp. It does not antialias.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Warp {
    /// From a point of the result to the point of the source that it shows.
    pub backward: Matrix,
    /// The size of the result.
    pub size: Size,
    /// How pixels are read between their centres.
    pub curve: Curve,
    /// Whose arithmetic it is.
    pub style: WarpStyle,
    /// Red, green, blue and alpha where the image does not reach.
    pub fill: [u8; 4],
}

impl Warp {
    /// Makes `to` the warped image.
    pub fn apply(&self, from: &Planes, to: &mut Planes, scratch: &mut Scratch) {
        to.reshape(self.size, from.channels());
        match self.style {
            WarpStyle::OpenCv => self.as_opencv(from, to),
            WarpStyle::Pillow | WarpStyle::Rounded => self.as_pillow(from, to, &mut scratch.packed),
            WarpStyle::PillowStepping => self.by_steps(from, to),
        }
    }
}
