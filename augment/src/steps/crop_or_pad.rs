use pixels::{Rect, Size};
use sampler::Rng;

use super::pad_sides::PadSides;
use crate::cropping;
use crate::draft::Draft;
use crate::error::Result;
use crate::padding::PadMode;
use crate::step::Step;
use crate::{checks, options};

options! {
    /// Cuts out a rectangle as torchvision does, after padding an image that is too small.
    #[derive(Copy)]
    pub struct CropOrPad {
        /// The size of the result.
        size: Size = Size::square(224),
        /// Cuts at a random place. Otherwise it is the middle, and half of an odd margin is rounded to the even number.
        random: bool = false,
        /// Red, green and blue.
        fill: [u8; 3] = [0; 3],
        /// What the padding shows.
        mode: PadMode = PadMode::Constant,
    }
}

impl Step for CropOrPad {
    fn check(&self) -> Result<()> {
        checks::size(self.size)
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        Some(self.size)
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let Self { size, random, fill, mode } = *self;
        let sides = |lacking: usize| if random { (lacking, lacking) } else { (lacking / 2, lacking.div_ceil(2)) };
        let (left, right) = sides(size.width.saturating_sub(draft.size().width));
        let (top, bottom) = sides(size.height.saturating_sub(draft.size().height));
        PadSides { left, top, right, bottom, fill, mode }.draw(draft, rng)?;
        if random {
            return draft.crop(cropping::anywhere(draft, size, rng));
        }
        let half = |margin: usize| (margin as f64 / 2.0).round_ties_even() as usize;
        draft.crop(Rect {
            left: half(draft.size().width - size.width),
            top: half(draft.size().height - size.height),
            size,
        })
    }
}
