//! The job of an image loader: one sample into one row.

use std::sync::Arc;

use augment::Canvas;
use dataloader::{BoxError, Coming, DType, Field, Fill, FilledBatch, Rng, Row, Sample};
use image_decode::{Checkpoints, Lookup, Picture, PictureBuffers, ReductionHint};
use image_source::{EncodedImage, Source, in_loader, located};
use pixels::{Layout, Size};

use crate::error::{Error, Result, require};
use crate::facts::Fact;
use crate::images::Form;
use crate::label_writer::LabelWriter;
use crate::masks::{ImageOutline, Masks, check_fit};
use crate::mixer::Mixer;
use crate::seek_files::SeekFiles;
use crate::views::{ViewState, Views};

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

/// What differs between the shapes of batches.
pub(crate) struct Shaped {
    pub views: Views,
    pub mixer: Option<Mixer>,
}

pub(crate) struct ImageRows {
    pub source: Arc<dyn Source>,
    pub conventions: Arc<dyn Conventions>,
    /// One for each group of samples, or one for all.
    pub shapes: Vec<Shaped>,
    pub form: Form,
    pub labels: Option<LabelWriter>,
    pub masks: Option<Masks>,
    pub facts: Vec<Fact>,
    pub extras: Vec<String>,
    pub checkpoints: Checkpoints,
    pub seek_files: SeekFiles,
    pub hint: ReductionHint,
}

/// What one worker keeps from sample to sample.
#[derive(Default)]
pub(crate) struct Scratch {
    floats: Vec<f32>,
    record: Vec<u8>,
    picture: PictureBuffers,
    states: Vec<ViewState>,
    canvas: Canvas,
}

impl ImageRows {
    /// The loader has refused a group that there are no fields for.
    fn shape_of(&self, sample: &Sample) -> &Shaped {
        self.shapes.get(usize::from(sample.group)).unwrap_or(&self.shapes[0])
    }

    fn fields_of(&self, views: &Views) -> Vec<Field> {
        let Views { decoder, format, outputs } = views;
        let mut fields = Vec::new();
        for output in outputs {
            let Size { width, height } = output.size;
            let shape = match format.layout {
                Layout::Nchw => [decoder.channels, height, width],
                _ => [height, width, decoder.channels],
            };
            fields.push(Field::new(format.dtype, shape).named(output.field_name("data")));
        }
        let labels = self.labels.iter().map(|labels| labels.field().named("labels"));
        fields.splice(1..1, labels.chain([Field::new(DType::U64, []).named("ids")]));
        if self.masks.is_some() {
            for output in outputs {
                fields.push(
                    Field::new(DType::I64, [output.size.height, output.size.width]).named(output.field_name("masks")),
                );
            }
        }
        fields.extend(self.facts.iter().map(|fact| fact.field()));
        fields
    }

    fn write_views(
        &self,
        views: &Views,
        index: usize,
        rng: &Rng,
        row: &mut Row<'_>,
        scratch: &mut Scratch,
    ) -> image_source::Result<ImageOutline> {
        let Scratch { floats, record, picture, states, canvas } = scratch;
        let EncodedImage { id, mut label, bytes } = self.source.read(index, record)?;
        if self.labels.as_ref().zip(label.as_ref()).is_some_and(|(labels, label)| labels.wants_more_than(label)) {
            label = self.source.whole_label(index)?;
        }
        let write = || {
            row.field(self.form.ids_field())?[0] = id;
            let file = self.seek_files.of_image(&*self.source, index);
            let lookup = Lookup { checkpoints: &self.checkpoints, file };
            let mut picture = Picture::open(bytes, &views.decoder, picture)?.with_checkpoints(lookup);
            views.start(&picture, rng, states);
            let start = |labels: &LabelWriter| labels.start(index, label, &picture, &mut states[0].draft, floats);
            let label = self.labels.as_ref().map(start).transpose()?;
            views.draw(&mut picture, states)?;
            for (number, (output, state)) in views.outputs.iter().zip(&mut *states).enumerate() {
                views.render(output, state, &mut picture, canvas, row.bytes(self.form.view_field(number))?)?;
            }
            if let Some((labels, label)) = self.labels.as_ref().zip(label) {
                labels.write(&label, &mut states[0].draft, views.decoder.channels, floats, row)?;
            }
            for (number, fact) in self.facts.iter().enumerate() {
                let out = row.field(self.form.fact_field(number))?;
                fact.write(&*self.source, index, picture.size(), states[0].draft.ops(), out);
            }
            picture.report_to(&self.hint);
            Ok::<_, Error>(ImageOutline { id, upright: picture.upright() })
        };
        located(&*self.source, index, || write().map_err(Error::into_cause))
    }

    /// The image is done with, so the mask takes over its buffers.
    fn write_masks(
        &self,
        masks: &Masks,
        index: usize,
        image: &ImageOutline,
        row: &mut Row<'_>,
        scratch: &mut Scratch,
    ) -> image_source::Result<()> {
        let Scratch { record, picture, states, canvas, .. } = scratch;
        let mask_index = masks.pairs.mask_of(index);
        let encoded = masks.source.read(mask_index, record)?;
        located(&*masks.source, mask_index, || {
            masks.pairs.check_ids(image.id, encoded.id)?;
            masks.check_encoding(encoded.bytes)?;
            let mut mask = Picture::of_mask(encoded.bytes, &self.shapes[0].views.decoder, &masks.colours, picture)?;
            check_fit(&mask, image, || self.source.describe(index))?;
            for (number, ViewState { draft, .. }) in states.iter().enumerate() {
                require(!draft.was_resized_by_user(), || {
                    "a user's transform changed the image's size, which the mask cannot follow".to_owned()
                })?;
                masks.render(canvas, &mut mask, draft.ops(), row.field(self.form.mask_field(number))?)?;
            }
            Ok::<_, Error>(())
        })
    }
}

impl Fill for ImageRows {
    type Scratch = Scratch;

    fn len(&self) -> usize {
        self.source.len()
    }

    fn fields(&self) -> Vec<Field> {
        self.fields_of(&self.shapes[0].views)
    }

    fn fields_by_group(&self) -> Vec<Vec<Field>> {
        self.shapes.iter().map(|shape| self.fields_of(&shape.views)).collect()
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
            let image = self.write_views(&self.shape_of(sample).views, sample.index, &rng, row, scratch)?;
            if let Some(masks) = &self.masks {
                self.write_masks(masks, sample.index, &image, row, scratch)?;
            }
            for (number, name) in self.extras.iter().enumerate() {
                let out = row.list(number).map_err(BoxError::from)?;
                self.source
                    .extra(sample.index, name, out)
                    .map_err(|error| error.at(|| self.source.describe(sample.index)))?;
            }
            Ok(())
        })
    }

    fn finishes(&self) -> bool {
        self.shapes[0].mixer.is_some()
    }

    fn finish(&self, batch: &mut FilledBatch<'_>, _: &mut Scratch) -> Result<(), BoxError> {
        let mixer = &self.shape_of(&batch.samples()[0]).mixer;
        Ok(mixer.as_ref().map_or(Ok(()), |mixer| mixer.mix(batch))?)
    }

    fn revision(&self) -> u64 {
        self.source.revision()
    }

    fn fingerprint(&self) -> u64 {
        self.source.fingerprint()
    }

    fn announce(&self, samples: &[Sample]) -> Option<Box<dyn Coming>> {
        let indices: Vec<_> = samples.iter().map(|sample| sample.index).collect();
        let masks = self.masks.as_ref().and_then(|masks| {
            masks.source.announce(&indices.iter().map(|&index| masks.pairs.mask_of(index)).collect::<Vec<_>>())
        });
        <dyn Coming>::joined([self.source.announce(&indices), masks])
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
