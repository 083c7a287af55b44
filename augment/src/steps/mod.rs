//! The steps, each in a file of its own, and the list of them all.

mod list_macro;

use std::sync::Arc;

use pixels::Size;
use serde::{Deserialize, Serialize};

use crate::boxes::KeepBox;
use crate::custom::Custom;
use crate::filter::Filter;
use crate::options;
use crate::step::Step;

list_macro::steps! {
    /// Stretches to a size.
    resize::Resize { size: Size, filter: Filter },
    /// Scales the shorter side to `side` and the longer one in proportion, rounded down.
    resize_short::ResizeShort { side: usize, filter: Filter },
    /// timm's resize in proportion.
    resize_keep_ratio::ResizeKeepRatio(ResizeKeepRatio),
    /// Scales an image up in proportion if it is too small for a crop of `size`, and leaves others alone.
    enlarge::Enlarge { size: Size, filter: Filter },
    /// Scales in proportion to fit `size`, upwards only with `enlarge`, and puts the result top left on black.
    fit::Fit { size: Size, enlarge: bool, filter: Filter },
    /// Scales in proportion until `size` is covered, and cuts that out in the middle or at a `random` place.
    cover::Cover { size: Size, random: bool, filter: Filter },
    /// Cuts out a fixed rectangle.
    crop::Crop { left: usize, top: usize, size: Size },
    /// Cuts out the middle. An odd margin leaves its extra pixel at the right and the bottom.
    center_crop::CenterCrop { size: Size },
    /// Cuts out the largest square in the middle.
    center_square::CenterSquare,
    /// torchvision's centre or random crop, which pads where it must.
    crop_or_pad::CropOrPad(CropOrPad),
    /// Cuts at a uniformly random place.
    random_crop::RandomCrop { size: Size },
    /// Cuts out a random share of the `area`, with a log-uniform `ratio` of width to height, and stretches it to `size`.
    /// If ten draws do not fit, it takes the largest middle part whose ratio is in range, as torchvision does.
    random_resized_crop::RandomResizedCrop { size: Size, area: (f64, f64), ratio: (f64, f64), filter: Filter },
    /// MXNet's form of the same: the `ratio` is uniform, and is inverted half of the time. If ten draws do not fit, it
    /// does `Enlarge` and `CenterCrop`.
    random_area_crop::RandomAreaCrop { size: Size, area: (f64, f64), ratio: (f64, f64), filter: Filter },
    /// Cuts out a square with a random side, in the middle or at a random place.
    random_side_crop::RandomSideCrop { sides: (usize, usize), centered: bool },
    /// Tries the `ways` in random order, and takes the first crop that suits a box and keeps one. It may find none.
    random_box_crop::RandomBoxCrop { ways: Vec<BoxCrop>, keep: KeepBox },
    /// Keeps a random rectangle where it is, and blackens the rest.
    crop_in_place::CropInPlace(CropInPlace),
    /// Adds a border of this `width` on all four sides. Its alpha is 0.
    pad::Pad { width: usize, fill: u8 },
    /// Adds a border by side and mode.
    pad_sides::PadSides(PadSides),
    /// Puts the image at a random place on a canvas up to `max_scale` times as wide and high. Draws below 1.05 do nothing.
    random_expand::RandomExpand { max_scale: f64, fill: u8 },
    /// Swaps left and right.
    flip_horizontal::FlipHorizontal { probability: f64 },
    /// Swaps top and bottom.
    flip_vertical::FlipVertical { probability: f64 },
    /// Rotates, shears, scales and stretches.
    affine::Affine(Affine),
    /// Rotates, shears, scales and translates at the same size.
    warp::Warp(Warp),
    /// Changes brightness, contrast, saturation and hue, each within a range.
    jitter::Jitter(Jitter),
    /// Scales each of the three by 1 plus a uniform number within its limit, in random order.
    color_jitter::ColorJitter { brightness: f64, contrast: f64, saturation: f64 },
    /// Shifts the `hue` by up to so many degrees, and the other two by up to so many levels of 255. Unless `uniform`,
    /// the outer fifths of each range are less likely, as in MXNet.
    hsl::Hsl { hue: f64, saturation: f64, lightness: f64, uniform: bool },
    /// Adds one colour to the whole image, drawn along the principal components of ImageNet with this deviation.
    pca_noise::PcaNoise { std: f64 },
    /// Gives all three colours the pixel's grey.
    grayscale::Grayscale,
    /// Makes each level 255 less itself.
    invert::Invert,
    /// Stretches each channel to the levels from 0 to 255.
    auto_contrast::AutoContrast,
    /// Spreads each channel so that all levels are about equally common.
    equalize::Equalize,
    /// Inverts the brighter levels.
    solarize::Solarize(Solarize),
    /// Keeps the top bits.
    posterize::Posterize(Posterize),
    /// Sharpens or smooths.
    sharpness::Sharpness(Sharpness),
    /// Blurs.
    gaussian_blur::GaussianBlur(GaussianBlur),
    /// Shrinks the image and enlarges it again.
    low_resolution::LowResolution(LowResolution),
    /// torchvision's policy of one random operation.
    trivial_augment_wide::TrivialAugmentWide(TrivialAugmentWide),
    /// torchvision's policy of some operations at one magnitude.
    rand_augment::RandAugment(RandAugment),
    /// torchvision's learned policies.
    auto_augment::AutoAugment(AutoAugment),
    /// timm's policies.
    timm_augment::TimmAugment(TimmAugment),
    /// Turns bytes into the numbers of the batch. Only flips and erasing may follow it.
    normalize::Normalize(Normalize),
    /// Overwrites a rectangle of the numbers that `Normalize` has made.
    random_erasing::RandomErasing(RandomErasing),
}

options! {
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
