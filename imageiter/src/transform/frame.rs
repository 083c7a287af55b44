//! Steps of torchvision and timm that bring an image to a size.

use pixels::{Border, Size};
use serde::{Deserialize, Serialize};

use super::filter::Filter;
use super::options::options;
use super::{checks, crop};
use crate::Rng;
use crate::draft::Draft;
use crate::error::Result;

/// What padding shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PadMode {
    /// The fill colour. Grey takes its first number, and alpha is 0.
    #[default]
    Constant,
    /// The outermost pixel, repeated.
    Edge,
    /// The image mirrored about its outermost pixel.
    Reflect,
    /// The image mirrored about its edge.
    Symmetric,
}

impl PadMode {
    fn border(self, [red, green, blue]: [u8; 3]) -> Border {
        match self {
            Self::Constant => Border::Constant([red, green, blue, 0]),
            Self::Edge => Border::Edge,
            Self::Reflect => Border::Reflect,
            Self::Symmetric => Border::Symmetric,
        }
    }
}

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

impl PadSides {
    pub(super) fn check(&self) -> Result<()> {
        let sides = [("left", self.left), ("top", self.top), ("right", self.right), ("bottom", self.bottom)];
        sides.into_iter().try_for_each(|(name, pixels)| checks::margin(name, pixels))
    }

    pub(super) fn output_size(&self, Size { width, height }: Size) -> Size {
        Size::new(width.saturating_add(self.left + self.right), height.saturating_add(self.top + self.bottom))
    }

    pub(super) fn draw(&self, draft: &mut Draft) -> Result<()> {
        let size = self.output_size(draft.size());
        if size == draft.size() { Ok(()) } else { draft.pad(self.left, self.top, size, self.mode.border(self.fill)) }
    }
}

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

impl CropOrPad {
    pub(super) fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let Self { size, random, fill, mode } = *self;
        let sides = |lacking: usize| if random { (lacking, lacking) } else { (lacking / 2, lacking.div_ceil(2)) };
        let (left, right) = sides(size.width.saturating_sub(draft.size().width));
        let (top, bottom) = sides(size.height.saturating_sub(draft.size().height));
        PadSides { left, top, right, bottom, fill, mode }.draw(draft)?;
        if random {
            return crop::random(draft, size, rng);
        }
        let half = |margin: usize| (margin as f64 / 2.0).round_ties_even() as usize;
        draft.crop(half(draft.size().width - size.width), half(draft.size().height - size.height), size)
    }
}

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

impl ResizeKeepRatio {
    pub(super) fn check(&self) -> Result<()> {
        checks::size(self.size)?;
        checks::share("longest", self.longest)?;
        checks::share("scale_probability", self.scale_probability)?;
        checks::positive_range("scale", self.scale)?;
        checks::share("ratio_probability", self.ratio_probability)?;
        checks::positive_range("ratio", self.ratio)
    }

    pub(super) fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let (width, height) = (draft.size().width as f64, draft.size().height as f64);
        let (across, down) = (width / self.size.width as f64, height / self.size.height as f64);
        let shrink = across.max(down) * self.longest + across.min(down) * (1.0 - self.longest);
        let (mut scale, mut stretch) = (1.0, 1.0);
        if rng.chance(self.scale_probability) {
            let drawn = rng.uniform(self.scale.0, self.scale.1);
            scale = if self.scale_is_area { 1.0 / drawn.sqrt() } else { drawn };
        }
        if rng.chance(self.ratio_probability) {
            stretch = rng.uniform(self.ratio.0.ln(), self.ratio.1.ln()).exp().sqrt();
        }
        let side = |len: f64, factor: f64| ((len * factor / shrink).round_ties_even() as usize).max(1);
        let size = Size::new(side(width, scale * stretch), side(height, scale / stretch));
        draft.resize(size, self.filter.choose(draft.size(), size, rng))
    }
}
