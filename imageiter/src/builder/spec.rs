//! All options of an image loader as one value.

use std::path::PathBuf;
use std::time::Duration;

use super::spec_macro::options;
use super::{Builder, parsing};
use augment::{Keypoints, Transform};
use dataloader::{BadSamples, DType, LastBatch};
use disk_cache::{DiskCache, Folder};
use image_decode::Decoder;
use image_decode::mask::MaskColour;
use image_source::MasksBy;
use pixels::Layout;
use serde::Deserialize;

use super::shuffle::Shuffle;
use crate::colour::Colour;
use crate::error::{Error, Result};
use crate::labels::Labels;
use crate::mix::Mix;
use crate::preset::Preset;
use crate::shapes::{ShapeCrop, Shapes};

options! {
    /// All options of an [`ImageLoader`](crate::ImageLoader), with their defaults. The names are those of Python.
    ///
    /// Start from the default and set fields, or read it [from JSON](Self::from_json). A [`Builder`] sets
    /// the same options one by one.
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
    pub struct Spec {
        /// `.rec` files, tar shards or Parquet files, folders of them, globs or URLs; or one folder of images; or one `.lst`.
        #[serde(deserialize_with = "parsing::paths")]
        source: Vec<PathBuf> = Vec::new() => by_hand,
        /// Several sets as one [`Blend`](crate::Blend), in place of `source`. Each is any of what that can be.
        #[serde(deserialize_with = "parsing::sets")]
        blend: Vec<Vec<PathBuf>> = Vec::new() => by_hand,
        /// The share of each epoch for each set of a blend. See [`Sampler::blend`](dataloader::Sampler::blend).
        weights: Vec<f64> = Vec::new() => value,
        /// Where the paths of a `.lst` or of a Parquet table start. The default is the list's folder, or the working one.
        root: Option<PathBuf> = None => path,
        /// The column of a Parquet table that holds the images, in place of `image`.
        image_column: Option<String> = None => some(String),
        /// Holds the `.tidx` and `.seek` files of shards, in place of the shards' own folders.
        index_folder: Option<PathBuf> = None => path,
        /// A folder that keeps what is fetched from a server.
        cache: Option<PathBuf> = None => path,
        /// The most bytes in that folder.
        cache_size: u64 = storage::Options::default().cache_size => value,
        /// How long a server may fail before the epoch ends. In JSON it is in seconds.
        #[serde(deserialize_with = "parsing::seconds")]
        patience: Option<Duration> = None => some(Duration),
        /// See [`dataloader::Builder::read_ahead`].
        read_ahead: Option<u64> = None => some(u64),

        /// Segmentation masks, from any of the same as `source`. See [`Builder::masks`].
        #[serde(deserialize_with = "parsing::paths")]
        masks: Vec<PathBuf> = Vec::new() => by_hand,
        /// The field of a shard or the column of a table that holds the masks, in place of `masks`.
        mask_column: Option<String> = None => some(String),
        /// The class of each colour or value in the masks. A mask with any other is a bad sample. In JSON it may also be a
        /// list of colours, whose classes are their places.
        #[serde(deserialize_with = "parsing::mask_colours")]
        mask_colors: Vec<(MaskColour, i64)> = Vec::new() => value,
        /// How masks are paired with their images.
        masks_by: MasksBy = MasksBy::Name => value,
        /// Whether to take the levels of a mask that is a JPEG, or lossy in another way. By default it is a bad sample.
        lossy_masks: bool = false => value,
        /// The value of the pixels that padding and warps add to a mask. The default is 255.
        ignore_index: i64 = 255 => value,

        /// Which labels the batch holds.
        labels: Labels = Labels::Auto => value,
        /// The field of a shard or the column of a Parquet table that holds the labels, in place of `cls` or `label`.
        label_column: Option<String> = None => some(String),
        /// Whether the stored boxes and keypoints are in pixels. The batch has fractions either way. Until it is set, they
        /// must look like fractions.
        boxes_in_pixels: Option<bool> = None => some(bool),
        /// Which values after each box are points. Until it is set, values that may be points are a bad sample whenever
        /// the steps move the image. In JSON it is a map of its options, or the number of points.
        #[serde(deserialize_with = "parsing::keypoints")]
        keypoints: Option<Keypoints> = None => some(Keypoints),
        /// Numbers the source's [classes](crate::Source::classes) by their places in this list, such as that of another
        /// loader. It is an error if an image has a class that it lacks. A source that does not name its classes keeps its
        /// numbers.
        classes: Vec<String> = Vec::new() => names,
        /// Whether to number the classes of each `.rec` file after those of the files before, which reads all labels first.
        ///
        /// A file has one more than its highest class, or all that its `.classes` names. The shards of one set, and its
        /// `_val` part, count as one file. Until it is set, files that name their classes are joined by name, and several
        /// InsightFace files are refused.
        offset_labels: Option<bool> = None => some(bool),
        /// See [`Builder::keep_classes`]. In JSON it may also be a list of classes, which are numbered by their places.
        #[serde(deserialize_with = "parsing::kept_classes")]
        keep_classes: Option<Vec<(u32, u32)>> = None => by_hand,
        /// Adds a list to the batch for each of these [extras](crate::Source::extras) of the source, such as `path`.
        /// `original_size` and `crop_corner` add tensors of (height, width) and (top, left).
        extras: Vec<String> = Vec::new() => names,

        /// Gives the steps, the shuffling, the mixing and `reduce`, except those that are set themselves.
        preset: Option<Preset> = None => some(Preset),
        /// They take the place of the preset's steps, but for its `Normalize` if they have none.
        transforms: Option<Vec<Transform>> = None => by_hand,
        /// See [`Builder::views`]. In JSON it is a map, or a list whose items are named by their places.
        #[serde(deserialize_with = "parsing::views")]
        views: Option<Vec<(String, Vec<Transform>)>> = None => by_hand,
        /// Gives each batch one of these shapes. Each image goes to the one that is nearest to its aspect ratio, and is
        /// scaled to cover it and cropped before the other steps.
        shapes: Option<Shapes> = None => some(Shapes),
        /// Where an image is cut to its shape. The default is the centre.
        crop: ShapeCrop = ShapeCrop::Center => value,
        /// The columns of a table, or the keys of a shard's `json`, that hold each image's height and width. Without them,
        /// the headers are read.
        size_columns: Option<(String, String)> = None => some((String, String)),
        /// Mixes the images of each batch, and their classes. It takes one view, and neither masks nor boxes. A preset's
        /// holds only with the preset's steps.
        mix: Option<Mix> = None => some(Mix),

        /// The type of the data, which is `float32` by default. [`Normalize`](crate::Normalize) says what each holds.
        dtype: DType = DType::F32 => value,
        /// The order of the axes, which is NCHW by default.
        layout: Layout = Layout::Nchw => value,
        /// Stores blue first and red third. The steps, `Normalize` too, still go by red, green and blue.
        bgr: bool = false => value,
        /// See [`Decoder::channels`](Decoder#method.channels).
        channels: usize = Decoder::default().channels => value,
        /// See [`Decoder::background`](Decoder#method.background).
        background: Option<Colour> = None => some(Colour),
        /// See [`Decoder::white`](Decoder#method.white).
        white: Option<u16> = None => some(u16),
        /// See [`Decoder::exif`](Decoder#method.exif).
        exif: Option<bool> = None => some(bool),
        /// See [`Decoder::tolerant`](Decoder#method.tolerant).
        tolerant: bool = false => value,
        /// See [`Decoder::max_pixels`](Decoder#method.max_pixels).
        max_pixels: usize = Decoder::default().max_pixels => value,
        /// See [`Decoder::reduce`](Decoder#method.reduce). It is off, except with the presets that [say so](Preset::reduces).
        reduce: Option<bool> = None => some(bool),
        /// The most bytes in the store of JPEG checkpoints, in place of [the default](DiskCache::open). At 0 the store is
        /// not used. It changes the speed, and never the batches.
        checkpoint_cache: Option<u64> = None => some(u64),
        /// The folder of that store, in place of [the user's](Folder::of_user).
        checkpoint_folder: Option<PathBuf> = None => path,
        /// Whether to use `.seek` files. On by default. It changes the speed, and never the batches.
        seek_files: bool = true => value,

        /// The rows of one rank's batch. The default is 64.
        batch_size: usize = 64 => value,
        /// `None` leaves it to the preset, and without one keeps the source's order.
        shuffle: Option<Shuffle> = None => by_hand,
        /// Makes batches of `batch_size / per_class` classes with so many images each, which reads all labels first.
        /// See [`Classes::batches`](dataloader::sampler::Classes::batches).
        per_class: Option<usize> = None => some(usize),
        /// Repeated augmentation: see [`Sampler::each_repeated`](dataloader::Sampler::each_repeated). The default is 1.
        repeats: usize = 1 => value,
        /// The seed of the order and the transforms. The default is 0.
        seed: u64 = 0 => value,
        /// See [`dataloader::Plan::last_batch`].
        last_batch: LastBatch = LastBatch::Keep => value,
        /// See [`dataloader::Plan::rank`].
        rank: usize = 0 => by_hand,
        /// The number of ranks.
        ranks: usize = 1 => by_hand,
        /// See [`dataloader::Builder::threads`].
        threads: Option<usize> = None => some(usize),
        /// See [`dataloader::Builder::prefetch`].
        prefetch: Option<usize> = None => some(usize),
        /// See [`dataloader::Builder::timeout`]. In JSON it is in seconds.
        #[serde(deserialize_with = "parsing::seconds")]
        timeout: Option<Duration> = None => some(Duration),
        /// See [`dataloader::Builder::bad_samples`]. In JSON it is `fail`, `replace` or `zero`, with a budget of 1,000.
        #[serde(deserialize_with = "parsing::policy")]
        bad_samples: BadSamples = BadSamples::Fail => by_hand,
        /// Takes the place of the budget in `bad_samples`.
        budget: Option<usize> = None => some(usize),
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

    /// What its images are decoded with.
    pub fn decoder(&self) -> Decoder {
        let mut decoder =
            Decoder::default().channels(self.channels).tolerant(self.tolerant).max_pixels(self.max_pixels);
        decoder.exif = self.exif;
        decoder.background = self.background.map(|colour| colour.0);
        decoder.white = self.white;
        decoder.reduce = self.reduce.or(self.preset.is_some_and(Preset::reduces).then_some(true));
        decoder
    }

    pub(crate) fn checkpoint_store(&self) -> Option<DiskCache> {
        let folder = self.checkpoint_folder.as_ref().map(Folder::at).or_else(Folder::of_user)?;
        (self.checkpoint_cache != Some(0)).then(|| DiskCache::open(folder, self.checkpoint_cache))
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
        match self.preset.filter(|_| self.dtype != DType::U8) {
            Some(preset) => Transform::normalized(steps.to_vec(), preset.normalize()),
            None => steps.to_vec(),
        }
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
