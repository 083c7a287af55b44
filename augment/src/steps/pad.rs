use pixels::Size;
use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::padding::plain_border;
use crate::step::Step;

pub(super) struct Pad {
    pub width: usize,
    pub fill: u8,
}

impl Step for Pad {
    fn check(&self) -> Result<()> {
        checks::margin("width", self.width)
    }

    fn output_size(&self, input: Option<Size>) -> Option<Size> {
        input.map(|input| self.size_for(input))
    }

    fn draw(&self, draft: &mut Draft, _: &mut Rng) -> Result<()> {
        draft.pad(self.width, self.width, self.size_for(draft.size()), plain_border(self.fill))
    }
}

impl Pad {
    fn size_for(&self, Size { width, height }: Size) -> Size {
        Size::new(width.saturating_add(2 * self.width), height.saturating_add(2 * self.width))
    }
}
