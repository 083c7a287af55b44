use pixels::Size;
use sampler::Rng;

use crate::checks;
use crate::cropping;
use crate::draft::Draft;
use crate::error::{Result, require};
use crate::step::Step;

pub(super) struct RandomSideCrop {
    pub sides: (usize, usize),
    pub centered: bool,
}

impl Step for RandomSideCrop {
    fn check(&self) -> Result<()> {
        let (least, most) = self.sides;
        let holds = (1..=most).contains(&least) && most <= checks::MAX_SIDE;
        checks::that(holds, "sides", self.sides, "two numbers from 1 to 2^20, the least first")
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        let (least, most) = self.sides;
        (least == most).then_some(Size::square(least))
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let (least, most) = self.sides;
        require(draft.size().holds(Size::square(most)), || {
            format!("the image of {} is smaller than the largest crop, {most}", draft.size())
        })?;
        let size = Size::square(least + rng.below(most - least + 1));
        draft.crop(if self.centered {
            cropping::in_the_middle(draft, size)
        } else {
            cropping::anywhere(draft, size, rng)
        })
    }
}
