use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use dataloader::sampler::Batches;
use dataloader::{Job, Loader, Sampler};
use pixels::Layout;

use crate::census::{Census, ClassCounts};
use crate::decode::Decoder;
use crate::error::{Result, require};
use crate::images::{Form, Images};
use crate::labels::{LabelWriter, Labels, Shares};
use crate::loader::ImageLoader;
use crate::masks::Masks;
use crate::mix::{Mix, Mixer};
use crate::numbering::{ClassOptions, Numbering, check_merging, count_classes};
use crate::order::Order;
use crate::pipeline::{Format, Pipeline};
use crate::preset::Preset;
use crate::reducing::Hint;
use crate::rows::{Conventions, ImageRows, Usual};
use crate::seek::Checkpoints;
use crate::source::{self, Records, ShardOptions, Shards, Source};
use crate::spec::{Shuffle, Spec};
use crate::transform::Transform;
use crate::{BadSamples, DType, LastBatch};

impl ImageLoader {
    /// Starts a loader over `.rec` files or tar shards. See [`Records::open`] and [`Shards::open`] for what the path can be.
    pub fn open(path: impl AsRef<Path>) -> Result<Builder> {
        let (options, paths) = (ShardOptions::default(), [path.as_ref().to_owned()]);
        match options.find(&paths) {
            Ok(Some(shards)) => Shards::open_all(&shards, &options, &|_, _| true).map(Self::builder),
            _ => Records::open(path).map(Self::builder),
        }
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

    /// Opens the source alone, so that several loaders can share it. `progress` is that of [`Shards::open_all`].
    pub fn open_source(&self, progress: &(dyn Fn(usize, usize) -> bool + Sync)) -> Result<Arc<dyn Source>> {
        require(!self.source.is_empty(), || "source is empty, but must name files or a folder".to_owned())?;
        source::open(&self.source, self.root.as_deref(), &self.shard_options(), progress)
    }

    /// As [`builder`](Self::builder), with this source in place of the one that the paths name.
    pub fn builder_over(self, source: Arc<dyn Source>) -> Result<Builder> {
        let open_masks = || source::open(&self.masks, None, &self.shard_options(), &|_, _| true);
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
    /// Its paths are no longer looked at.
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

    /// Sets the steps, the shuffling and the mixing of a preset.
    pub fn preset(mut self, preset: Preset) -> Self {
        (self.spec.preset, self.spec.transforms, self.spec.views) = (Some(preset), None, None);
        (self.spec.shuffle, self.order) = (None, None);
        self
    }

    /// Sets the steps. They must give all images one size.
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
    /// If both sources are files, an image's mask is the one with its stem. Otherwise it is the one with its index.
    pub fn masks(self, masks: impl Source) -> Self {
        Self { masks: Some(Arc::new(masks)), ..self }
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
    /// A class that it lacks is an error. A source that does not name its classes keeps its numbers.
    pub fn classes(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.spec.classes = names.into_iter().map(Into::into).collect();
        self
    }

    /// Whether to number the classes of each `.rec` file after those of the files before, which reads all labels first.
    ///
    /// A file has one more than its highest class. The shards of one set, and its `_val` part, count as one file.
    /// Unless this is called, several InsightFace files get a warning.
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
    /// those of about 15 GB of photos. It changes the speed, and never the batches.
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

    /// See [`Plan::last_batch`].
    pub fn last_batch(mut self, last_batch: LastBatch) -> Self {
        self.spec.last_batch = last_batch;
        self
    }

    /// See [`Plan::rank`].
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

    /// The size of a classifier's output: the number of named classes, or else one more than the highest label that a
    /// batch can hold. For that, all labels are read once.
    pub fn num_classes(&self) -> Result<usize> {
        if let Some(count) = self.numbering()?.count {
            return Ok(count);
        }
        self.census()?;
        Ok(self.numbering()?.count.unwrap_or(0))
    }

    fn census(&self) -> Result<Census> {
        self.require_classes()?;
        let mut census = Census::take(&*self.source)?;
        let has_no_class = census.failures() == self.source.len();
        if let Some(failure) = census.first_failure.take_if(|_| has_no_class) {
            return Err(failure);
        }
        count_classes(&*self.source, &census, &self.class_counts);
        Ok(census)
    }

    fn require_classes(&self) -> Result<()> {
        require(!matches!(self.spec.labels, Labels::Detection { .. }), || {
            "an image with detection labels has no one class to count, keep or group by".to_owned()
        })
    }

    fn numbering(&self) -> Result<Numbering> {
        let Spec { ref classes, offset_labels, ref keep_classes, .. } = self.spec;
        let options = ClassOptions { classes, offset_labels, keep_classes: keep_classes.as_deref() };
        let offsets = offset_labels == Some(true);
        if offsets || keep_classes.is_some() {
            self.require_classes()?;
        }
        if offsets && self.source.records().is_some() && self.class_counts.get().is_none() {
            self.census()?;
        }
        Numbering::new(&*self.source, options, self.class_counts.get().map(Vec::as_slice))
    }

    /// The work alone, for a [`Loader`] with a plan or workers of your own.
    pub fn job(&self) -> Result<Job<Images>> {
        self.job_with(self.numbering()?)
    }

    fn job_with(&self, numbering: Numbering) -> Result<Job<Images>> {
        check_merging(&*self.source, self.spec.offset_labels)?;
        let (spec, source, steps) = (&self.spec, &*self.source, self.spec.steps()?);
        let has_boxes = matches!(spec.labels, Labels::Detection { .. });
        require(!has_boxes || steps.len() == 1, || {
            format!("detection labels hold the boxes of one view, but there are {} views", steps.len())
        })?;
        let offered = source.extras();
        for name in &spec.extras {
            require(offered.contains(name), || format!("extras has {name:?}, but the source offers {offered:?}"))?;
        }
        let format = Format { dtype: spec.dtype, layout: spec.layout, bgr: spec.bgr };
        let views = steps.iter().map(|(name, steps)| (name.as_deref(), &steps[..]));
        let pipeline = Pipeline::new(spec.decoder(), format, views, self.conventions.size())?;
        if spec.preset.is_some() && !matches!(spec.dtype, DType::U8 | DType::I8) && !pipeline.normalizes() {
            log::warn!(
                "the given steps replace all of the preset's, and have no `Normalize`, so the numbers are from 0 to 255"
            );
        }
        let mix = spec.mixing();
        if let Some(mix) = mix {
            mix.check()?;
            require(steps.len() == 1 && self.masks.is_none() && !has_boxes, || {
                "mix takes one view, and neither masks nor detection labels".to_owned()
            })?;
        }
        let shares = mix.map(|mix| Shares { classes: mix.classes, smoothing: mix.smoothing });
        let rows = ImageRows {
            source: Arc::clone(&self.source),
            conventions: Arc::clone(&self.conventions),
            mixer: mix.map(|mix| Mixer { mix, format, size: pipeline.outputs[0].size, channels: spec.channels }),
            pipeline,
            suffixes: steps.iter().map(|(name, _)| name.iter().map(|name| format!(".{name}")).collect()).collect(),
            labels: LabelWriter::new(source, spec.labels, numbering, shares)?,
            masks: self.masks.clone().map(|masks| Masks::pair(source, masks, spec.ignore_index)).transpose()?,
            extras: spec.extras.clone(),
            checkpoints: Checkpoints::new(spec.checkpoint_cache),
            uses_seek_files: spec.seek_files,
            reduces: spec.reduce.unwrap_or(spec.preset.is_some_and(Preset::reduces)),
            hint: Hint::new(spec.reduce.is_none()),
            has_warned_of_boxes: false.into(),
        };
        let form = Form { layout: spec.layout, bgr: spec.bgr, views: steps.len(), has_boxes };
        Ok(Job::fields(rows).map(move |fields| Ok(Images::new(fields, form))))
    }

    /// Checks the options and starts the threads.
    pub fn build(self) -> Result<ImageLoader> {
        let spec = &self.spec;
        if spec.per_class.is_some() {
            require(self.order.is_none() && matches!(spec.shuffle, None | Some(Shuffle::All)), || {
                "per_class decides the order: give no sampler, and no shuffle but true".to_owned()
            })?;
        }
        let goes_by_labels = self.order.is_none() && (spec.per_class.is_some() || spec.keep_classes.is_some());
        let census = if goes_by_labels { Some(self.census()?) } else { None };
        let numbering = self.numbering()?;
        let order = match (self.order.clone(), census) {
            (Some(order), _) => order,
            (None, Some(census)) => Order::by_labels(self.source.len(), spec, census, &numbering)?,
            (None, None) => Order::of_all(self.source.len(), spec)?,
        };
        let names = numbering.names.clone();
        let mut builder = Loader::builder(self.job_with(numbering)?, order.plan(spec)?).bad_samples(spec.policy());
        if let Some(threads) = spec.threads {
            builder = builder.threads(threads);
        }
        if let Some(batches) = spec.prefetch {
            builder = builder.prefetch(batches);
        }
        if let Some(bytes) = spec.read_ahead {
            builder = builder.read_ahead(bytes);
        }
        if self.order.is_none() && spec.shuffling() == Shuffle::Blocks {
            // The first batches of an epoch touch all blocks of a mix, each with a request for every image.
            builder = builder.prefetch_across_epochs(false);
        }
        if let Some(limit) = spec.timeout {
            builder = builder.timeout(limit);
        }
        Ok(ImageLoader::new(builder.build()?, names))
    }
}
