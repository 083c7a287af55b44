use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use crate::error::{Error, Result};

/// Red, green and blue.
///
/// As text it is a level of grey, `R,G,B`, or a colour of CSS such as `white` or `#7f7f7f`. In JSON it may also be a
/// number, or a list of three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour(pub [u8; 3]);

impl FromStr for Colour {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let levels: Option<Vec<u8>> = text.split(',').map(|level| level.trim().parse().ok()).collect();
        // Three digits would pass for hexadecimal ones.
        let named = csscolorparser::parse(text).ok().filter(|_| text.parse::<f64>().is_err());
        match (levels.as_deref(), named.map(|colour| colour.to_rgba8())) {
            (Some(&[grey]), _) => Ok(Self([grey; 3])),
            (Some(&[red, green, blue]), _) | (_, Some([red, green, blue, 255])) => Ok(Self([red, green, blue])),
            _ => Err(Error::Invalid(format!(
                "{text:?} is no colour; give a level from 0 to 255, three of them, or a name such as \"white\""
            ))),
        }
    }
}

impl<'de> Deserialize<'de> for Colour {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text,
            other => other.to_string().trim_matches(['[', ']']).to_owned(),
        };
        text.parse().map_err(de::Error::custom)
    }
}
