//! From the options to a job, an order and a loader.

use std::sync::Arc;

use dataloader::{Job, Loader};

use super::Builder;
use crate::DType;
use crate::census::Census;
use crate::error::{Result, require};
use crate::images::{Form, Images};
use crate::labels::{LabelWriter, Labels, Shares};
use crate::loader::ImageLoader;
use crate::masks::Masks;
use crate::mix::Mixer;
use crate::numbering::{ClassOptions, Numbering, check_merging, count_classes};
use crate::order::Order;
use crate::pipeline::{Format, Pipeline};
use crate::preset::Preset;
use crate::reducing::Hint;
use crate::rows::ImageRows;
use crate::seek::Checkpoints;
use crate::spec::{Shuffle, Spec};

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
