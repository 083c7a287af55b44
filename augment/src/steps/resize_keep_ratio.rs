use pixels::Size;
use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Filter;
use crate::step::Step;
use crate::{checks, options};

options! {
    /// timm's resize to about a size, in proportion or nearly so. Each pair is least and most.
    #[derive(Copy)]
    pub struct ResizeKeepRatio {
        /// The size to go by.
        size: Size = Size::square(224),
        /// At 0 the result just covers `size`, and at 1 it just fits into it.
        longest: f64 = 0.0,
        /// The share of the images that get a random `scale`.
        scale_probability: f64 = 0.0,
        /// A uniform factor for both sides.
        scale: (f64, f64) = (1.0, 1.0),
        /// Takes `scale` for the share of the area that `size` then covers.
        scale_is_area: bool = false,
        /// The share of the images that get a random `ratio`.
        ratio_probability: f64 = 0.0,
        /// A log-uniform factor of width over height.
        ratio: (f64, f64) = (1.0, 1.0),
        /// How to resample.
        filter: Filter = Filter::default(),
    }
}

impl Step for ResizeKeepRatio {
    fn check(&self) -> Result<()> {
        checks::size(self.size)?;
        checks::share("longest", self.longest)?;
        checks::share("scale_probability", self.scale_probability)?;
        checks::positive_range("scale", self.scale)?;
        checks::share("ratio_probability", self.ratio_probability)?;
        checks::positive_range("ratio", self.ratio)
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        None
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let width = draft.size().width as f64;
        let height = draft.size().height as f64;
        let across = width / self.size.width as f64;
        let down = height / self.size.height as f64;
        let shrink = across.max(down) * self.longest + across.min(down) * (1.0 - self.longest);
        let mut scale = 1.0;
        let mut stretch = 1.0;
        if rng.chance(self.scale_probability) {
            let drawn = rng.uniform(self.scale.0, self.scale.1);
            scale = if self.scale_is_area { 1.0 / drawn.sqrt() } else { drawn };
        }
        if rng.chance(self.ratio_probability) {
            stretch = rng.uniform(self.ratio.0.ln(), self.ratio.1.ln()).exp().sqrt();
        }
        let side = |len: f64, factor: f64| ((len * factor / shrink).round_ties_even() as usize).max(1);
        let size = Size::new(side(width, scale * stretch), side(height, scale / stretch));
        self.filter.resize(draft, size, rng)
    }
}
