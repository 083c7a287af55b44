use pixels::Size;
use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::padding::PadMode;
use crate::step::Step;
use crate::{checks, options};

options! {
    /// Adds a border whose sides may differ. A mask ignores it in every mode, and no box is mirrored into it.
    #[derive(Copy)]
    pub struct PadSides {
        /// In pixels.
        left: usize = 0,
        /// In pixels.
        top: usize = 0,
        /// In pixels.
        right: usize = 0,
        /// In pixels.
        bottom: usize = 0,
        /// Red, green and blue.
        fill: [u8; 3] = [0; 3],
        /// What the border shows.
        mode: PadMode = PadMode::Constant,
    }
}

impl Step for PadSides {
    fn check(&self) -> Result<()> {
        let sides = [("left", self.left), ("top", self.top), ("right", self.right), ("bottom", self.bottom)];
        sides.into_iter().try_for_each(|(name, pixels)| checks::margin(name, pixels))
    }

    fn output_size(&self, input: Option<Size>) -> Option<Size> {
        input.map(|input| self.size_for(input))
    }

    fn draw(&self, draft: &mut Draft, _: &mut Rng) -> Result<()> {
        let size = self.size_for(draft.size());
        if size == draft.size() { Ok(()) } else { draft.pad(self.left, self.top, size, self.mode.border(self.fill)) }
    }
}

impl PadSides {
    fn size_for(&self, Size { width, height }: Size) -> Size {
        Size::new(width.saturating_add(self.left + self.right), height.saturating_add(self.top + self.bottom))
    }
}
