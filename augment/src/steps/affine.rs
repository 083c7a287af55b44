use pixels::{Size, Warp, WarpStyle};
use sampler::Rng;
use serde::{Deserialize, Serialize};

use crate::draft::Draft;
use crate::error::Result;
use crate::filter::{Filter, Kernel};
use crate::step::Step;
use crate::{checks, options};

/// Angles in degrees, counter-clockwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Angles {
    /// Uniform from the first to the second.
    Between(f64, f64),
    /// One of these.
    OneOf(Vec<f64>),
}

options! {
    /// A random rotation, shear, scale and stretch about the middle. It does not antialias.
    ///
    /// The canvas is scaled with the image, but does not grow for the others. A box becomes the one around its corners.
    pub struct Affine {
        /// The rotation.
        angles: Angles = Angles::Between(0.0, 0.0),
        /// The shear is uniform from minus this to this.
        shear: f64 = 0.0,
        /// Least and most scale.
        scale: (f64, f64) = (1.0, 1.0),
        /// Least and most stretch. Above 1, the content gets taller.
        ratio: (f64, f64) = (1.0, 1.0),
        /// Least and most length of the canvas's sides. They cut or fill, and do not scale.
        sides: (f64, f64) = (0.0, 1e10),
        /// The value of pixels that the image does not cover. Their alpha is 0.
        fill: u8 = 0,
        /// MXNet's kernels, of which `Area` acts as `Bilinear` here.
        kernel: Kernel = Kernel::Bilinear,
        /// Turns about a point half a pixel to the right of and below the middle, as MXNet does.
        off_center: bool = false,
    }
}

impl Step for Affine {
    fn check(&self) -> Result<()> {
        let has_angles = match &self.angles {
            Angles::Between(least, most) => least <= most && (most - least).is_finite(),
            Angles::OneOf(angles) => !angles.is_empty() && angles.iter().all(|angle| angle.is_finite()),
        };
        checks::that(has_angles, "angles", &self.angles, "a range with the least first, or some numbers")?;
        checks::that(self.shear.is_finite(), "shear", self.shear, "a number")?;
        checks::positive_range("scale", self.scale)?;
        checks::positive_range("ratio", self.ratio)?;
        checks::that(self.sides.0 <= self.sides.1, "sides", self.sides, "two numbers, the least first")
    }

    fn output_size(&self, input: Option<Size>) -> Option<Size> {
        input.filter(|_| self.scale.0 == self.scale.1).map(|input| whole_pixels(self.canvas(input, self.scale.0)))
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let shear = rng.uniform(-self.shear, self.shear);
        let angle = match &self.angles {
            Angles::Between(least, most) => rng.uniform(*least, *most),
            Angles::OneOf(angles) => angles[rng.below(angles.len())],
        };
        let scale = rng.uniform(self.scale.0, self.scale.1);
        let ratio = rng.uniform(self.ratio.0, self.ratio.1);
        let (sin, cos) = angle.to_radians().sin_cos();
        let across = 2.0 * scale / (1.0 + ratio);
        let down = ratio * across;
        let [[a, b], [c, d]] =
            [[across * cos - shear * down * sin, across * sin + shear * down * cos], [-down * sin, down * cos]];

        let input = draft.size();
        let sides = self.canvas(draft.size(), scale);
        let width = input.width as f64;
        let height = input.height as f64;
        let size = whole_pixels(sides);
        // This matrix is for coordinates in which the image reaches from 0 to its size.
        let shift = [(sides[0] - a * width - b * height) / 2.0, (sides[1] - c * width - d * height) / 2.0];
        let forward = [[a, b, shift[0]], [c, d, shift[1]]];

        // MXNet uses the same matrix on pixel numbers, which are half a pixel less.
        let half = if self.off_center { 0.0 } else { 0.5 };
        let backward = [[d, -b], [-c, a]].map(|row| row.map(|value| value / (a * d - b * c)));
        let backward =
            backward.map(|[by_x, by_y]| [by_x, by_y, by_x * (half - shift[0]) + by_y * (half - shift[1]) - half]);
        let curve = Filter { kernel: self.kernel, antialias: false }.choose(input, size, rng).curve;
        draft.warp(
            Warp { backward, size, curve, style: WarpStyle::OpenCv, fill: [self.fill, self.fill, self.fill, 0] },
            &forward,
        )
    }
}

impl Affine {
    fn canvas(&self, input: Size, scale: f64) -> [f64; 2] {
        [input.width, input.height].map(|side| f64::from(scale as f32 * side as f32).clamp(self.sides.0, self.sides.1))
    }
}

fn whole_pixels([width, height]: [f64; 2]) -> Size {
    Size::new((width as usize).max(1), (height as usize).max(1))
}
