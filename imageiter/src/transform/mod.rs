//! The steps of a pipeline, as data.

mod affine;
mod box_crop;
mod checks;
mod colour;
mod crop;
mod filter;
mod normalize;
mod options;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::boxes::KeepBox;
use crate::draft::Draft;
use crate::{BoxError, Error, Image, Result, Rng, Size};
pub use affine::{Affine, Angles};
pub use box_crop::BoxCrop;
pub use filter::{Filter, Kernel};
pub use normalize::{MeanImage, Normalize};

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
    /// Turns bytes into the numbers of the batch. Only flips may follow it.
    Normalize(Normalize),
    /// The user's own code. It is the one step that cannot be serialized.
    #[serde(skip)]
    Custom(Custom),
}

/// See [`Transform::custom`].
#[derive(Clone)]
pub struct Custom(Arc<Edit>);

type Edit = dyn Fn(&mut Image, &mut Rng) -> Result<(), BoxError> + Send + Sync;

impl Custom {
    pub(crate) fn call(&self, image: &mut Image, rng: &mut Rng) -> Result<()> {
        self.0(image, rng).map_err(Error::Transform)
    }
}

/// Where a step can run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// On bytes, before the store.
    Pixels,
    Store,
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
    pub fn custom(edit: impl Fn(&mut Image, &mut Rng) -> Result<(), BoxError> + Send + Sync + 'static) -> Self {
        Self::Custom(Custom(Arc::new(edit)))
    }

    /// The name of its variant.
    pub(crate) fn name(&self) -> String {
        format!("{self:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.check_arguments().map_err(|error| Error::Invalid(format!("{}: {error}", self.name())))
    }

    fn check_arguments(&self) -> Result<()> {
        match *self {
            Self::Resize { size, .. }
            | Self::Enlarge { size, .. }
            | Self::Crop { size, .. }
            | Self::CenterCrop { size }
            | Self::Fit { size, .. }
            | Self::RandomCrop { size } => checks::size(size),
            Self::ResizeShort { side, .. } => checks::side("side", side),
            Self::RandomResizedCrop { size, area, ratio, .. } | Self::RandomAreaCrop { size, area, ratio, .. } => {
                checks::size(size)?;
                checks::positive_range("area", area)?;
                checks::positive_range("ratio", ratio)
            }
            Self::RandomSideCrop { sides: sides @ (least, most), .. } => {
                let holds = (1..=most).contains(&least) && most <= checks::MAX_SIDE;
                checks::that(holds, "sides", sides, "two numbers from 1 to 2^20, the least first")
            }
            Self::RandomBoxCrop { ref ways, .. } => ways.iter().try_for_each(BoxCrop::check),
            Self::Pad { width, .. } => checks::margin("width", width),
            Self::RandomExpand { max_scale, .. } => {
                checks::that((1.0..=1000.0).contains(&max_scale), "max_scale", max_scale, "from 1 to 1000")
            }
            Self::Affine(ref affine) => affine.check(),
            Self::ColorJitter { brightness, contrast, saturation } => {
                checks::limits(&[("brightness", brightness), ("contrast", contrast), ("saturation", saturation)])
            }
            Self::Hsl { hue, saturation, lightness, .. } => {
                checks::limits(&[("hue", hue), ("saturation", saturation), ("lightness", lightness)])
            }
            Self::PcaNoise { std } => checks::limits(&[("std", std)]),
            Self::Sometimes { probability, ref transform } => {
                checks::share("probability", probability).and(transform.check())
            }
            Self::FlipHorizontal { probability } | Self::FlipVertical { probability } => {
                checks::share("probability", probability)
            }
            Self::Normalize(ref normalize) => normalize.check(),
            Self::CenterSquare | Self::Custom(_) => Ok(()),
        }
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
            Self::RandomBoxCrop { .. } | Self::RandomExpand { .. } => None,
            Self::Pad { width, .. } => input.map(|input| padded(input, *width)),
            Self::Affine(affine) => affine.output_size(input?),
            Self::Sometimes { transform, .. } => input.filter(|_| transform.output_size(input) == input),
            Self::ColorJitter { .. } | Self::Hsl { .. } | Self::PcaNoise { .. } => input,
            Self::ResizeShort { side, .. } => input.map(|input| crop::with_short_side(input, *side)),
            Self::Enlarge { size, .. } => input.filter(|input| input.holds(*size)),
            Self::CenterSquare => input.map(|input| Size::square(input.width.min(input.height))),
            Self::FlipHorizontal { .. } | Self::FlipVertical { .. } | Self::Normalize(_) | Self::Custom(_) => input,
        }
    }

    pub(crate) fn stage(&self) -> Stage {
        match self {
            Self::Normalize(_) => Stage::Store,
            Self::FlipHorizontal { .. } | Self::FlipVertical { .. } => Stage::Any,
            _ => Stage::Pixels,
        }
    }

    /// Turns the step into plain numbers for one image.
    pub(crate) fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let current = draft.size();
        let resize = |draft: &mut Draft, size, filter: Filter, rng: &mut Rng| {
            draft.resize(size, filter.choose(draft.size(), size, rng))
        };
        match *self {
            Self::Resize { size, filter } => resize(draft, size, filter, rng)?,
            Self::ResizeShort { side, filter } => resize(draft, crop::with_short_side(current, side), filter, rng)?,
            Self::Enlarge { size, filter } => crop::enlarge(draft, size, filter, rng)?,
            Self::Crop { left, top, size } => draft.crop(left, top, size)?,
            Self::CenterCrop { size } => crop::center(draft, size)?,
            Self::CenterSquare => crop::center(draft, Size::square(current.width.min(current.height)))?,
            Self::RandomCrop { size } => crop::random(draft, size, rng)?,
            Self::RandomResizedCrop { size, area, ratio, filter } => {
                crop::random_share(draft, area, ratio, rng)?;
                resize(draft, size, filter, rng)?;
            }
            Self::RandomAreaCrop { size, area, ratio, filter } => {
                if crop::random_area(draft, area, ratio, rng)? {
                    resize(draft, size, filter, rng)?;
                } else {
                    crop::enlarge(draft, size, filter, rng)?;
                    crop::center(draft, size)?;
                }
            }
            Self::RandomSideCrop { sides, centered } => crop::random_side(draft, sides, centered, rng)?,
            Self::RandomBoxCrop { ref ways, keep } => box_crop::draw(draft, ways, keep, rng)?,
            Self::Pad { width, fill } => crop::place(draft, width, width, padded(current, width), fill)?,
            Self::RandomExpand { max_scale, fill } => crop::expand(draft, max_scale, fill, rng)?,
            Self::Fit { size, enlarge, filter } => crop::fit(draft, size, enlarge, filter, rng)?,
            Self::Affine(ref affine) => affine.draw(draft, rng)?,
            Self::ColorJitter { brightness, contrast, saturation } => {
                colour::jitter(draft, [brightness, contrast, saturation], rng);
            }
            Self::Hsl { hue, saturation, lightness, uniform } => {
                colour::shift_hsl(draft, [hue, saturation, lightness], uniform, rng);
            }
            Self::PcaNoise { std } => colour::add_pca_noise(draft, std, rng),
            Self::FlipHorizontal { probability } => draft.flip_horizontally(probability, rng),
            Self::FlipVertical { probability } => draft.flip_vertically(probability, rng),
            Self::Normalize(ref normalize) => draft.ops.push(normalize.draw(rng)),
            Self::Sometimes { .. } | Self::Custom(_) => unreachable!("{self:?} compiles to other instructions"),
        }
        Ok(())
    }
}

fn padded(size: Size, border: usize) -> Size {
    Size::new(size.width.saturating_add(2 * border), size.height.saturating_add(2 * border))
}
