use pixels::{Curve, Resampling};
use serde::{Deserialize, Serialize};

use crate::{Rng, Size};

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
    /// In the order of MXNet's `inter_method`.
    pub(crate) const FIXED: [Self; 5] = [Self::Nearest, Self::Bilinear, Self::Cubic, Self::Area, Self::Lanczos];
}
