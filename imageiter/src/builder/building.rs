//! From the options to a job, an order and a loader.

use std::sync::Arc;

use augment::{BoxRules, Filter, Recipe, Transform};
use dataloader::{Job, Loader};
use image_decode::{Checkpoints, ReductionHint};
use image_source::classes::{Numbering, check_merging};
use image_source::probing::require_labels;
use image_source::{MasksBy, Pairs, Source};
use pixels::Size;
use storage::Progress;

use super::Builder;
use super::order::Order;
use super::shuffle::Shuffle;
use super::sizing::usual_size;
use super::spec::Spec;
use crate::error::{Error, Result, require};
use crate::facts::Fact;
use crate::images::{Form, Images};
use crate::label_writer::{LabelWriter, Shares};
use crate::labels::Labels;
use crate::loader::ImageLoader;
use crate::masks::Masks;
use crate::mix::Mix;
use crate::mixer::Mixer;
use crate::rows::{ImageRows, Shaped};
use crate::seek_files::SeekFiles;
use crate::shapes::{ShapeCrop, Sizing};
use crate::views::{Format, Views};

impl Builder {
    /// The work alone, for a [`Loader`] with a plan or workers of your own.
    pub fn job(&self) -> Result<Job<Images>> {
        self.job_with(self.numbering()?)
    }

    fn job_with(&self, numbering: Numbering) -> Result<Job<Images>> {
        let spec = &self.spec;
        let source = self.source()?;
        let masks = self.mask_source()?;
        let has_boxes = matches!(spec.labels, Labels::Detection { .. });
        let shapes = self.views_by_shape(&*source)?;
        check_company(&shapes[0], spec, masks.is_some(), has_boxes)?;
        let (facts, extras) = Fact::among(&spec.extras, &*source);
        for name in &extras {
            source.check_extra(name).map_err(|error| Error::Invalid(format!("extras has {name:?}, but {error}")))?;
        }

        let mix = spec.mixing().map(|mix| self.over_own_classes(mix)).transpose()?;
        let labels = self.label_writer(numbering, mix)?;
        let form = Form {
            views: shapes[0].outputs.len(),
            has_labels: labels.is_some(),
            has_boxes,
            has_masks: masks.is_some(),
        };
        let shaped = |views: Views| {
            let size = views.outputs[0].size;
            Shaped { mixer: mix.map(|mix| Mixer { mix, format: views.format, size, channels: spec.channels }), views }
        };
        let rows = ImageRows {
            conventions: Arc::clone(&self.conventions),
            shapes: shapes.into_iter().map(shaped).collect(),
            form,
            labels,
            masks: masks.map(|masks| self.paired(&*source, masks)).transpose()?,
            facts,
            extras,
            checkpoints: Checkpoints::new(spec.checkpoint_store()),
            seek_files: if spec.seek_files { SeekFiles::of(&*source) } else { SeekFiles::default() },
            hint: ReductionHint::default(),
            source,
        };
        Ok(Job::fields(rows).map(move |fields| Ok(Images::new(fields, form))))
    }

    /// There is at least one.
    fn views_by_shape(&self, source: &dyn Source) -> Result<Vec<Views>> {
        let spec = &self.spec;
        let decoder = spec.decoder();
        let format = Format { dtype: spec.dtype, layout: spec.layout, bgr: spec.bgr };
        let size_of =
            |recipe: &Recipe| self.conventions.size().map_or_else(|| usual_size(source, &decoder, recipe), Ok);
        let steps = spec.steps()?;
        let Some(shapes) = &spec.shapes else {
            let has_options = spec.size_columns.is_some() || spec.crop != ShapeCrop::default();
            require(!has_options, || "crop and size_columns go with shapes".to_owned())?;
            return Ok(vec![Views::new(decoder, format, steps, &size_of)?]);
        };
        let of_shape = |&size: &Size| {
            let cover = Transform::Cover { size, random: spec.crop == ShapeCrop::Random, filter: Filter::default() };
            let mut steps = steps.clone();
            steps.iter_mut().for_each(|(_, steps)| steps.insert(0, cover.clone()));
            Views::new(decoder, format, steps, &|_| Ok(size))
        };
        let views: Vec<_> = shapes.sizes().iter().map(of_shape).collect::<Result<_>>()?;
        let first = views[0].outputs[0].size;
        require(views.len() == 1 || views.iter().any(|views| views.outputs[0].size != first), || {
            format!("the steps turn every shape into {first}; with shapes, give steps that do not set the size")
        })?;
        Ok(views)
    }

    /// The place of each image's shape, if there are shapes.
    fn groups(&self, source: &dyn Source, progress: Progress<'_>) -> Result<Option<Vec<u16>>> {
        let spec = &self.spec;
        let Some(shapes) = &spec.shapes else { return Ok(None) };
        let sizing = Sizing {
            source,
            decoder: spec.decoder(),
            columns: spec.size_columns.as_ref(),
            store: spec.checkpoint_store(),
            threads: spec.threads.map_or_else(dataloader::default_threads, Ok)?,
        };
        Ok(Some(sizing.shape_of_each(shapes, progress)?))
    }

    /// A mix that is checked, and has the data's number of classes unless it names its own.
    fn over_own_classes(&self, mut mix: Mix) -> Result<Mix> {
        require(self.spec.labels != Labels::None, || "mixing needs classes, but labels is \"none\"".to_owned())?;
        require_labels(&*self.source()?, "mixing needs classes")?;
        if mix.classes == 0 {
            mix.classes = self.num_classes()?;
        }
        mix.check()?;
        Ok(mix)
    }

    /// `None` if the batch has no labels.
    fn label_writer(&self, numbering: Numbering, mix: Option<Mix>) -> Result<Option<LabelWriter>> {
        let spec = &self.spec;
        let source = &*self.source()?;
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
        let boxes = BoxRules {
            are_in_pixels: spec.boxes_in_pixels,
            keypoints: spec.keypoints.clone(),
            leave_out_margin: self.conventions.boxes_leave_out_margin(),
        };
        boxes.check()?;
        let shares = mix.map(|mix| Shares { classes: mix.classes, smoothing: mix.smoothing });
        LabelWriter::new(source, choice, numbering, shares, boxes).map(Some)
    }

    fn paired(&self, images: &dyn Source, masks: Arc<dyn Source>) -> Result<Masks> {
        let spec = &self.spec;
        let by = if spec.mask_column.is_some() { MasksBy::Position } else { spec.masks_by };
        let (colours, classes) = Masks::checked_colours(&spec.mask_colors)?;
        Ok(Masks {
            pairs: Pairs::new(images, &*masks, by)?,
            colours,
            classes,
            source: masks,
            ignore: spec.ignore_index,
            may_be_lossy: spec.lossy_masks,
        })
    }

    /// Checks the options and starts the threads.
    pub fn build(self) -> Result<ImageLoader> {
        self.build_with(Progress::NONE)
    }

    /// As [`build`](Self::build). `progress` counts the images whose sizes are read for [`shapes`](Self::shapes).
    pub fn build_with(self, progress: Progress<'_>) -> Result<ImageLoader> {
        let spec = &self.spec;
        let source = self.source()?;
        require(source.len() > 0 || self.order.is_some(), || match &spec.source[..] {
            [] => "the source holds no images".to_owned(),
            [first, ..] => format!("{} holds no images", storage::shown(first).display()),
        })?;
        if spec.per_class.is_some() {
            require(self.order.is_none() && matches!(spec.shuffle, None | Some(Shuffle::All)), || {
                "per_class decides the order: give no sampler, and no shuffle but true".to_owned()
            })?;
        }
        let goes_by_labels = self.order.is_none() && (spec.per_class.is_some() || spec.keep_classes.is_some());
        require(spec.weights.is_empty() || (self.order.is_none() && !goes_by_labels), || {
            "weights decide the order: give no sampler, per_class or keep_classes".to_owned()
        })?;
        let census = if goes_by_labels { Some(self.census()?) } else { None };
        let numbering = self.numbering()?;
        let order = match (self.order.clone(), census) {
            (Some(order), _) => order,
            (None, Some(census)) => Order::by_labels(&*source, spec, census, &numbering)?,
            (None, None) => Order::of_all(&*source, spec)?,
        };
        let names = numbering.names.clone();
        let job = self.job_with(numbering)?;
        let plan = order.plan(spec, self.groups(&*source, progress)?)?;
        let mut builder = Loader::builder(job, plan).bad_samples(spec.policy());
        if let Some(threads) = spec.threads {
            builder = builder.threads(threads);
        }
        if let Some(batches) = spec.prefetch {
            builder = builder.prefetch(batches);
        }
        if let Some(bytes) = spec.read_ahead {
            builder = builder.read_ahead(bytes);
        }
        if source.may_change() {
            builder = builder.prefetch_across_epochs(false);
        } else if self.order.is_none() && (spec.shuffling() == Shuffle::Blocks || source.blocks().is_some()) {
            // The first batches of an epoch touch all blocks of a mix, which is much to fetch in vain for a single pass.
            builder = builder.prefetch_across_epochs_after_first();
        }
        if let Some(limit) = spec.timeout {
            builder = builder.timeout(limit);
        }
        Ok(ImageLoader::new(builder.build()?, names))
    }
}

/// Refuses views that cannot go with masks, boxes or a mix.
fn check_company(views: &Views, spec: &Spec, has_masks: bool, has_boxes: bool) -> Result<()> {
    let count = views.outputs.len();
    require(!has_boxes || count == 1, || {
        format!("detection labels hold the boxes of one view, but there are {count} views")
    })?;
    let moves_unseen = views.outputs.iter().any(|output| output.recipe.may_move_pixels_unseen());
    require(!moves_unseen || !(has_masks || has_boxes), || {
        "masks and boxes cannot follow a step of your own; if it leaves each pixel where it is, say so with \
         moves_pixels=False, or with Transform::custom_in_place in Rust"
            .to_owned()
    })?;
    require(spec.mixing().is_none() || (count == 1 && !has_masks && !has_boxes), || {
        "mix takes one view, and neither masks nor detection labels".to_owned()
    })
}
