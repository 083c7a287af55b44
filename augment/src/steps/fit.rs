use pixels::Size;
use sampler::Rng;

use crate::checks;
use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Filter;
use crate::padding::plain_border;
use crate::step::Step;

pub(super) struct Fit {
    pub size: Size,
    pub enlarge: bool,
    pub filter: Filter,
}

impl Step for Fit {
    fn check(&self) -> Result<()> {
        checks::size(self.size)
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let Self { size, enlarge, filter } = *self;
        let Size { width, height } = draft.size();
        if enlarge || !size.holds(draft.size()) {
            let fitted = Size::new(
                (size.height * width / height).clamp(1, size.width),
                (size.width * height / width).clamp(1, size.height),
            );
            filter.resize(draft, fitted, rng)?;
        }
        let content = draft.size();
        draft.pad(0, 0, size, plain_border(0))?;
        draft.content = Some(content);
        Ok(())
    }
}
