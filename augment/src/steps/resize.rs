use pixels::Size;
use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Filter;
use crate::step::Step;

pub(super) struct Resize {
    pub size: Size,
    pub filter: Filter,
}

impl Step for Resize {
    fn check(&self) -> Result<()> {
        checks::size(self.size)
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        self.filter.resize(draft, self.size, rng)
    }
}
