use image_decode::memory::{MAX_PIXELS, admit};
use ndarray::{Array3, ArrayView3};
use pixels::{Curve, Resampling, Size};
use sampler::Rng;
use serde::{Deserialize, Serialize};

use crate::checks;
use crate::draft::Draft;
use crate::error::{Result, require};

/// The curve that weighs neighbouring pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kernel {
    /// One pixel.
    Nearest,
    /// A triangle.
    Bilinear,
    /// Keys' cubic: a = −0.5 with antialiasing, and a = −0.75 without.
    Cubic,
    /// The mean over a box. MXNet's, the one without `antialias`, also weighs the pixels that are partly covered.
    Area,
    /// Lanczos: three lobes with antialiasing, and four without.
    Lanczos,
    /// Cubic if both sides grow, area if both shrink, and otherwise bilinear.
    Auto,
    /// One of the first five, drawn for each image and step.
    Random,
}

/// How to resample. The default is bilinear with antialiasing, as in Pillow and torchvision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// The curve.
    pub kernel: Kernel,
    /// With it, the kernels are Pillow's and widen when shrinking. Without, they are those of MXNet and OpenCV.
    pub antialias: bool,
}

impl Default for Filter {
    fn default() -> Self {
        Self { kernel: Kernel::Bilinear, antialias: true }
    }
}

impl Filter {
    /// Resizes an image of any numbers, of shape (height, width, channels). Nothing is rounded or clamped.
    pub fn resize_floats(self, image: ArrayView3<'_, f64>, size: Size, rng: &mut Rng) -> Result<Array3<f64>> {
        let (height, width, channels) = image.dim();
        require(!image.is_empty(), || format!("the image of shape {:?} is empty", image.dim()))?;
        checks::size(size)?;
        admit(size, MAX_PIXELS)?;
        let from = Size::new(width, height);
        let image = image.as_standard_layout();
        let mut numbers = bytemuck::try_zeroed_vec(size.area().saturating_mul(channels))
            .map_err(|()| image_decode::Error::Memory(size))?;
        self.choose(from, size, rng).resize_floats(image.as_slice().expect("made standard"), from, &mut numbers, size);
        Ok(Array3::from_shape_vec((size.height, size.width, channels), numbers).expect("made of that size"))
    }

    pub(crate) fn resize(self, draft: &mut Draft, size: Size, rng: &mut Rng) -> Result<()> {
        draft.resize(size, self.choose(draft.size(), size, rng))
    }

    /// Settles `Auto` and `Random`.
    pub(crate) fn choose(self, from: Size, to: Size, rng: &mut Rng) -> Resampling {
        let kernel = match self.kernel {
            Kernel::Random => Kernel::FIXED[rng.below(Kernel::FIXED.len())],
            kernel => kernel,
        };
        let curve = match kernel {
            Kernel::Auto if to.width > from.width && to.height > from.height => Curve::Cubic,
            Kernel::Auto if to.width < from.width && to.height < from.height => Curve::Area,
            Kernel::Nearest => Curve::Nearest,
            Kernel::Cubic => Curve::Cubic,
            Kernel::Area => Curve::Area,
            Kernel::Lanczos => Curve::Lanczos,
            Kernel::Bilinear | Kernel::Auto | Kernel::Random => Curve::Bilinear,
        };
        Resampling { curve, antialias: self.antialias }
    }
}

impl Kernel {
    /// Those that do not stand for another, in the order of OpenCV's numbers.
    pub const FIXED: [Self; 5] = [Self::Nearest, Self::Bilinear, Self::Cubic, Self::Area, Self::Lanczos];
}
