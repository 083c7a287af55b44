//! What lies around a padded image.

use pixels::Border;
use serde::{Deserialize, Serialize};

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
    pub(crate) fn border(self, [red, green, blue]: [u8; 3]) -> Border {
        match self {
            Self::Constant => Border::Constant([red, green, blue, 0]),
            Self::Edge => Border::Edge,
            Self::Reflect => Border::Reflect,
            Self::Symmetric => Border::Symmetric,
        }
    }
}

/// One grey level, with an alpha of 0.
pub(crate) fn plain_border(fill: u8) -> Border {
    PadMode::Constant.border([fill; 3])
}
