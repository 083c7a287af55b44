//! The options of a loader, set one by one.

mod building;
mod sizing;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use dataloader::Sampler;
use dataloader::sampler::Batches;
use pixels::Layout;

use crate::census::ClassCounts;
use crate::decode::Decoder;
use crate::error::{Result, require};
use crate::labels::Labels;
use crate::loader::ImageLoader;
use crate::mix::Mix;
use crate::order::Order;
use crate::preset::Preset;
use crate::rows::{Conventions, Usual};
use crate::source::{self, ShardOptions, Source};
use crate::spec::{Shuffle, Spec};
use crate::transform::Transform;
use crate::{BadSamples, DType, Keypoints, LastBatch, MasksBy};

impl ImageLoader {
    /// Starts a loader over whatever a path names. [`Spec::source`] says what that can be.
    pub fn open(path: impl AsRef<Path>) -> Result<Builder> {
        Spec { source: vec![path.as_ref().to_owned()], ..Spec::default() }.builder()
    }

    /// Starts a loader over any source.
    pub fn builder(source: impl Source) -> Builder {
        Builder::new(Arc::new(source), Spec::default())
    }
}

impl Spec {
    /// Opens the source and the masks. The other options are checked when the loader is built.
    pub fn builder(self) -> Result<Builder> {
        let source = self.open_source(&|_, _| true)?;
        self.builder_over(source)
    }

    /// Opens the source alone, so that several loaders can share it. `progress` is that of [`Shards::open_all`](crate::Shards::open_all).
    pub fn open_source(&self, progress: &(dyn Fn(usize, usize) -> bool + Sync)) -> Result<Arc<dyn Source>> {
        require(!self.source.is_empty(), || "source is empty, but must name files or a folder".to_owned())?;
        source::open(&self.source, self.root.as_deref(), &self.shard_options(), progress)
    }

    /// As [`builder`](Self::builder), with this source in place of the one that the paths name.
    pub fn builder_over(self, source: Arc<dyn Source>) -> Result<Builder> {
        let open_masks = || {
            let options = ShardOptions { label_field: None, ..self.shard_options() };
            source::open(&self.masks, None, &options, &|_, _| true)
        };
        let masks = if self.masks.is_empty() { None } else { Some(open_masks()?) };
        Ok(Builder { masks, ..Builder::new(source, self) })
    }
}

/// The options of an [`ImageLoader`]. Give it a [`preset`](Self::preset) or [`transforms`](Self::transforms).
///
/// Cloning it shares the source.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    source: Arc<dyn Source>,
    masks: Option<Arc<dyn Source>>,
    order: Option<Order>,
    class_counts: ClassCounts,
    pub(crate) conventions: Arc<dyn Conventions>,
    /// Its paths are no longer opened.
    pub(crate) spec: Spec,
}

impl Builder {
    fn new(source: Arc<dyn Source>, spec: Spec) -> Self {
        Self {
            source,
            masks: None,
            order: None,
            class_counts: ClassCounts::default(),
            conventions: Arc::new(Usual),
            spec,
        }
    }

    /// The source.
    pub fn source(&self) -> &dyn Source {
        &*self.source
    }

    /// Takes the steps, the shuffling and the mixing from a preset, except those that are set before or after this.
    pub fn preset(mut self, preset: Preset) -> Self {
        self.spec.preset = Some(preset);
        self
    }

    /// Sets the steps. They must give all images one size, unless those have one already.
    pub fn transforms(mut self, transforms: impl IntoIterator<Item = Transform>) -> Self {
        (self.spec.transforms, self.spec.views) = (Some(transforms.into_iter().collect()), None);
        self
    }

    /// Makes several outputs of each image, which is read and decoded once. Each has a name, steps and a random stream
    /// of its own. The streams go by the places in the list, and the first is that of plain [`transforms`](Self::transforms).
    pub fn views(mut self, views: impl IntoIterator<Item = (impl Into<String>, Vec<Transform>)>) -> Self {
        let views = views.into_iter().map(|(name, steps)| (name.into(), steps)).collect();
        (self.spec.transforms, self.spec.views) = (None, Some(views));
        self
    }

    /// Adds a segmentation mask to each view. It takes the view's geometry with the nearest kernel, and none of its colour.
    ///
    /// An image's mask is the one with its name. [`masks_by`](Self::masks_by) says more.
    pub fn masks(self, masks: impl Source) -> Self {
        Self { masks: Some(Arc::new(masks)), ..self }
    }

    /// Sets how masks are paired with their images.
    pub fn masks_by(mut self, by: MasksBy) -> Self {
        self.spec.masks_by = by;
        self
    }

    /// Whether to take the levels of a mask that is a JPEG, or lossy in another way. By default it is a bad sample.
    pub fn lossy_masks(mut self, are_taken: bool) -> Self {
        self.spec.lossy_masks = are_taken;
        self
    }

    /// Says whether the stored boxes and keypoints are in pixels. The batch has fractions either way. Until this is
    /// called, they must look like fractions.
    pub fn boxes_in_pixels(mut self, are_in_pixels: bool) -> Self {
        self.spec.boxes_in_pixels = Some(are_in_pixels);
        self
    }

    /// Says which values after each box are points. Until this is called, values that may be points are a bad sample
    /// whenever the steps move the image.
    pub fn keypoints(mut self, keypoints: Keypoints) -> Self {
        self.spec.keypoints = Some(keypoints);
        self
    }

    /// Sets the value of the pixels that padding and warps add to a mask. The default is 255.
    pub fn ignore_index(mut self, value: i64) -> Self {
        self.spec.ignore_index = value;
        self
    }

    /// Sets channels, EXIF orientation, tolerance and the pixel limit.
    pub fn decoder(mut self, decoder: Decoder) -> Self {
        let spec = &mut self.spec;
        Decoder { channels: spec.channels, exif: spec.exif, tolerant: spec.tolerant, max_pixels: spec.max_pixels } =
            decoder;
        self
    }

    /// Whether to decode a JPEG at 1/2, 1/4 or 1/8 of its size where all views shrink it by much more, with antialiasing.
    ///
    /// On photos it changes the result by a mean of under 1 level. It is off, except with the presets that
    /// [say so](Preset::reduces).
    pub fn reduce(mut self, reduces: bool) -> Self {
        self.spec.reduce = Some(reduces);
        self
    }

    /// Sets the type of the data, which is `float32` by default. [`Normalize`](crate::Normalize) says what each holds.
    pub fn dtype(mut self, dtype: DType) -> Self {
        self.spec.dtype = dtype;
        self
    }

    /// Sets the order of the axes, which is NCHW by default.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.spec.layout = layout;
        self
    }

    /// Stores blue first and red third. The steps, `Normalize` too, still go by red, green and blue.
    pub fn bgr(mut self, bgr: bool) -> Self {
        self.spec.bgr = bgr;
        self
    }

    /// Sets which labels the batch holds.
    pub fn labels(mut self, labels: Labels) -> Self {
        self.spec.labels = labels;
        self
    }

    /// Numbers the source's [classes](Source::classes) by their places in this list, such as that of another loader.
    /// It is an error if an image has a class that it lacks. A source that does not name its classes keeps its numbers.
    pub fn classes(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.spec.classes = names.into_iter().map(Into::into).collect();
        self
    }

    /// Whether to number the classes of each `.rec` file after those of the files before, which reads all labels first.
    ///
    /// A file has one more than its highest class, or all that its `.classes` names. The shards of one set, and its `_val` part, count as one file.
    /// Without it, files that name their classes are joined by name, and several InsightFace files are refused until this is called.
    pub fn offset_labels(mut self, offsets: bool) -> Self {
        self.spec.offset_labels = Some(offsets);
        self
    }

    /// Takes only the images of some classes, which reads all labels first. Each pair is a class and its new number.
    ///
    /// The classes are those after [`classes`](Self::classes) and [`offset_labels`](Self::offset_labels). Indices stay
    /// the source's. With a [`sampler`](Self::sampler), an image of another class is a bad sample.
    pub fn keep_classes(mut self, pairs: impl IntoIterator<Item = (u32, u32)>) -> Self {
        self.spec.keep_classes = Some(pairs.into_iter().collect());
        self
    }

    /// Makes batches of `batch_size / images` classes with so many images each, which reads all labels first.
    /// See [`Classes::batches`](dataloader::sampler::Classes::batches).
    pub fn per_class(mut self, images: usize) -> Self {
        self.spec.per_class = Some(images);
        self
    }

    /// Mixes the images of each batch, and their classes. It takes one view, and neither masks nor boxes.
    pub fn mix(mut self, mix: Mix) -> Self {
        self.spec.mix = Some(mix);
        self
    }

    /// Adds a list to the batch for each of these [extras](Source::extras) of the source, such as `path` or `key`.
    pub fn extras(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.spec.extras = names.into_iter().map(Into::into).collect();
        self
    }

    /// Limits the memory for JPEG checkpoints that are learned in the first epoch. The default is 256 MB, which holds
    /// those of about 14 GB of photos. It changes the speed, and never the batches.
    pub fn checkpoint_cache(mut self, bytes: usize) -> Self {
        self.spec.checkpoint_cache = bytes;
        self
    }

    /// Whether to use [`SeekFile`](crate::SeekFile)s. On by default. It changes the speed, and never the batches.
    pub fn seek_files(mut self, used: bool) -> Self {
        self.spec.seek_files = used;
        self
    }

    /// Chooses between the source's order, which is the default, and a new random one in each epoch.
    pub fn shuffle(mut self, shuffle: bool) -> Self {
        (self.spec.shuffle, self.order) = (Some(shuffle.into()), None);
        self
    }

    /// Shuffles runs of 32 neighbours, and then the samples of each 32 runs, so that a server sees few, large requests.
    ///
    /// The runs are cut anew in each epoch, and each rank has its own. So a state holds only for this number of ranks.
    pub fn shuffle_blocks(mut self) -> Self {
        (self.spec.shuffle, self.order) = (Some(Shuffle::Blocks), None);
        self
    }

    /// See [`dataloader::Builder::read_ahead`].
    pub fn read_ahead(mut self, bytes: u64) -> Self {
        self.spec.read_ahead = Some(bytes);
        self
    }

    /// Sets any other order.
    pub fn sampler(self, sampler: Sampler) -> Self {
        Self { order: Some(Order::Samples(sampler)), ..self }
    }

    /// Repeated augmentation: see [`Sampler::each_repeated`]. The default is 1.
    pub fn repeats(mut self, times: usize) -> Self {
        self.spec.repeats = times;
        self
    }

    /// Takes batches as they are, in place of an order and a batch size.
    pub fn batch_sampler(self, batches: Batches) -> Self {
        Self { order: Some(Order::Batches(batches)), ..self }
    }

    /// Sets the rows of one rank's batch. The default is 64.
    pub fn batch_size(mut self, batch_size: usize) -> Self {
        self.spec.batch_size = batch_size;
        self
    }

    /// Sets the seed of the order and the transforms. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.spec.seed = seed;
        self
    }

    /// See [`dataloader::Plan::last_batch`].
    pub fn last_batch(mut self, last_batch: LastBatch) -> Self {
        self.spec.last_batch = last_batch;
        self
    }

    /// See [`dataloader::Plan::rank`].
    pub fn rank(mut self, rank: usize, ranks: usize) -> Self {
        (self.spec.rank, self.spec.ranks) = (rank, ranks);
        self
    }

    /// See [`dataloader::Builder::threads`].
    pub fn threads(mut self, threads: usize) -> Self {
        self.spec.threads = Some(threads);
        self
    }

    /// See [`dataloader::Builder::prefetch`].
    pub fn prefetch(mut self, batches: usize) -> Self {
        self.spec.prefetch = Some(batches);
        self
    }

    /// See [`dataloader::Builder::bad_samples`].
    pub fn bad_samples(mut self, bad_samples: BadSamples) -> Self {
        (self.spec.bad_samples, self.spec.budget) = (bad_samples, None);
        self
    }

    /// See [`dataloader::Builder::timeout`].
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.spec.timeout = Some(limit);
        self
    }
}
