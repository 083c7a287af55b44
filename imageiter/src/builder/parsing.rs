//! The forms that some options have in JSON.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use augment::{Keypoints, Transform};
use dataloader::BadSamples;
use image_decode::mask::MaskColour;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::Result;

pub(super) fn paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a path or a list of paths")]
    enum Paths {
        One(Option<PathBuf>),
        Many(Vec<PathBuf>),
    }

    Ok(match Paths::deserialize(deserializer)? {
        Paths::One(path) => Vec::from_iter(path),
        Paths::Many(paths) => paths,
    })
}

pub(super) fn sets<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Vec<PathBuf>>, D::Error> {
    #[derive(Deserialize)]
    struct Set(#[serde(deserialize_with = "paths")] Vec<PathBuf>);

    Ok(Vec::deserialize(deserializer)?.into_iter().map(|Set(paths)| paths).collect())
}

pub(super) fn kept_classes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<(u32, u32)>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of classes, or of pairs of a class and its new number")]
    enum Kept {
        Classes(Vec<u32>),
        Pairs(Vec<(u32, u32)>),
    }

    Ok(Option::deserialize(deserializer)?.map(|kept| match kept {
        Kept::Classes(classes) => classes.into_iter().zip(0..).collect(),
        Kept::Pairs(pairs) => pairs,
    }))
}

pub(super) fn mask_colours<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(MaskColour, i64)>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of colours or values, or of pairs of one and its class")]
    enum Listed {
        Colours(Vec<MaskColour>),
        Pairs(Vec<(MaskColour, i64)>),
    }

    Ok(match Option::deserialize(deserializer)? {
        Some(Listed::Colours(colours)) => colours.into_iter().zip(0..).collect(),
        Some(Listed::Pairs(pairs)) => pairs,
        None => Vec::new(),
    })
}

pub(super) fn keypoints<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Keypoints>, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    match value.as_u64() {
        Some(count) => Ok(Some(Keypoints::default().count(count as usize))),
        None => Option::deserialize(value).map_err(de::Error::custom),
    }
}

pub(super) fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let duration = |seconds: f64| {
        let refusal = |_| de::Error::invalid_value(de::Unexpected::Float(seconds), &"a positive number of seconds");
        Duration::try_from_secs_f64(seconds).map_err(refusal)
    };
    Option::deserialize(deserializer)?.map(duration).transpose()
}

pub(super) fn policy<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BadSamples, D::Error> {
    const BUDGET: usize = 1000;
    match String::deserialize(deserializer)?.as_str() {
        "fail" => Ok(BadSamples::Fail),
        "replace" => Ok(BadSamples::Replace { budget: BUDGET }),
        "zero" => Ok(BadSamples::Zero { budget: BUDGET }),
        other => Err(de::Error::unknown_variant(other, &["fail", "replace", "zero"])),
    }
}

type NamedSteps = Vec<(String, Vec<Transform>)>;

/// A map keeps its order, on which the views' random streams depend.
pub(super) fn views<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<NamedSteps>, D::Error> {
    struct ListOrMap;

    impl<'de> Visitor<'de> for ListOrMap {
        type Value = Option<NamedSteps>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list or a map of lists of steps")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(None)
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let mut views = Vec::new();
            while let Some(steps) = list.next_element()? {
                views.push((views.len().to_string(), steps));
            }
            Ok(Some(views))
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Some)
        }
    }

    deserializer.deserialize_any(ListOrMap)
}
