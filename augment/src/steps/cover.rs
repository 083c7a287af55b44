use pixels::Size;
use sampler::Rng;

use crate::checks;
use crate::cropping;
use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Filter;
use crate::step::Step;

pub(super) struct Cover {
    pub size: Size,
    pub random: bool,
    pub filter: Filter,
}

impl Step for Cover {
    fn check(&self) -> Result<()> {
        checks::size(self.size)
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let Self { size, random, filter } = *self;
        let Size { width, height } = draft.size();
        let scale = f64::max(size.width as f64 / width as f64, size.height as f64 / height as f64);
        let scaled = |side: usize, least: usize| ((side as f64 * scale).round() as usize).max(least);
        filter.resize(draft, Size::new(scaled(width, size.width), scaled(height, size.height)), rng)?;
        draft.crop(if random { cropping::anywhere(draft, size, rng) } else { cropping::in_the_middle(draft, size) })
    }
}
