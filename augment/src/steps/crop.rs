use pixels::{Rect, Size};
use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::step::Step;

pub(super) struct Crop {
    pub left: usize,
    pub top: usize,
    pub size: Size,
}

impl Step for Crop {
    fn check(&self) -> Result<()> {
        checks::size(self.size)
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn draw(&self, draft: &mut Draft, _: &mut Rng) -> Result<()> {
        draft.crop(Rect { left: self.left, top: self.top, size: self.size })
    }
}
