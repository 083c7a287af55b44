use pixels::Size;
use sampler::Rng;

use crate::cropping;
use crate::draft::Draft;
use crate::error::Result;
use crate::step::Step;

pub(super) struct CenterSquare;

impl Step for CenterSquare {
    fn output_size(&self, input: Option<Size>) -> Option<Size> {
        input.map(largest_square)
    }

    fn draw(&self, draft: &mut Draft, _: &mut Rng) -> Result<()> {
        draft.crop(cropping::in_the_middle(draft, largest_square(draft.size())))
    }
}

fn largest_square(size: Size) -> Size {
    Size::square(size.width.min(size.height))
}
