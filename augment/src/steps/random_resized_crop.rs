use pixels::Size;
use sampler::Rng;

use crate::checks;
use crate::cropping;
use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Filter;
use crate::step::Step;

pub(super) struct RandomResizedCrop {
    pub size: Size,
    pub area: (f64, f64),
    pub ratio: (f64, f64),
    pub filter: Filter,
}

impl Step for RandomResizedCrop {
    fn check(&self) -> Result<()> {
        checks::size(self.size)?;
        checks::positive_range("area", self.area)?;
        checks::positive_range("ratio", self.ratio)
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        draft.crop(cropping::random_share(draft, self.area, self.ratio, rng))?;
        self.filter.resize(draft, self.size, rng)
    }
}
