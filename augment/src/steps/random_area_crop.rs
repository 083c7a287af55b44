use pixels::Size;
use sampler::Rng;

use super::enlarge::Enlarge;
use crate::checks;
use crate::cropping;
use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Filter;
use crate::step::Step;

pub(super) struct RandomAreaCrop {
    pub size: Size,
    pub area: (f64, f64),
    pub ratio: (f64, f64),
    pub filter: Filter,
}

impl Step for RandomAreaCrop {
    fn check(&self) -> Result<()> {
        checks::size(self.size)?;
        checks::positive_range("area", self.area)?;
        checks::positive_range("ratio", self.ratio)
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let whole = draft.size().area() as f64;
        let found = cropping::first_that_fits(draft, rng, |rng| {
            let area = whole * rng.uniform(self.area.0, self.area.1);
            let size = cropping::with_area(area, rng.uniform(self.ratio.0, self.ratio.1));
            if rng.chance(0.5) { Size::new(size.height, size.width) } else { size }
        });
        if let Some(rect) = found {
            draft.crop(rect)?;
            return self.filter.resize(draft, self.size, rng);
        }
        Enlarge { size: self.size, filter: self.filter }.draw(draft, rng)?;
        draft.crop(cropping::in_the_middle(draft, self.size))
    }
}
