//! Which of an image's labels go into the batch.

use image_source::probing::{first_labels, label_kind, require_labels};
use image_source::{LabelKind, Source};
use serde::{Deserialize, Deserializer};

use crate::error::{Error, Result};

/// Which of an image's labels go into the batch.
///
/// It deserializes from `auto`, `none`, `all`, `first`, `class` and `detection`. A source without labels gives none,
/// and is refused under [`Class`](Self::Class) and [`Detection`](Self::Detection).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Labels {
    /// [`Class`](Self::Class) where each image has one label and that is known to be a class, and otherwise [`All`](Self::All).
    #[default]
    Auto,
    /// None, whatever the source has.
    None,
    /// The one label, as an `int64` for each row, which is what a cross-entropy loss takes.
    /// [`Images::class_labels`](crate::Images::class_labels) reads it. A label that is not whole is a bad sample.
    Class,
    /// All, as a row of `float32`. Every image must have as many as the first one.
    All,
    /// All, and there must be this many.
    Exactly(usize),
    /// The first of however many there are.
    First,
    /// A [`Detection`](recordio::Detection) label, whose boxes follow the transforms. [`Images::objects`](crate::Images::objects) reads it.
    ///
    /// The row is MXNet's: channels, height, width, the number of values, the values, and filler.
    Detection {
        /// The room for values. With `None`, all labels are read first to find the longest.
        width: Option<usize>,
        /// The value of the filler.
        fill: f32,
    },
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const NAMES: &[&str] = &["auto", "none", "all", "first", "class", "detection"];
        match String::deserialize(deserializer)?.as_str() {
            "auto" => Ok(Self::Auto),
            "none" => Ok(Self::None),
            "all" => Ok(Self::All),
            "first" => Ok(Self::First),
            "class" => Ok(Self::Class),
            "detection" => Ok(Self::Detection { width: None, fill: -1.0 }),
            other => Err(serde::de::Error::unknown_variant(other, NAMES)),
        }
    }
}

impl Labels {
    /// What it comes to for one source, which is never `Auto`. `are_classes` tells that other options treat them so.
    pub(crate) fn resolve(self, source: &dyn Source, are_classes: bool) -> Result<Self> {
        match self {
            Self::None => return Ok(self),
            Self::Class => return Ok(require_labels(source, "classes are asked for").map(|()| self)?),
            Self::Detection { .. } => return Ok(require_labels(source, "boxes are asked for").map(|()| self)?),
            _ => {}
        }
        let kind = label_kind(source)?;
        if matches!(kind, LabelKind::Missing(_)) {
            return Ok(Self::None);
        } else if self != Self::Auto {
            return Ok(self);
        }
        let is_one_class = || {
            let first = first_labels(source).next().transpose()?;
            Ok::<_, Error>(first.is_none_or(|label| label.as_whole().is_ok()))
        };
        Ok(if (are_classes || kind == LabelKind::Classes) && is_one_class()? { Self::Class } else { Self::All })
    }
}
