//! All options of an image loader as one value.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use pixels::Layout;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use storage::Storage;

use crate::decode::Decoder;
use crate::error::{Error, Result};
use crate::labels::Labels;
use crate::mix::Mix;
use crate::preset::Preset;
use crate::transform::Transform;
use crate::{BadSamples, DType, Keypoints, LastBatch, MasksBy, ShardOptions};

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

/// All options of an [`ImageLoader`](crate::ImageLoader), with their defaults. The names are those of Python.
///
/// Start from the default and set fields, or read it [from JSON](Self::from_json). A [`Builder`](crate::Builder) sets
/// the same options one by one, and its methods describe them.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/im2rec/main.rec");
/// let mut spec = imageiter::Spec::from_json(r#"{"preset": "train", "labels": "class", "batch_size": 4}"#)?;
/// spec.source = vec![path.into()];
/// assert_eq!(spec.builder()?.build()?.len()?, 3);
/// # Ok::<(), imageiter::Error>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the builder's method of each name describes it")]
pub struct Spec {
    /// `.rec` files or tar shards, folders of them, globs or URLs; or one folder of images; or one `.lst`.
    #[serde(deserialize_with = "paths")]
    pub source: Vec<PathBuf>,
    /// Where the paths of a `.lst` start. The default is its own folder.
    pub root: Option<PathBuf>,
    /// See [`ShardOptions::index_folder`].
    pub index_folder: Option<PathBuf>,
    /// This and the next two are those of [`storage::Options`].
    pub cache: Option<PathBuf>,
    pub cache_size: u64,
    /// In JSON it is in seconds.
    #[serde(deserialize_with = "seconds")]
    pub patience: Option<Duration>,
    pub read_ahead: Option<u64>,
    /// Any of the same as `source`, or nothing.
    #[serde(deserialize_with = "paths")]
    pub masks: Vec<PathBuf>,
    pub masks_by: MasksBy,
    pub lossy_masks: bool,
    pub ignore_index: i64,
    pub labels: Labels,
    /// See [`ShardOptions::label_field`].
    pub label_column: Option<String>,
    pub boxes_in_pixels: Option<bool>,
    /// In JSON it is a map of its options, or the number of points.
    #[serde(deserialize_with = "keypoints")]
    pub keypoints: Option<Keypoints>,
    pub classes: Vec<String>,
    pub offset_labels: Option<bool>,
    /// In JSON it is a list of such pairs, or of classes, which are then numbered by their places.
    #[serde(deserialize_with = "kept_classes")]
    pub keep_classes: Option<Vec<(u32, u32)>>,
    pub extras: Vec<String>,

    pub preset: Option<Preset>,
    /// They take the place of the preset's steps, but for its `Normalize` if they have none.
    pub transforms: Option<Vec<Transform>>,
    /// Names and steps, in place of `transforms`. In JSON it is a map, or a list whose items are named by their places.
    #[serde(deserialize_with = "views")]
    pub views: Option<Vec<(String, Vec<Transform>)>>,
    /// `None` leaves it to the preset, if that gives the steps too.
    pub mix: Option<Mix>,

    pub dtype: DType,
    pub layout: Layout,
    pub bgr: bool,
    /// This and the next three are those of [`Decoder`].
    pub channels: usize,
    pub exif: Option<bool>,
    pub tolerant: bool,
    pub max_pixels: usize,
    /// `None` leaves it to the preset.
    pub reduce: Option<bool>,
    pub checkpoint_cache: usize,
    pub seek_files: bool,

    pub batch_size: usize,
    /// `None` leaves it to the preset, and without one keeps the source's order.
    pub shuffle: Option<Shuffle>,
    pub per_class: Option<usize>,
    pub repeats: usize,
    pub seed: u64,
    pub last_batch: LastBatch,
    pub rank: usize,
    pub ranks: usize,
    pub threads: Option<usize>,
    pub prefetch: Option<usize>,
    /// In JSON it is in seconds.
    #[serde(deserialize_with = "seconds")]
    pub timeout: Option<Duration>,
    /// In JSON it is `fail`, `replace` or `zero`, with a budget of 1,000.
    #[serde(deserialize_with = "policy")]
    pub bad_samples: BadSamples,
    /// Takes the place of the budget in `bad_samples`.
    pub budget: Option<usize>,
}

impl Default for Spec {
    fn default() -> Self {
        let Decoder { channels, exif, tolerant, max_pixels } = Decoder::default();
        Self {
            source: Vec::new(),
            root: None,
            index_folder: None,
            cache: None,
            cache_size: storage::Options::default().cache_size,
            patience: None,
            read_ahead: None,
            masks: Vec::new(),
            masks_by: MasksBy::Name,
            lossy_masks: false,
            ignore_index: 255,
            labels: Labels::Auto,
            label_column: None,
            boxes_in_pixels: None,
            keypoints: None,
            classes: Vec::new(),
            offset_labels: None,
            keep_classes: None,
            extras: Vec::new(),
            preset: None,
            transforms: None,
            views: None,
            mix: None,
            dtype: DType::F32,
            layout: Layout::Nchw,
            bgr: false,
            channels,
            exif,
            tolerant,
            max_pixels,
            reduce: None,
            checkpoint_cache: 256_000_000,
            seek_files: true,
            batch_size: 64,
            shuffle: None,
            per_class: None,
            repeats: 1,
            seed: 0,
            last_batch: LastBatch::Keep,
            rank: 0,
            ranks: 1,
            threads: None,
            prefetch: None,
            timeout: None,
            bad_samples: BadSamples::Fail,
            budget: None,
        }
    }
}

impl Spec {
    /// An error names the key, what it got and what it takes. A byte order mark is passed over.
    pub fn from_json(json: &str) -> Result<Self> {
        let mut reader = serde_json::Deserializer::from_str(json.trim_start_matches('\u{feff}'));
        let spec = serde_path_to_error::deserialize(&mut reader).map_err(|error| Error::Invalid(error.to_string()))?;
        reader.end().map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(spec)
    }

    pub(crate) fn decoder(&self) -> Decoder {
        Decoder { channels: self.channels, exif: self.exif, tolerant: self.tolerant, max_pixels: self.max_pixels }
    }

    /// What its paths are opened with.
    pub fn shard_options(&self) -> ShardOptions {
        let mut options = storage::Options::default();
        (options.cache, options.cache_size) = (self.cache.clone(), self.cache_size);
        options.patience = self.patience.unwrap_or(options.patience);
        ShardOptions {
            storage: Storage::new(options),
            index_folder: self.index_folder.clone(),
            label_field: self.label_column.clone(),
            always_scans: false,
        }
    }

    pub(crate) fn shuffling(&self) -> Shuffle {
        self.shuffle.unwrap_or(self.preset.is_some_and(Preset::shuffles).into())
    }

    pub(crate) fn mixing(&self) -> Option<Mix> {
        self.mix.or(self.preset.filter(|_| self.transforms.is_none() && self.views.is_none()).and_then(Preset::mix))
    }

    pub(crate) fn policy(&self) -> BadSamples {
        match (self.bad_samples, self.budget) {
            (BadSamples::Replace { .. }, Some(budget)) => BadSamples::Replace { budget },
            (BadSamples::Zero { .. }, Some(budget)) => BadSamples::Zero { budget },
            (policy, _) => policy,
        }
    }

    /// A batch of `uint8` has no scale.
    fn on_presets_scale(&self, steps: &[Transform]) -> Vec<Transform> {
        let mut steps = steps.to_vec();
        if let Some(preset) = self.preset.filter(|_| self.dtype != DType::U8) {
            preset.normalize_too(&mut steps);
        }
        steps
    }

    /// The steps of each view, with its name if the batch is one of views.
    pub(crate) fn steps(&self) -> Result<Vec<(Option<String>, Vec<Transform>)>> {
        let views = match (&self.transforms, &self.views) {
            (Some(_), Some(_)) => return Err(Error::Invalid("give transforms or views, and not both".to_owned())),
            (Some(steps), None) => return Ok(vec![(None, self.on_presets_scale(steps))]),
            (None, None) => {
                let views = self.preset.map_or(vec![Vec::new()], Preset::views);
                let name = |place: usize| (views.len() > 1).then(|| place.to_string());
                return Ok(views.iter().enumerate().map(|(place, steps)| (name(place), steps.clone())).collect());
            }
            (None, Some(views)) => views,
        };
        let mut names = std::collections::HashSet::new();
        match views.iter().find(|(name, _)| !names.insert(name)) {
            Some((name, _)) => Err(Error::Invalid(format!("two views are named {name:?}"))),
            None if views.is_empty() => Err(Error::Invalid("views is empty, but must have at least one".to_owned())),
            None => Ok(views.iter().map(|(name, steps)| (Some(name.clone()), self.on_presets_scale(steps))).collect()),
        }
    }
}

fn paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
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

fn kept_classes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<(u32, u32)>>, D::Error> {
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

fn keypoints<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Keypoints>, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    match value.as_u64() {
        Some(count) => Ok(Some(Keypoints::default().count(count as usize))),
        None => Option::deserialize(value).map_err(de::Error::custom),
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let duration = |seconds: f64| {
        let refusal = |_| de::Error::invalid_value(de::Unexpected::Float(seconds), &"a positive number of seconds");
        Duration::try_from_secs_f64(seconds).map_err(refusal)
    };
    Option::deserialize(deserializer)?.map(duration).transpose()
}

fn policy<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BadSamples, D::Error> {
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
fn views<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<NamedSteps>, D::Error> {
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
