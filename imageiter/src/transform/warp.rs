//! Warps that keep the size, with Pillow's arithmetic.

use pixels::{Curve, Matrix, WarpStyle};

use super::checks;
use super::filter::Kernel;
use super::options::options;
use crate::Rng;
use crate::draft::Draft;
use crate::error::Result;

options! {
    /// Shears, rotates and scales about the middle, and then translates, as torchvision's `RandomAffine` does.
    /// The size stays. Each pair is least and most.
    #[derive(Copy)]
    pub struct Warp {
        /// In degrees, counter-clockwise.
        rotate: (f64, f64) = (0.0, 0.0),
        /// In degrees, along the rows.
        shear_x: (f64, f64) = (0.0, 0.0),
        /// In degrees, along the columns.
        shear_y: (f64, f64) = (0.0, 0.0),
        /// To the right, as a share of the width. It is rounded to whole pixels.
        translate_x: (f64, f64) = (0.0, 0.0),
        /// Down, as a share of the height.
        translate_y: (f64, f64) = (0.0, 0.0),
        /// Above 1, the content grows.
        scale: (f64, f64) = (1.0, 1.0),
        /// `Nearest`, `Bilinear` or `Cubic`; or `Random` for one of the last two.
        kernel: Kernel = Kernel::Bilinear,
        /// The colour of pixels that the image does not cover. Grey takes the first, and their alpha is 0.
        fill: [u8; 3] = [0; 3],
    }
}

impl Warp {
    pub(super) fn check(&self) -> Result<()> {
        checks::range("rotate", self.rotate)?;
        checks::range_within("shear_x", self.shear_x, -89.0, 89.0)?;
        checks::range_within("shear_y", self.shear_y, -89.0, 89.0)?;
        checks::range_within("translate_x", self.translate_x, -1.0, 1.0)?;
        checks::range_within("translate_y", self.translate_y, -1.0, 1.0)?;
        checks::range_within("scale", self.scale, 1e-3, 1e3)?;
        Brush { kernel: self.kernel, fill: self.fill }.check()
    }

    pub(super) fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let [rotate, shear_x, shear_y, right, down, scale] =
            [self.rotate, self.shear_x, self.shear_y, self.translate_x, self.translate_y, self.scale]
                .map(|(least, most)| rng.uniform(least, most));
        let (slant_x, slant_y) = (shear_x.to_radians().tan(), shear_y.to_radians().tan());
        let unshear = [[1.0 + slant_x * slant_y, slant_x], [slant_y, 1.0]];
        let [[a, b], [c, d]] = unrotate(rotate);
        let linear = unshear.map(|[by_x, by_y]| [(by_x * a + by_y * c) / scale, (by_x * b + by_y * d) / scale]);
        let size = draft.size();
        let shift = [(right * size.width as f64).round_ties_even(), (down * size.height as f64).round_ties_even()];
        Brush { kernel: self.kernel, fill: self.fill }.warp(about_middle(linear, shift, draft), draft, rng)
    }
}

/// What undoes a counter-clockwise rotation.
pub(super) fn unrotate(degrees: f64) -> [[f64; 2]; 2] {
    let (sin, cos) = degrees.to_radians().sin_cos();
    [[cos, -sin], [sin, cos]]
}

/// The way back from a warp about the middle that is followed by a shift.
pub(super) fn about_middle(linear: [[f64; 2]; 2], shift: [f64; 2], draft: &Draft) -> Matrix {
    let middle = [draft.size().width as f64 / 2.0, draft.size().height as f64 / 2.0];
    [0, 1].map(|axis| {
        let [by_x, by_y] = linear[axis];
        [by_x, by_y, middle[axis] - by_x * (middle[0] + shift[0]) - by_y * (middle[1] + shift[1])]
    })
}

/// How a warp reads and fills.
#[derive(Clone, Copy)]
pub(super) struct Brush {
    pub kernel: Kernel,
    pub fill: [u8; 3],
}

impl Brush {
    pub fn check(self) -> Result<()> {
        let holds = matches!(self.kernel, Kernel::Nearest | Kernel::Bilinear | Kernel::Cubic | Kernel::Random);
        checks::that(holds, "kernel", self.kernel, "nearest, bilinear, cubic or random")
    }

    pub fn warp(self, backward: Matrix, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let curve = match self.kernel {
            Kernel::Nearest => Curve::Nearest,
            Kernel::Cubic => Curve::Cubic,
            Kernel::Random if rng.chance(0.5) => Curve::Cubic,
            _ => Curve::Bilinear,
        };
        let ([[a, b, right], [c, d, down]], [red, green, blue]) = (backward, self.fill);
        let forward = [[d, -b], [-c, a]].map(|row| row.map(|value| value / (a * d - b * c)));
        let forward = forward.map(|[by_x, by_y]| [by_x, by_y, -by_x * right - by_y * down]);
        let warp =
            pixels::Warp { backward, size: draft.size(), curve, style: WarpStyle::Pillow, fill: [red, green, blue, 0] };
        draft.warp(warp, &forward)
    }
}
