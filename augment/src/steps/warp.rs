use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Kernel;
use crate::step::Step;
use crate::warping::{Brush, about_middle, unrotate};
use crate::{checks, options};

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

impl Step for Warp {
    fn check(&self) -> Result<()> {
        checks::range("rotate", self.rotate)?;
        checks::range_within("shear_x", self.shear_x, -89.0, 89.0)?;
        checks::range_within("shear_y", self.shear_y, -89.0, 89.0)?;
        checks::range_within("translate_x", self.translate_x, -1.0, 1.0)?;
        checks::range_within("translate_y", self.translate_y, -1.0, 1.0)?;
        checks::range_within("scale", self.scale, 1e-3, 1e3)?;
        Brush { kernel: self.kernel, fill: self.fill }.check()
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let [rotate, shear_x, shear_y, right, down, scale] =
            [self.rotate, self.shear_x, self.shear_y, self.translate_x, self.translate_y, self.scale]
                .map(|(least, most)| rng.uniform(least, most));
        let slant_x = shear_x.to_radians().tan();
        let slant_y = shear_y.to_radians().tan();
        let unshear = [[1.0 + slant_x * slant_y, slant_x], [slant_y, 1.0]];
        let [[a, b], [c, d]] = unrotate(rotate);
        let linear = unshear.map(|[by_x, by_y]| [(by_x * a + by_y * c) / scale, (by_x * b + by_y * d) / scale]);
        let size = draft.size();
        let shift = [(right * size.width as f64).round_ties_even(), (down * size.height as f64).round_ties_even()];
        Brush { kernel: self.kernel, fill: self.fill }.warp(about_middle(linear, shift, draft), draft, rng)
    }
}
