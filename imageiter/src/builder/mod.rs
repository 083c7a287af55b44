//! The options of a loader, and the way from them to one.

mod building;
mod classes;
mod opening;
mod order;
mod parsing;
mod shuffle;
mod sizing;
mod spec;
mod spec_macro;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use augment::Transform;
use dataloader::sampler::Batches;
use dataloader::{BadSamples, Sampler};
use image_decode::Decoder;
use image_source::{ImageColumn, Source};

use crate::colour::Colour;
use crate::error::{Error, Result, require};
use crate::loader::ImageLoader;
use crate::rows::{Conventions, Usual};
use opening::{Opened, Origin, Paths};
use order::Order;
pub use shuffle::Shuffle;
pub use spec::Spec;

impl ImageLoader {
    /// Starts a loader over whatever a path names. [`Spec::source`] says what that can be.
    pub fn open(path: impl AsRef<Path>) -> Result<Builder> {
        Self::open_all([path])
    }

    /// As [`open`](Self::open), for several paths in a row.
    ///
    /// Shards, tables and URLs are opened only when they are needed, since the options that follow bear on that.
    pub fn open_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Builder> {
        let source = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        let builder = Builder::new(Origin::named(), Spec { source, ..Spec::default() });
        let Spec { source: paths, .. } = &builder.spec;
        let is_remote = paths.iter().any(|path| storage::is_remote(path));
        let options = builder.spec.source_options();
        if !is_remote && options.find_every_table(paths)?.is_none() && options.shards.find_every(paths)?.is_none() {
            builder.source()?;
        }
        Ok(builder)
    }

    /// Starts a loader over any source.
    pub fn builder(source: impl Source) -> Builder {
        Spec::default().builder_over(Arc::new(source))
    }
}

impl Spec {
    /// Opens the source. The other options are checked when the loader is built.
    pub fn builder(self) -> Result<Builder> {
        let builder = Builder::new(Origin::named(), self);
        builder.source()?;
        Ok(builder)
    }

    /// As [`builder`](Self::builder), with this source in place of the one that the paths name.
    pub fn builder_over(self, source: Arc<dyn Source>) -> Builder {
        Builder::new(Origin::given(source), self)
    }
}

/// The options of an [`ImageLoader`]. Give it a [`preset`](Self::preset) or [`transforms`](Self::transforms).
///
/// Cloning it shares the source.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    images: Origin,
    masks: Origin,
    order: Option<Order>,
    pub(crate) conventions: Arc<dyn Conventions>,
    pub(crate) spec: Spec,
}

impl Builder {
    fn new(images: Origin, spec: Spec) -> Self {
        Self { images, masks: Origin::named(), order: None, conventions: Arc::new(Usual), spec }
    }

    /// The source, which is opened now unless it has been.
    pub fn source(&self) -> Result<Arc<dyn Source>> {
        Ok(Arc::clone(&self.opened()?.source))
    }

    fn opened(&self) -> Result<Arc<Opened>> {
        self.images.open(Paths::of_images(&self.spec))
    }

    fn mask_source(&self) -> Result<Option<Arc<dyn Source>>> {
        let has_own = self.masks.is_given() || !self.spec.masks.is_empty();
        if let Some(name) = &self.spec.mask_column {
            require(!has_own, || "give masks or mask_column, and not both".to_owned())?;
            let refusal = |error| Error::Invalid(format!("mask_column is {name:?}, but {error}"));
            return Ok(Some(Arc::new(ImageColumn::of(self.source()?, name).map_err(refusal)?)));
        }
        if !has_own {
            require(self.spec.mask_colors.is_empty(), || "mask_colors goes with masks or mask_column".to_owned())?;
            return Ok(None);
        }
        Ok(Some(Arc::clone(&self.masks.open(Paths::of_masks(&self.spec))?.source)))
    }

    /// Sets the steps. They must give all images one size, unless those have one already.
    pub fn transforms(mut self, transforms: impl IntoIterator<Item = Transform>) -> Self {
        self.spec.transforms = Some(transforms.into_iter().collect());
        self.spec.views = None;
        self
    }

    /// Makes several outputs of each image, which is read and decoded once. Each has a name, steps and a random stream
    /// of its own. The streams go by the places in the list, and the first is that of plain [`transforms`](Self::transforms).
    pub fn views(mut self, views: impl IntoIterator<Item = (impl Into<String>, Vec<Transform>)>) -> Self {
        let views = views.into_iter().map(|(name, steps)| (name.into(), steps)).collect();
        self.spec.transforms = None;
        self.spec.views = Some(views);
        self
    }

    /// Adds a segmentation mask to each view. It takes the view's geometry with the nearest kernel, and none of its colour.
    ///
    /// An image's mask is the one with its name. [`masks_by`](Self::masks_by) says more.
    pub fn masks(self, masks: impl Source) -> Self {
        Self { masks: Origin::given(Arc::new(masks)), ..self }
    }

    /// As [`masks`](Self::masks), from whatever a path names.
    pub fn open_masks(mut self, path: impl Into<PathBuf>) -> Self {
        self.spec.masks = vec![path.into()];
        Self { masks: Origin::named(), ..self }
    }

    /// Sets all options of a [`Decoder`] at once. `reduce` is set only if the decoder has it.
    pub fn decoder(mut self, decoder: Decoder) -> Self {
        self.spec.exif = decoder.exif;
        self.spec.background = decoder.background.map(Colour);
        self.spec.white = decoder.white;
        self.spec.reduce = decoder.reduce.or(self.spec.reduce);
        self.channels(decoder.channels).tolerant(decoder.tolerant).max_pixels(decoder.max_pixels)
    }

    /// Takes only the images of some classes, which reads all labels first. Each pair is a class and its new number.
    ///
    /// The classes are those after [`classes`](Self::classes) and [`offset_labels`](Self::offset_labels). Indices stay
    /// the source's. With a [`sampler`](Self::sampler), an image of another class is a bad sample.
    pub fn keep_classes(mut self, pairs: impl IntoIterator<Item = (u32, u32)>) -> Self {
        self.spec.keep_classes = Some(pairs.into_iter().collect());
        self
    }

    /// Chooses between the source's order, which is the default, and a new random one in each epoch.
    pub fn shuffle(mut self, shuffle: bool) -> Self {
        self.spec.shuffle = Some(shuffle.into());
        self.order = None;
        self
    }

    /// Shuffles runs of 32 neighbours, and then the samples of each 32 runs, so that a server sees few, large requests.
    ///
    /// The runs are cut anew in each epoch, and each rank has its own. So a state holds only for this number of ranks.
    /// Where a source has [blocks](Source::blocks) of its own, as compressed Parquet has, those are the runs.
    pub fn shuffle_blocks(mut self) -> Self {
        self.spec.shuffle = Some(Shuffle::Blocks);
        self.order = None;
        self
    }

    /// Sets any other order.
    pub fn sampler(self, sampler: Sampler) -> Self {
        Self { order: Some(Order::Samples(sampler)), ..self }
    }

    /// Takes batches as they are, in place of an order and a batch size.
    pub fn batch_sampler(self, batches: Batches) -> Self {
        Self { order: Some(Order::Batches(batches)), ..self }
    }

    /// See [`dataloader::Builder::bad_samples`].
    pub fn bad_samples(mut self, policy: BadSamples) -> Self {
        self.spec.bad_samples = policy;
        self.spec.budget = None;
        self
    }

    /// See [`dataloader::Plan::rank`].
    pub fn rank(mut self, rank: usize, ranks: usize) -> Self {
        self.spec.rank = rank;
        self.spec.ranks = ranks;
        self
    }
}
