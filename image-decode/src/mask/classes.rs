//! From what a mask stores to its numbers.

use pixels::Planes;
use serde::Deserialize;

use crate::error::{Error, Result};

/// What stands for a class in a mask's file. In JSON it is a number, or a list of three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged, expecting = "expected a level, or a list of red, green and blue")]
pub enum MaskColour {
    /// A level of grey, or an index into a palette.
    Level(u16),
    /// Red, green and blue, also through a palette.
    Rgb([u8; 3]),
}

impl std::fmt::Display for MaskColour {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Level(level) => write!(f, "the value {level}"),
            Self::Rgb([red, green, blue]) => write!(f, "the colour ({red}, {green}, {blue})"),
        }
    }
}

/// What the three planes hold once a file is read.
pub(super) enum Stored {
    /// The low byte, the high byte, and 0.
    Levels,
    /// The same, of indices into this palette.
    Indices(Vec<[u8; 3]>),
    /// Red, green and blue.
    Colours,
}

impl Stored {
    /// The number that a pixel stores, and the colour that it shows.
    fn level_and_colour(&self, pixel: [u8; 3]) -> (Option<u16>, Option<[u8; 3]>) {
        let [first, second, _] = pixel;
        let level = u16::from_le_bytes([first, second]);
        match self {
            Self::Levels => (Some(level), (second == 0).then_some([first; 3])),
            Self::Indices(palette) => (Some(level), palette.get(usize::from(level)).copied()),
            // Editors often save a grey mask as RGB.
            Self::Colours => (grey_of(pixel), Some(pixel)),
        }
    }

    /// The names that a pixel may have in a list. In a palette of greys, the grey goes before the index, which an
    /// optimiser may have chosen.
    fn names_of(&self, pixel: [u8; 3]) -> Vec<MaskColour> {
        let (level, colour) = self.level_and_colour(pixel);
        let is_grey = matches!(self, Self::Indices(palette) if palette.iter().all(|&entry| grey_of(entry).is_some()));
        let grey = colour.and_then(grey_of).filter(|&grey| is_grey && Some(grey) != level);
        [grey, level].into_iter().flatten().map(MaskColour::Level).chain(colour.map(MaskColour::Rgb)).collect()
    }

    fn number_of(&self, pixel: [u8; 3], colours: &[MaskColour]) -> Option<u16> {
        if colours.is_empty() {
            return self.level_and_colour(pixel).0;
        }
        let place_of = |name| colours.iter().position(|&colour| colour == name)?.try_into().ok();
        self.names_of(pixel).into_iter().find_map(place_of)
    }
}

fn grey_of([red, green, blue]: [u8; 3]) -> Option<u16> {
    (red == green && red == blue).then_some(red.into())
}

/// Gives each pixel its number, in place.
pub(super) fn number(planes: &mut Planes, stored: &Stored, colours: &[MaskColour]) -> Result<()> {
    if colours.is_empty() && !matches!(stored, Stored::Colours) {
        return Ok(());
    }
    let width = planes.size().width;
    let mut planes = planes.iter_mut();
    let [firsts, seconds, thirds] = [(); 3].map(|()| planes.next().expect("a mask has three planes"));
    // Masks are long runs of one colour.
    let mut latest = None;
    for (place, ((first, second), third)) in firsts.iter_mut().zip(seconds).zip(thirds).enumerate() {
        let pixel = [*first, *second, *third];
        let number = match latest {
            Some((known, number)) if known == pixel => number,
            _ => stored.number_of(pixel, colours).ok_or_else(|| match colours {
                [] => in_colour(),
                _ => unlisted(&stored.names_of(pixel), place % width, place / width),
            })?,
        };
        latest = Some((pixel, number));
        [*first, *second] = number.to_le_bytes();
        *third = 0;
    }
    Ok(())
}

pub(super) fn in_colour() -> Error {
    Error::Unsupported(
        "a mask in colours tells no class numbers; list the colour of each class in `mask_colors`".to_owned(),
    )
}

fn unlisted(names: &[MaskColour], x: usize, y: usize) -> Error {
    let names = Vec::from_iter(names.iter().map(MaskColour::to_string)).join(" and ");
    Error::Invalid(format!("the mask has {names} at column {x}, row {y}, which `mask_colors` does not list"))
}
