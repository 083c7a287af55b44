//! From the options to a job, an order and a loader.

use std::sync::Arc;

use dataloader::{Job, Loader};

use super::Builder;
use super::sizing::usual_size;
use crate::box_labels::BoxRules;
use crate::census::Census;
use crate::error::{Error, Result, require};
use crate::images::{Form, Images};
use crate::label_writer::{LabelWriter, Shares};
use crate::labels::{Labels, require_labels};
use crate::loader::ImageLoader;
use crate::masks::Masks;
use crate::mix::{Mix, Mixer};
use crate::numbering::{ClassOptions, Numbering, check_merging, count_classes};
use crate::order::Order;
use crate::pairing::Pairs;
use crate::pipeline::{Format, Pipeline};
use crate::preset::Preset;
use crate::reducing::Hint;
use crate::rows::ImageRows;
use crate::seek::Checkpoints;
use crate::source::Source;
use crate::spec::{Shuffle, Spec};
use crate::transform::Transform;

impl Builder {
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
        require_labels(&*self.source, "classes are to be counted")?;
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
        let spec = &self.spec;
        let source = &*self.source;
        let steps = spec.steps()?;
        let has_boxes = matches!(spec.labels, Labels::Detection { .. });
        require(!has_boxes || steps.len() == 1, || {
            format!("detection labels hold the boxes of one view, but there are {} views", steps.len())
        })?;
        let moves_unseen = steps.iter().flat_map(|(_, steps)| steps).any(Transform::may_move_pixels_unseen);
        require(!moves_unseen || (self.masks.is_none() && !has_boxes), || {
            "masks and boxes cannot follow a step of your own; if it leaves each pixel where it is, say so with \
             moves_pixels=False, or with Transform::custom_in_place in Rust"
                .to_owned()
        })?;
        let offered = source.extras();
        for name in &spec.extras {
            require(offered.contains(name), || format!("extras has {name:?}, but the source offers {offered:?}"))?;
        }

        let format = Format { dtype: spec.dtype, layout: spec.layout, bgr: spec.bgr };
        let views = steps.iter().map(|(name, steps)| (name.as_deref(), &steps[..]));
        let size_of = |steps: &[Transform]| {
            self.conventions.size().map_or_else(|| usual_size(source, &spec.decoder(), steps), Ok)
        };
        let pipeline = Pipeline::new(spec.decoder(), format, views, &size_of)?;
        require(spec.mixing().is_none() || (steps.len() == 1 && self.masks.is_none() && !has_boxes), || {
            "mix takes one view, and neither masks nor detection labels".to_owned()
        })?;
        let mix = spec.mixing().map(|mix| self.over_own_classes(mix)).transpose()?;
        let labels = self.label_writer(numbering, mix)?;
        let form =
            Form { layout: spec.layout, bgr: spec.bgr, views: steps.len(), has_labels: labels.is_some(), has_boxes };
        let rows = ImageRows {
            source: Arc::clone(&self.source),
            conventions: Arc::clone(&self.conventions),
            mixer: mix.map(|mix| Mixer { mix, format, size: pipeline.outputs[0].size, channels: spec.channels }),
            pipeline,
            suffixes: steps.iter().map(|(name, _)| name.iter().map(|name| format!(".{name}")).collect()).collect(),
            form,
            labels,
            masks: self.masks.clone().map(|masks| self.paired(masks)).transpose()?,
            extras: spec.extras.clone(),
            checkpoints: Checkpoints::new(spec.checkpoint_cache),
            uses_seek_files: spec.seek_files,
            reduces: spec.reduce.unwrap_or(spec.preset.is_some_and(Preset::reduces)),
            hint: Hint::new(spec.reduce.is_none()),
        };
        Ok(Job::fields(rows).map(move |fields| Ok(Images::new(fields, form))))
    }

    /// A mix that is checked, and has the data's number of classes unless it names its own.
    fn over_own_classes(&self, mut mix: Mix) -> Result<Mix> {
        require(self.spec.labels != Labels::None, || "mixing needs classes, but labels is \"none\"".to_owned())?;
        require_labels(&*self.source, "mixing needs classes")?;
        if mix.classes == 0 {
            mix.classes = self.num_classes()?;
        }
        mix.check().map(|()| mix)
    }

    /// `None` if the batch has no labels.
    fn label_writer(&self, numbering: Numbering, mix: Option<Mix>) -> Result<Option<LabelWriter>> {
        let spec = &self.spec;
        let source = &*self.source;
        if !spec.classes.is_empty() && spec.labels != Labels::None {
            require_labels(source, "classes is given")?;
        }
        let are_classes = !spec.classes.is_empty()
            || spec.offset_labels == Some(true)
            || spec.keep_classes.is_some()
            || spec.per_class.is_some();
        let choice = spec.labels.resolve(source, are_classes)?;
        if choice == Labels::None {
            return Ok(None);
        }
        check_merging(source, spec.offset_labels)?;
        if numbering.lacks_a_name() && !matches!(choice, Labels::Detection { .. }) {
            let census = self.census()?;
            let check = |index| census.class(index).map_or(Ok(0), |class| numbering.merged(index, class));
            (0..source.len()).try_for_each(|index| check(index).map(drop)).map_err(Error::Invalid)?;
        }
        spec.keypoints.iter().try_for_each(crate::Keypoints::check)?;
        let boxes = BoxRules {
            are_in_pixels: spec.boxes_in_pixels,
            keypoints: spec.keypoints.clone(),
            has_orientation: spec.exif.is_some(),
            leave_out_margin: self.conventions.boxes_leave_out_margin(),
        };
        let shares = mix.map(|mix| Shares { classes: mix.classes, smoothing: mix.smoothing });
        LabelWriter::new(source, choice, numbering, shares, boxes).map(Some)
    }

    fn paired(&self, masks: Arc<dyn Source>) -> Result<Masks> {
        let spec = &self.spec;
        Ok(Masks {
            pairs: Pairs::new(&*self.source, &*masks, spec.masks_by)?,
            source: masks,
            ignore: spec.ignore_index,
            may_be_lossy: spec.lossy_masks,
            has_orientation: spec.exif.is_some(),
        })
    }

    /// Checks the options and starts the threads.
    pub fn build(self) -> Result<ImageLoader> {
        let spec = &self.spec;
        require(self.source.len() > 0 || self.order.is_some(), || match &spec.source[..] {
            [] => "the source holds no images".to_owned(),
            [first, ..] => format!("{} holds no images", storage::shown(first).display()),
        })?;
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
        // The first batches of an epoch touch all blocks of a mix, each with a request for every image.
        let is_in_blocks = self.order.is_none() && spec.shuffling() == Shuffle::Blocks;
        if is_in_blocks || self.source.may_change() {
            builder = builder.prefetch_across_epochs(false);
        }
        if let Some(limit) = spec.timeout {
            builder = builder.timeout(limit);
        }
        Ok(ImageLoader::new(builder.build()?, names))
    }
}
