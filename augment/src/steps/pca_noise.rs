use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;
use crate::step::Step;

pub(super) struct PcaNoise {
    pub std: f64,
}

impl Step for PcaNoise {
    fn check(&self) -> Result<()> {
        checks::limits(&[("std", self.std)])
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        const EIGENVALUES: [f64; 3] = [55.46, 4.794, 1.148];
        const EIGENVECTORS: [[f64; 3]; 3] =
            [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]];
        let amounts = EIGENVALUES.map(|value| value * self.std * rng.normal());
        let shifts =
            EIGENVECTORS.map(|row| row.iter().zip(amounts).map(|(weight, amount)| weight * amount).sum::<f64>() as f32);
        draft.colour(ColourOp::Offset(shifts));
        Ok(())
    }
}
