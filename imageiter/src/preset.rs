use std::str::FromStr;

use pixels::Size;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::transform::{Filter, Normalize, Transform};

/// The usual pipelines. It parses from `train`, `val` and `faces`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// Shuffle, random-resized-crop to 224, flip, and normalise as for ImageNet.
    Train,
    /// Shorter side to 256, centre crop of 224, and normalise as for ImageNet.
    Val,
    /// Shuffle, resize to 112x112 where needed, flip, and normalise to the range from −1 to 1, as InsightFace does.
    Faces,
}

impl Preset {
    /// Whether it goes with a shuffled order.
    pub fn shuffles(self) -> bool {
        self != Self::Val
    }

    /// Its steps, to use or to change.
    pub fn transforms(self) -> Vec<Transform> {
        let (filter, size) = (Filter::default(), Size::square(224));
        let (flip, imagenet) =
            (Transform::FlipHorizontal { probability: 0.5 }, Transform::Normalize(Normalize::imagenet()));
        match self {
            Self::Train => vec![
                Transform::RandomResizedCrop { size, area: (0.08, 1.0), ratio: (0.75, 4.0 / 3.0), filter },
                flip,
                imagenet,
            ],
            Self::Val => vec![Transform::ResizeShort { side: 256, filter }, Transform::CenterCrop { size }, imagenet],
            Self::Faces => {
                let centred = Normalize::default().mean([127.5; 4]).std([127.5; 4]);
                vec![Transform::Resize { size: Size::square(112), filter }, flip, Transform::Normalize(centred)]
            }
        }
    }
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "train" => Ok(Self::Train),
            "val" => Ok(Self::Val),
            "faces" => Ok(Self::Faces),
            _ => Err(Error::Invalid(format!("there is no preset {name:?}; there are train, val and faces"))),
        }
    }
}
