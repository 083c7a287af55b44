//! The shapes that batches may have, and which of them each image gets.

mod sizes;

use std::collections::BTreeSet;

use pixels::Size;
use serde::{Deserialize, Deserializer, de};

use crate::error::{Result, require};
pub(crate) use sizes::Sizing;

const MOST_SHAPES: usize = 4096;

/// The sizes among which each image gets the one that is nearest to its own aspect ratio.
///
/// In JSON it is a list of `[height, width]`, or a map of the arguments of [`with_area`](Self::with_area).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shapes(Vec<Size>);

/// Where an image is cut to its shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ShapeCrop {
    /// In the middle.
    #[default]
    Center,
    /// At a uniformly random place.
    Random,
}

impl Shapes {
    /// No two may have the same aspect ratio, since no image would get the second.
    pub fn new(sizes: impl IntoIterator<Item = Size>) -> Result<Self> {
        let sizes = Vec::from_iter(sizes);
        require((1..=MOST_SHAPES).contains(&sizes.len()), || {
            format!("there are {} shapes, but there can be 1 to {MOST_SHAPES}", sizes.len())
        })?;
        for (place, &size) in sizes.iter().enumerate() {
            let Size { width, height } = size;
            require(size.area() > 0, || format!("the shape ({height}, {width}) is empty"))?;
            require(sizes[..place].iter().all(|&earlier| !have_one_ratio(earlier, size)), || {
                format!(
                    "the shape ({height}, {width}) has the aspect ratio of an earlier one, so no image would get it"
                )
            })?;
        }
        Ok(Self(sizes))
    }

    /// For each side that is a multiple of `step`, the largest shape of at most `area` pixels whose other side is one too,
    /// both ways round. The longer side is at most `max_ratio` times the shorter.
    pub fn with_area(area: usize, step: usize, max_ratio: f64) -> Result<Self> {
        let steps = area.checked_div(step.saturating_mul(step)).unwrap_or(0);
        require(steps > 0 && max_ratio >= 1.0, || {
            format!("an area of {area} with a step of {step} and a max_ratio of {max_ratio} leaves no shape")
        })?;
        let longest = ((steps as f64 * max_ratio).sqrt() as usize).min(steps);
        require(longest <= MOST_SHAPES, || format!("a step of {step} is too small for an area of {area}"))?;
        let square = (steps.isqrt(), steps.isqrt());
        let sides = (1..=longest).map(|side| (side, steps / side)).chain([square]);
        let allowed = sides.filter(|&(one, other)| one.max(other) as f64 <= max_ratio * one.min(other) as f64);
        let both_ways = BTreeSet::from_iter(allowed.flat_map(|(one, other)| [(one, other), (other, one)]));
        let mut sizes: Vec<Size> = Vec::new();
        for size in both_ways.into_iter().rev().map(|(height, width)| Size::new(width * step, height * step)) {
            if !sizes.iter().any(|&larger| have_one_ratio(larger, size)) {
                sizes.push(size);
            }
        }
        Self::new(sizes)
    }

    /// In the order of their [groups](dataloader::Sample::group).
    pub fn sizes(&self) -> &[Size] {
        &self.0
    }

    /// The place of the shape whose aspect ratio is nearest by the logarithm. The first wins a tie.
    ///
    /// It compares quotients, which every machine rounds alike, since all ranks must choose the same.
    fn nearest(&self, image: Size) -> u16 {
        let distance = |shape: &Size| {
            let one = image.width as f64 * shape.height as f64;
            let other = image.height as f64 * shape.width as f64;
            one.max(other) / one.min(other)
        };
        let distances = self.0.iter().map(distance).zip(0..);
        distances.min_by(|one, other| one.0.total_cmp(&other.0)).map_or(0, |(_, place)| place)
    }
}

fn have_one_ratio(one: Size, other: Size) -> bool {
    one.width as u128 * other.height as u128 == other.width as u128 * one.height as u128
}

impl<'de> Deserialize<'de> for Shapes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, deny_unknown_fields, expecting = "expected a list of [height, width], or an area and a step")]
        enum Form {
            Listed(Vec<(usize, usize)>),
            Grid { area: usize, step: Option<usize>, max_ratio: Option<f64> },
        }

        let shapes = match Form::deserialize(deserializer)? {
            Form::Listed(sides) => Self::new(sides.into_iter().map(|(height, width)| Size::new(width, height))),
            Form::Grid { area, step, max_ratio } => Self::with_area(area, step.unwrap_or(64), max_ratio.unwrap_or(4.0)),
        };
        shapes.map_err(de::Error::custom)
    }
}
