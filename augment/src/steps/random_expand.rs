use pixels::Size;
use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::padding::plain_border;
use crate::step::Step;

pub(super) struct RandomExpand {
    pub max_scale: f64,
    pub fill: u8,
}

impl Step for RandomExpand {
    fn check(&self) -> Result<()> {
        checks::that((1.0..=1000.0).contains(&self.max_scale), "max_scale", self.max_scale, "from 1 to 1000")
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        None
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let scale = rng.uniform(1.0, self.max_scale);
        let Size { width, height } = draft.size();
        if scale < 1.05 {
            return Ok(());
        }
        let size = Size::new((width as f64 * scale) as usize, (height as f64 * scale) as usize);
        draft.pad(rng.below(size.width - width + 1), rng.below(size.height - height + 1), size, plain_border(self.fill))
    }
}
