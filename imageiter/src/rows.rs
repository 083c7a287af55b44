//! The job of an image loader: one sample into one row.

use std::sync::Arc;

use dataloader::{Coming, Field, Fill, FilledBatch, Row, Sample};
use pixels::{Layout, Size};

use crate::error::{Result, require};
use crate::images::Form;
use crate::label_writer::LabelWriter;
use crate::masks::{ImageOutline, Masks};
use crate::mix::{MixBuffers, Mixer};
use crate::picture::{Picture, PictureBuffers};
use crate::pipeline::{Pipeline, ViewState};
use crate::reducing::Hint;
use crate::seek::{Checkpoints, Lookup};
use crate::source::{EncodedImage, Source, in_loader, indices, located};
use crate::view::ViewBuffers;
use crate::{BoxError, DType, Rng};

/// What a layer on top of the loader may do otherwise.
pub(crate) trait Conventions: Send + Sync {
    /// The stream that a row's steps draw from, or `None` for a row of zeros.
    fn stream(&self, sample: &Sample) -> Option<Rng> {
        Some(sample.rng())
    }

    /// The size of the batch's images, where the steps do not tell it.
    fn size(&self) -> Option<Size> {
        None
    }

    /// Whether boxes are fractions of the picture without the margin that a final `Fit` gives it.
    fn boxes_leave_out_margin(&self) -> bool {
        false
    }
}

pub(crate) struct Usual;

impl Conventions for Usual {}

struct Both([Box<dyn Coming>; 2]);

impl Coming for Both {
    fn bytes(&self) -> u64 {
        self.0.iter().map(|coming| coming.bytes()).sum()
    }

    fn start(&self) {
        self.0.iter().for_each(|coming| coming.start());
    }
}

pub(crate) struct ImageRows {
    pub source: Arc<dyn Source>,
    pub conventions: Arc<dyn Conventions>,
    pub pipeline: Pipeline,
    /// What follows `data` and `masks` in the names of each view's fields.
    pub suffixes: Vec<String>,
    pub form: Form,
    pub labels: Option<LabelWriter>,
    pub masks: Option<Masks>,
    pub mixer: Option<Mixer>,
    pub extras: Vec<String>,
    pub checkpoints: Checkpoints,
    pub uses_seek_files: bool,
    pub reduces: bool,
    pub hint: Hint,
}

/// What one worker keeps from sample to sample.
#[derive(Default)]
pub(crate) struct Scratch {
    floats: Vec<f32>,
    record: Vec<u8>,
    picture: PictureBuffers,
    views: Vec<ViewState>,
    view: ViewBuffers,
    mix: MixBuffers,
}

impl ImageRows {
    fn write_views(
        &self,
        index: usize,
        rng: &Rng,
        row: &mut Row<'_>,
        scratch: &mut Scratch,
    ) -> Result<ImageOutline, BoxError> {
        let Scratch { floats, record, picture, views, view, .. } = scratch;
        let pipeline = &self.pipeline;
        let EncodedImage { id, mut label, bytes } = self.source.read(index, record)?;
        if self.labels.as_ref().zip(label.as_ref()).is_some_and(|(labels, label)| labels.wants_more_than(label)) {
            label = self.source.whole_label(index)?;
        }
        row.field(self.form.ids_field())?[0] = id;
        Ok(located(&*self.source, index, || {
            let file = self.source.seek_file(index).filter(|_| self.uses_seek_files);
            let lookup = Lookup { checkpoints: &self.checkpoints, file, index };
            let mut picture = Picture::open(bytes, &pipeline.decoder, Some(lookup), self.reduces, picture)?;
            pipeline.start(&picture, rng, views);
            let start = |labels: &LabelWriter| labels.start(index, label, &picture, &mut views[0].draft, floats);
            let label = self.labels.as_ref().map(start).transpose()?;
            pipeline.draw(&mut picture, views)?;
            for (number, (output, state)) in pipeline.outputs.iter().zip(&mut *views).enumerate() {
                pipeline.store(output, state, &mut picture, view, row.bytes(self.form.view_field(number))?)?;
            }
            if let Some((labels, label)) = self.labels.as_ref().zip(label) {
                labels.write(&label, &mut views[0].draft, pipeline.decoder.channels, floats, row)?;
            }
            picture.report_to(&self.hint);
            Ok(ImageOutline { id, upright: picture.upright() })
        })?)
    }

    /// The image is done with, so the mask takes over its buffers.
    fn write_masks(
        &self,
        masks: &Masks,
        index: usize,
        image: &ImageOutline,
        row: &mut Row<'_>,
        scratch: &mut Scratch,
    ) -> Result<(), BoxError> {
        let Scratch { record, picture, views, view, .. } = scratch;
        let mask_index = masks.pairs.mask_of(index);
        let encoded = masks.source.read(mask_index, record)?;
        Ok(located(&*masks.source, mask_index, || {
            masks.pairs.check_ids(image.id, encoded.id)?;
            masks.check_encoding(encoded.bytes)?;
            let decoder = self.pipeline.decoder.channels(3);
            let mut mask = Picture::of_mask(encoded.bytes, &decoder, picture)?;
            masks.check_fit(&mask, image, || self.source.describe(index))?;
            for (number, state) in views.iter().enumerate() {
                require(!state.draft.was_resized_by_user, || {
                    "a user's transform changed the image's size, which the mask cannot follow".to_owned()
                })?;
                masks.store(&mut mask, &state.draft.ops, view, row.field(self.form.mask_field(number))?)?;
            }
            Ok(())
        })?)
    }
}

impl Fill for ImageRows {
    type Scratch = Scratch;

    fn len(&self) -> usize {
        self.source.len()
    }

    fn fields(&self) -> Vec<Field> {
        let Pipeline { decoder, format, outputs } = &self.pipeline;
        let sizes = || outputs.iter().map(|output| output.size).zip(&self.suffixes);
        let mut fields = Vec::new();
        for (Size { width, height }, suffix) in sizes() {
            let shape = match format.layout {
                Layout::Nchw => [decoder.channels, height, width],
                _ => [height, width, decoder.channels],
            };
            fields.push(Field::new(format.dtype, shape).named(format!("data{suffix}")));
        }
        let labels = self.labels.iter().map(|labels| labels.field().named("labels"));
        fields.splice(1..1, labels.chain([Field::new(DType::U64, []).named("ids")]));
        if self.masks.is_some() {
            fields.extend(sizes().map(|(size, suffix)| {
                Field::new(DType::I64, [size.height, size.width]).named(format!("masks{suffix}"))
            }));
        }
        fields
    }

    fn lists(&self) -> Vec<String> {
        self.extras.clone()
    }

    fn fill(&self, sample: &Sample, row: &mut Row<'_>, scratch: &mut Scratch) -> Result<(), BoxError> {
        let Some(rng) = self.conventions.stream(sample) else {
            row.zero();
            return Ok(());
        };
        in_loader(|| {
            let image = self.write_views(sample.index, &rng, row, scratch)?;
            if let Some(masks) = &self.masks {
                self.write_masks(masks, sample.index, &image, row, scratch)?;
            }
            for (number, name) in self.extras.iter().enumerate() {
                self.source.extra(sample.index, name, row.list(number)?)?;
            }
            Ok(())
        })
    }

    fn finishes(&self) -> bool {
        self.mixer.is_some()
    }

    fn finish(&self, batch: &mut FilledBatch<'_>, scratch: &mut Scratch) -> Result<(), BoxError> {
        Ok(self.mixer.as_ref().map_or(Ok(()), |mixer| mixer.mix(batch, &mut scratch.mix))?)
    }

    fn revision(&self) -> u64 {
        self.source.revision()
    }

    fn fingerprint(&self) -> u64 {
        self.source.fingerprint()
    }

    fn announce(&self, samples: &[Sample]) -> Option<Box<dyn Coming>> {
        let indices = indices(samples);
        let masks = self.masks.as_ref().and_then(|masks| {
            masks.source.announce(&indices.iter().map(|&index| masks.pairs.mask_of(index)).collect::<Vec<_>>())
        });
        match (self.source.announce(&indices), masks) {
            (Some(images), Some(masks)) => Some(Box::new(Both([images, masks]))),
            (images, masks) => images.or(masks),
        }
    }

    fn will_need(&self, samples: &[Sample]) {
        for sample in samples {
            self.source.will_need(sample.index);
            if let Some(masks) = &self.masks {
                masks.source.will_need(masks.pairs.mask_of(sample.index));
            }
        }
    }
}
