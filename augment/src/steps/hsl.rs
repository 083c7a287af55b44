use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::op::ColourOp;
use crate::step::Step;

pub(super) struct Hsl {
    pub hue: f64,
    pub saturation: f64,
    pub lightness: f64,
    pub uniform: bool,
}

impl Step for Hsl {
    fn check(&self) -> Result<()> {
        checks::limits(&[("hue", self.hue), ("saturation", self.saturation), ("lightness", self.lightness)])
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let [hue, saturation, lightness] = [self.hue, self.saturation, self.lightness].map(|limit| {
            let wide = rng.uniform(-1.0, 1.0);
            let narrow = rng.uniform(-1.0, 1.0);
            (limit * if self.uniform { wide } else { 0.8 * wide + 0.2 * narrow }) as f32
        });
        draft.colour(ColourOp::Hsl { hue, saturation, lightness });
        Ok(())
    }
}
