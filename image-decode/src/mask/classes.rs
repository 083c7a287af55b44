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
    /// The names that a pixel may have in a list. The first is the plainest.
    fn names_of(&self, pixel: [u8; 3]) -> [Option<MaskColour>; 2] {
        let [first, second, third] = pixel;
        let level = u16::from_le_bytes([first, second]);
        let (level, rgb) = match self {
            Self::Levels => (Some(level), (second == 0).then_some([first; 3])),
            Self::Indices(palette) => (Some(level), palette.get(usize::from(level)).copied()),
            // Editors often save a grey mask as RGB.
            Self::Colours => ((first == second && first == third).then_some(first.into()), Some(pixel)),
        };
        [level.map(MaskColour::Level), rgb.map(MaskColour::Rgb)]
    }

    fn number_of(&self, pixel: [u8; 3], colours: &[MaskColour]) -> Option<u16> {
        match self.names_of(pixel) {
            [Some(MaskColour::Level(level)), _] if colours.is_empty() => Some(level),
            names => {
                let place_of = |name| colours.iter().position(|&colour| colour == name)?.try_into().ok();
                names.into_iter().flatten().find_map(place_of)
            }
        }
    }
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
                _ => unlisted(stored.names_of(pixel), place % width, place / width),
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

fn unlisted(names: [Option<MaskColour>; 2], x: usize, y: usize) -> Error {
    let names = Vec::from_iter(names.iter().flatten().map(MaskColour::to_string)).join(" and ");
    Error::Invalid(format!("the mask has {names} at column {x}, row {y}, which `mask_colors` does not list"))
}
