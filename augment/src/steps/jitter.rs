use pixels::colour::Blend;
use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;
use crate::step::Step;
use crate::{checks, options};

options! {
    /// torchvision's colour jitter, with Pillow's arithmetic. Each pair is least and most. The four come in random order.
    #[derive(Copy)]
    pub struct Jitter {
        /// The factor of the distance from black.
        brightness: (f64, f64) = (1.0, 1.0),
        /// The factor of the distance from the image's mean grey.
        contrast: (f64, f64) = (1.0, 1.0),
        /// The factor of the distance from the pixel's grey.
        saturation: (f64, f64) = (1.0, 1.0),
        /// The shift in turns, from −0.5 to 0.5.
        hue: (f64, f64) = (0.0, 0.0),
    }
}

impl Step for Jitter {
    fn check(&self) -> Result<()> {
        checks::range_within("brightness", self.brightness, 0.0, 1e6)?;
        checks::range_within("contrast", self.contrast, 0.0, 1e6)?;
        checks::range_within("saturation", self.saturation, 0.0, 1e6)?;
        checks::range_within("hue", self.hue, -0.5, 0.5)
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let mut blend =
            |range: (f64, f64)| (range != (1.0, 1.0)).then(|| Blend::Truncated(rng.uniform(range.0, range.1) as f32));
        let mut ops = [
            blend(self.brightness).map(ColourOp::Brightness),
            blend(self.contrast).map(ColourOp::Contrast),
            blend(self.saturation).map(ColourOp::Saturation),
            (self.hue != (0.0, 0.0)).then(|| ColourOp::Hue(rng.uniform(self.hue.0, self.hue.1) as f32)),
        ];
        rng.shuffle(&mut ops);
        ops.into_iter().flatten().for_each(|op| draft.colour(op));
        Ok(())
    }
}
