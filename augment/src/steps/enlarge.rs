use pixels::Size;
use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Filter;
use crate::step::Step;

pub(super) struct Enlarge {
    pub size: Size,
    pub filter: Filter,
}

impl Step for Enlarge {
    fn check(&self) -> Result<()> {
        checks::size(self.size)
    }

    fn output_size(&self, input: Option<Size>) -> Option<Size> {
        input.filter(|input| input.holds(self.size))
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        // First the height and then the width, each in `f32`, which is what gives MXNet's sizes.
        let needed = self.size;
        let filter = self.filter.choose(draft.size(), needed, rng);
        let in_proportion =
            |other: usize, from: usize, to: usize| ((to as f32 / from as f32 * other as f32) as usize).max(other);
        let Size { width, height } = draft.size();
        if height < needed.height {
            draft.resize(Size::new(in_proportion(width, height, needed.height), needed.height), filter)?;
        }
        let Size { width, height } = draft.size();
        if width < needed.width {
            draft.resize(Size::new(needed.width, in_proportion(height, width, needed.width)), filter)?;
        }
        Ok(())
    }
}
