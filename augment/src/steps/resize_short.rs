use pixels::Size;
use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Filter;
use crate::step::Step;

pub(super) struct ResizeShort {
    pub side: usize,
    pub filter: Filter,
}

impl Step for ResizeShort {
    fn check(&self) -> Result<()> {
        checks::side("side", self.side)
    }

    fn output_size(&self, input: Option<Size>) -> Option<Size> {
        input.map(|input| self.size_for(input))
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        self.filter.resize(draft, self.size_for(draft.size()), rng)
    }
}

impl ResizeShort {
    fn size_for(&self, Size { width, height }: Size) -> Size {
        let short = width.min(height);
        Size::new(self.side.saturating_mul(width) / short, self.side.saturating_mul(height) / short)
    }
}
