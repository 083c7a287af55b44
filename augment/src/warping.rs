//! Warps that keep the size, with Pillow's arithmetic.

use pixels::{Curve, Matrix, WarpStyle};
use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Kernel;

/// What undoes a counter-clockwise rotation.
pub(crate) fn unrotate(degrees: f64) -> [[f64; 2]; 2] {
    let (sin, cos) = degrees.to_radians().sin_cos();
    [[cos, -sin], [sin, cos]]
}

/// The way back from a warp about the middle that is followed by a shift.
pub(crate) fn about_middle(linear: [[f64; 2]; 2], shift: [f64; 2], draft: &Draft) -> Matrix {
    let middle = [draft.size().width as f64 / 2.0, draft.size().height as f64 / 2.0];
    [0, 1].map(|axis| {
        let [by_x, by_y] = linear[axis];
        [by_x, by_y, middle[axis] - by_x * (middle[0] + shift[0]) - by_y * (middle[1] + shift[1])]
    })
}

/// How a warp reads and fills.
#[derive(Clone, Copy)]
pub(crate) struct Brush {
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
        let [[a, b, right], [c, d, down]] = backward;
        let [red, green, blue] = self.fill;
        let forward = [[d, -b], [-c, a]].map(|row| row.map(|value| value / (a * d - b * c)));
        let forward = forward.map(|[by_x, by_y]| [by_x, by_y, -by_x * right - by_y * down]);
        let warp =
            pixels::Warp { backward, size: draft.size(), curve, style: WarpStyle::Pillow, fill: [red, green, blue, 0] };
        draft.warp(warp, &forward)
    }
}
