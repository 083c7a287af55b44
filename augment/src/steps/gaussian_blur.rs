use pixels::{Blur, Size};
use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;
use crate::step::Step;
use crate::{checks, options};

options! {
    /// A Gaussian blur.
    #[derive(Copy)]
    pub struct GaussianBlur {
        /// Least and most deviation, in pixels and up to 100.
        sigma: (f64, f64) = (0.1, 2.0),
        /// With odd sides of up to 255, the blur is torchvision's and is cut to that size. Without, it is Pillow's.
        size: Option<Size> = None,
    }
}

impl Step for GaussianBlur {
    fn check(&self) -> Result<()> {
        checks::range_within("sigma", self.sigma, 0.0, 100.0)?;
        let is_odd = |size: Size| [size.width, size.height].iter().all(|&side| side % 2 == 1 && side < 256);
        checks::that(
            self.size.is_none_or(is_odd),
            "size",
            self.size.unwrap_or_default(),
            "odd and at most 255 on each side",
        )
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let sigma = rng.uniform(self.sigma.0, self.sigma.1);
        draft.colour(ColourOp::Blur(self.size.map_or(Blur::Boxes { sigma }, |size| Blur::Sampled { sigma, size })));
        Ok(())
    }
}
