//! MXNet's jitter. It rounds and draws otherwise than torchvision's, which is `Jitter`.

use pixels::colour::Blend;
use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;
use crate::step::Step;

pub(super) struct ColorJitter {
    pub brightness: f64,
    pub contrast: f64,
    pub saturation: f64,
}

impl Step for ColorJitter {
    fn check(&self) -> Result<()> {
        checks::limits(&[("brightness", self.brightness), ("contrast", self.contrast), ("saturation", self.saturation)])
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let amounts = [self.brightness, self.contrast, self.saturation];
        let ops = [ColourOp::Brightness, ColourOp::Contrast, ColourOp::Saturation];
        let mut steps = [0, 1, 2].map(|step| (ops[step], 1.0 + rng.uniform(-amounts[step], amounts[step]) as f32));
        rng.shuffle(&mut steps);
        for (op, factor) in steps.into_iter().filter(|&(_, factor)| factor != 1.0) {
            draft.colour(op(Blend::Rounded(factor)));
        }
        Ok(())
    }
}
