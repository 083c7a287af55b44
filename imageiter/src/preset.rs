use std::str::FromStr;

use augment::steps::{
    CropInPlace, Erased, GaussianBlur, Jitter, LowResolution, Normalize, RandAugment, RandomErasing, Solarize,
    TrivialAugmentWide,
};
use augment::{Filter, Kernel, Transform};
use pixels::Size;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::mix::Mix;

/// The usual pipelines. It parses from their names in lower case.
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
    /// `Train` with TrivialAugmentWide and erasing, and mixup or cutmix: torchvision's recipe.
    Trivial,
    /// A bicubic crop, flip, RandAugment and erasing with noise, and mixup or cutmix.
    Deit,
    /// Two views of 224 and eight of 96, each with colour jitter, grey and blur.
    Dino,
    /// `Faces` with AdaFace's three steps before the flip, each on a fifth of the images: a crop in place, a low
    /// resolution and colour jitter.
    AdaFace,
}

impl Preset {
    /// Whether it goes with a shuffled order.
    pub fn shuffles(self) -> bool {
        self != Self::Val
    }

    /// Whether it goes with [`Builder::reduce`](crate::Builder::reduce). All but `Train`, `Val` and `Faces` do.
    pub fn reduces(self) -> bool {
        !matches!(self, Self::Train | Self::Val | Self::Faces)
    }

    /// Its steps, or those of its first view, to use or to change.
    pub fn transforms(self) -> Vec<Transform> {
        let filter = Filter::default();
        let normalize = Transform::Normalize(self.normalize());
        let face = Transform::Resize { size: Size::square(112), filter };
        match self {
            Self::Train => vec![crop(224, (0.08, 1.0), Kernel::Bilinear), FLIP, normalize],
            Self::Val => {
                vec![
                    Transform::ResizeShort { side: 256, filter },
                    Transform::CenterCrop { size: Size::square(224) },
                    normalize,
                ]
            }
            Self::Faces => vec![face, FLIP, normalize],
            Self::Trivial => vec![
                crop(224, (0.08, 1.0), Kernel::Bilinear),
                FLIP,
                Transform::TrivialAugmentWide(TrivialAugmentWide::default().kernel(Kernel::Bilinear)),
                normalize,
                Transform::RandomErasing(RandomErasing::default().probability(0.1)),
            ],
            Self::Deit => vec![
                crop(224, (0.08, 1.0), Kernel::Cubic),
                FLIP,
                Transform::RandAugment(RandAugment::default().kernel(Kernel::Bilinear)),
                normalize,
                Transform::RandomErasing(RandomErasing::default().probability(0.25).value(Erased::Noise)),
            ],
            Self::Dino => dino_view(224, (0.32, 1.0), 1.0, 0.0),
            Self::AdaFace => {
                let jitter = Jitter::default().brightness((0.5, 1.5)).contrast((0.5, 1.5)).saturation((0.5, 1.5));
                vec![
                    face,
                    sometimes(0.2, Transform::CropInPlace(CropInPlace::default())),
                    sometimes(0.2, Transform::LowResolution(LowResolution::default())),
                    sometimes(0.2, Transform::Jitter(jitter)),
                    FLIP,
                    normalize,
                ]
            }
        }
    }

    /// The steps of each view. Only `Dino` has more than one.
    pub fn views(self) -> Vec<Vec<Transform>> {
        let mut views = vec![self.transforms()];
        if self == Self::Dino {
            views.push(dino_view(224, (0.32, 1.0), 0.1, 0.2));
            views.extend(vec![dino_view(96, (0.05, 0.32), 0.5, 0.0); 8]);
        }
        views
    }

    pub(crate) fn normalize(self) -> Normalize {
        match self {
            Self::Faces | Self::AdaFace => Normalize::default().mean([127.5; 4]).std([127.5; 4]),
            _ => Normalize::imagenet(),
        }
    }

    /// How it mixes a batch, if it does.
    pub fn mix(self) -> Option<Mix> {
        match self {
            Self::Trivial => Some(Mix::default().mixup(0.2).cutmix(1.0)),
            Self::Deit => Some(Mix::default().mixup(0.8).cutmix(1.0)),
            _ => None,
        }
    }
}

const FLIP: Transform = Transform::FlipHorizontal { probability: 0.5 };

fn crop(side: usize, area: (f64, f64), kernel: Kernel) -> Transform {
    let filter = Filter { kernel, antialias: true };
    Transform::RandomResizedCrop { size: Size::square(side), area, ratio: (0.75, 4.0 / 3.0), filter }
}

fn sometimes(probability: f64, step: Transform) -> Transform {
    Transform::Sometimes { probability, transform: Box::new(step) }
}

/// `blur` and `solarize` are chances.
fn dino_view(side: usize, area: (f64, f64), blur: f64, solarize: f64) -> Vec<Transform> {
    let jitter = Jitter::default().brightness((0.6, 1.4)).contrast((0.6, 1.4)).saturation((0.8, 1.2)).hue((-0.1, 0.1));
    vec![
        crop(side, area, Kernel::Cubic),
        FLIP,
        sometimes(0.8, Transform::Jitter(jitter)),
        sometimes(0.2, Transform::Grayscale),
        sometimes(blur, Transform::GaussianBlur(GaussianBlur::default().size(Some(Size::square(9))))),
        sometimes(solarize, Transform::Solarize(Solarize::default())),
        Transform::Normalize(Normalize::imagenet()),
    ]
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "train" => Ok(Self::Train),
            "val" => Ok(Self::Val),
            "faces" => Ok(Self::Faces),
            "trivial" => Ok(Self::Trivial),
            "deit" => Ok(Self::Deit),
            "dino" => Ok(Self::Dino),
            "adaface" => Ok(Self::AdaFace),
            _ => Err(Error::Invalid(format!(
                "there is no preset {name:?}; there are train, val, faces, trivial, deit, dino and adaface"
            ))),
        }
    }
}
