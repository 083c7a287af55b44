//! The steps of a pipeline, as data.

mod affine;
mod box_crop;
mod checking;
pub(crate) mod checks;
mod colour;
mod crop;
mod degrading;
mod drawing;
mod erasing;
mod filter;
mod frame;
mod normalize;
pub(crate) mod options;
mod policy;
mod warp;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::boxes::KeepBox;
use crate::{BoxError, Error, Image, Result, Rng, Size};
pub use affine::{Affine, Angles};
pub use box_crop::BoxCrop;
pub use colour::{GaussianBlur, Jitter, Posterize, Sharpness, Solarize};
pub use degrading::{CropInPlace, LowResolution};
pub use erasing::{Erased, RandomErasing};
pub use filter::{Filter, Kernel};
pub use frame::{CropOrPad, PadMode, PadSides, ResizeKeepRatio};
pub(crate) use normalize::Scaling;
pub use normalize::{MeanImage, Normalize};
pub use policy::{AutoAugment, Operation, PolicyStep, RandAugment, TimmAugment, TrivialAugmentWide};
pub use warp::Warp;

/// One step on an image. Random ones draw from the sample's stream, in the order of the steps.
///
/// Crops, flips and one resize in a row cost a single pass, and only the pixels that they need are decoded.
/// Boxes follow every step but a user's own. A range is a pair of least and most.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Transform {
    /// Stretches to a size.
    Resize { size: Size, filter: Filter },
    /// Scales the shorter side to `side` and the longer one in proportion, rounded down.
    ResizeShort { side: usize, filter: Filter },
    /// Scales an image up in proportion if it is too small for a crop of `size`, and leaves others alone.
    Enlarge { size: Size, filter: Filter },
    /// Cuts out a fixed rectangle.
    Crop { left: usize, top: usize, size: Size },
    /// Cuts out the middle. An odd margin leaves its extra pixel at the right and the bottom.
    CenterCrop { size: Size },
    /// Cuts out the largest square in the middle.
    CenterSquare,
    /// Cuts at a uniformly random place.
    RandomCrop { size: Size },
    /// Cuts out a random share of the `area`, with a log-uniform `ratio` of width to height, and stretches it to `size`.
    /// If ten draws do not fit, it takes the largest middle part whose ratio is in range, as torchvision does.
    RandomResizedCrop { size: Size, area: (f64, f64), ratio: (f64, f64), filter: Filter },
    /// MXNet's form of the same: the `ratio` is uniform, and is inverted half of the time. If ten draws do not fit, it
    /// does `Enlarge` and `CenterCrop`.
    RandomAreaCrop { size: Size, area: (f64, f64), ratio: (f64, f64), filter: Filter },
    /// Cuts out a square with a random side, in the middle or at a random place.
    RandomSideCrop { sides: (usize, usize), centered: bool },
    /// Tries the `ways` in random order, and takes the first crop that suits a box and keeps one. It may find none.
    RandomBoxCrop { ways: Vec<BoxCrop>, keep: KeepBox },
    /// Adds a border of this `width` on all four sides. Its alpha is 0.
    Pad { width: usize, fill: u8 },
    /// Puts the image at a random place on a canvas up to `max_scale` times as wide and high. Draws below 1.05 do nothing.
    RandomExpand { max_scale: f64, fill: u8 },
    /// Scales in proportion to fit `size`, upwards only with `enlarge`, and puts the result top left on black.
    Fit { size: Size, enlarge: bool, filter: Filter },
    /// Rotates, shears, scales and stretches.
    Affine(Affine),
    /// Scales each of the three by 1 plus a uniform number within its limit, in random order.
    ColorJitter { brightness: f64, contrast: f64, saturation: f64 },
    /// Shifts the `hue` by up to so many degrees, and the other two by up to so many levels of 255. Unless `uniform`,
    /// the outer fifths of each range are less likely, as in MXNet.
    Hsl { hue: f64, saturation: f64, lightness: f64, uniform: bool },
    /// Adds one colour to the whole image, drawn along the principal components of ImageNet with this deviation.
    PcaNoise { std: f64 },
    /// Does a step to this share of the images.
    Sometimes { probability: f64, transform: Box<Transform> },
    /// Swaps left and right.
    FlipHorizontal { probability: f64 },
    /// Swaps top and bottom.
    FlipVertical { probability: f64 },
    /// Turns bytes into the numbers of the batch. Only flips and erasing may follow it.
    Normalize(Normalize),
    /// Several steps as one, as for `Sometimes` or `OneOf`.
    Compose(Vec<Transform>),
    /// One of some steps.
    OneOf(OneOf),
    /// Adds a border by side and mode.
    PadSides(PadSides),
    /// torchvision's centre or random crop, which pads where it must.
    CropOrPad(CropOrPad),
    /// timm's resize in proportion.
    ResizeKeepRatio(ResizeKeepRatio),
    /// Rotates, shears, scales and translates at the same size.
    Warp(Warp),
    /// Changes brightness, contrast, saturation and hue, each within a range.
    Jitter(Jitter),
    /// Gives all three colours the pixel's grey.
    Grayscale,
    /// Makes each level 255 less itself.
    Invert,
    /// Stretches each channel to the levels from 0 to 255.
    AutoContrast,
    /// Spreads each channel so that all levels are about equally common.
    Equalize,
    /// Inverts the brighter levels.
    Solarize(Solarize),
    /// Keeps the top bits.
    Posterize(Posterize),
    /// Sharpens or smooths.
    Sharpness(Sharpness),
    /// Blurs.
    GaussianBlur(GaussianBlur),
    /// torchvision's policy of one random operation.
    TrivialAugmentWide(TrivialAugmentWide),
    /// torchvision's policy of some operations at one magnitude.
    RandAugment(RandAugment),
    /// torchvision's learned policies.
    AutoAugment(AutoAugment),
    /// timm's policies.
    TimmAugment(TimmAugment),
    /// Overwrites a rectangle of the numbers that `Normalize` has made.
    RandomErasing(RandomErasing),
    /// Keeps a random rectangle where it is, and blackens the rest.
    CropInPlace(CropInPlace),
    /// Shrinks the image and enlarges it again.
    LowResolution(LowResolution),
    /// The user's own code. It is the one step that cannot be serialized.
    #[serde(skip)]
    Custom(Custom),
}

options::options! {
    @without_equality
    /// A choice among steps.
    pub struct OneOf {
        /// There must be at least one.
        steps: Vec<Transform> = Vec::new(),
        /// One for each step, or none for equal chances.
        weights: Vec<f64> = Vec::new(),
    }
}

impl OneOf {
    /// For each step, its chance if none before it was taken.
    pub(crate) fn chances_in_turn(&self) -> impl Iterator<Item = f64> {
        let weight = |step: usize| self.weights.get(step).copied().unwrap_or(1.0);
        (0..self.steps.len()).map(move |step| weight(step) / (step..self.steps.len()).map(weight).sum::<f64>())
    }
}

/// See [`Transform::custom`].
#[derive(Clone)]
pub struct Custom {
    edit: Arc<Edit>,
    may_move_pixels: bool,
}

type Edit = dyn Fn(&mut Image, &mut Rng) -> Result<(), BoxError> + Send + Sync;

impl Custom {
    pub(crate) fn call(&self, image: &mut Image, rng: &mut Rng) -> Result<()> {
        (self.edit)(image, rng).map_err(Error::Transform)
    }
}

/// Where a step can run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// On bytes, before the store.
    Pixels,
    Store,
    AfterStore,
    /// Before the store, or after it.
    Any,
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Custom")
    }
}

impl Transform {
    /// A step that changes or replaces the image. If it changes the size, a later step must fix the size again.
    ///
    /// Masks and boxes cannot follow it, so a loader that has any refuses it.
    pub fn custom(edit: impl Fn(&mut Image, &mut Rng) -> Result<(), BoxError> + Send + Sync + 'static) -> Self {
        Self::Custom(Custom { edit: Arc::new(edit), may_move_pixels: true })
    }

    /// As [`custom`](Self::custom), for a step that leaves each pixel where it is, so that masks and boxes still fit.
    pub fn custom_in_place(
        edit: impl Fn(&mut Image, &mut Rng) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self::Custom(Custom { edit: Arc::new(edit), may_move_pixels: false })
    }

    /// Whether it, or any step within it, passes a test.
    fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        match self {
            Self::Sometimes { transform, .. } => transform.any(test),
            Self::Compose(steps) | Self::OneOf(OneOf { steps, .. }) => steps.iter().any(|step| step.any(test)),
            single => test(single),
        }
    }

    pub(crate) fn has_stage(&self, stage: Stage) -> bool {
        self.any(&|step| step.stage() == stage)
    }

    pub(crate) fn may_move_pixels_unseen(&self) -> bool {
        self.any(&|step| matches!(step, Self::Custom(custom) if custom.may_move_pixels))
    }

    /// Itself, or the steps that it composes.
    pub(crate) fn flattened(self) -> Vec<Self> {
        match self {
            Self::Compose(steps) => steps.into_iter().flat_map(Self::flattened).collect(),
            single => vec![single],
        }
    }

    /// The name of its variant.
    pub(crate) fn name(&self) -> String {
        format!("{self:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
    }

    /// The size of the result, if that follows from what is known of the input's.
    pub(crate) fn output_size(&self, input: Option<Size>) -> Option<Size> {
        match self {
            Self::Resize { size, .. }
            | Self::Crop { size, .. }
            | Self::CenterCrop { size }
            | Self::RandomCrop { size }
            | Self::Fit { size, .. }
            | Self::RandomAreaCrop { size, .. }
            | Self::RandomResizedCrop { size, .. } => Some(*size),
            Self::RandomSideCrop { sides: (least, most), .. } => (least == most).then_some(Size::square(*least)),
            Self::RandomBoxCrop { .. } | Self::RandomExpand { .. } | Self::ResizeKeepRatio(_) => None,
            Self::Pad { width, .. } => input.map(|input| padded(input, *width)),
            Self::Affine(affine) => affine.output_size(input?),
            Self::Sometimes { transform, .. } => input.filter(|_| transform.output_size(input) == input),
            Self::Compose(steps) => steps.iter().fold(input, |size, step| step.output_size(size)),
            Self::OneOf(OneOf { steps, .. }) => {
                let first = steps.first()?.output_size(input);
                first.filter(|_| steps[1..].iter().all(|step| step.output_size(input) == first))
            }
            Self::PadSides(padding) => input.map(|input| padding.output_size(input)),
            Self::CropOrPad(crop) => Some(crop.size),
            Self::ResizeShort { side, .. } => input.map(|input| crop::with_short_side(input, *side)),
            Self::Enlarge { size, .. } => input.filter(|input| input.holds(*size)),
            Self::CenterSquare => input.map(|input| Size::square(input.width.min(input.height))),
            _ => input,
        }
    }

    pub(crate) fn stage(&self) -> Stage {
        match self {
            Self::Normalize(_) => Stage::Store,
            Self::RandomErasing(_) => Stage::AfterStore,
            Self::FlipHorizontal { .. } | Self::FlipVertical { .. } => Stage::Any,
            _ => Stage::Pixels,
        }
    }
}

fn padded(size: Size, border: usize) -> Size {
    Size::new(size.width.saturating_add(2 * border), size.height.saturating_add(2 * border))
}
