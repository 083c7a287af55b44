use serde::{Deserialize, Deserializer, de};

use crate::error::Result;

/// The order of an epoch. It deserializes from `false`, `true` and `"blocks"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shuffle {
    /// The source's own.
    No,
    /// A new permutation of all samples.
    All,
    /// See [`Builder::shuffle_blocks`](crate::Builder::shuffle_blocks).
    Blocks,
}

impl From<bool> for Shuffle {
    fn from(shuffles: bool) -> Self {
        if shuffles { Self::All } else { Self::No }
    }
}

impl<'de> Deserialize<'de> for Shuffle {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::Bool(shuffles) => Ok(shuffles.into()),
            word if word == "blocks" => Ok(Self::Blocks),
            other => Err(de::Error::custom(format!("it is {other}, but must be true, false or \"blocks\""))),
        }
    }
}
