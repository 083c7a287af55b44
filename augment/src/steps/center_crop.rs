use pixels::Size;
use sampler::Rng;

use crate::checks;
use crate::cropping;
use crate::draft::Draft;
use crate::error::Result;
use crate::step::Step;

pub(super) struct CenterCrop {
    pub size: Size,
}

impl Step for CenterCrop {
    fn check(&self) -> Result<()> {
        checks::size(self.size)
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn draw(&self, draft: &mut Draft, _: &mut Rng) -> Result<()> {
        draft.crop(cropping::in_the_middle(draft, self.size))
    }
}
