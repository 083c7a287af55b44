//! The job of an image loader: one sample into one row.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dataloader::{Coming, Field, Fill, FilledBatch, Row, Sample};
use pixels::{Layout, Size};
use recordio::Header;

use crate::boxes::warn_of_pixels;
use crate::error::{Error, Result};
use crate::labels::LabelWriter;
use crate::masks::Masks;
use crate::mix::{MixBuffers, Mixer};
use crate::picture::{Picture, PictureBuffers};
use crate::pipeline::{Pipeline, ViewState};
use crate::reducing::Hint;
use crate::seek::{Checkpoints, Lookup};
use crate::source::{Source, in_loader, indices, located};
use crate::view::ViewBuffers;
use crate::{BoxError, DType, Rng};

/// The fields are the first view, the labels, the ids, the other views, and then a mask for each view.
pub(crate) const IDS: usize = 2;

pub(crate) fn field_of_view(view: usize) -> usize {
    if view == 0 { 0 } else { IDS + view }
}

pub(crate) fn field_of_mask(view: usize, views: usize) -> usize {
    IDS + views + view
}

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
    pub labels: LabelWriter,
    pub masks: Option<Masks>,
    pub mixer: Option<Mixer>,
    pub extras: Vec<String>,
    pub checkpoints: Checkpoints,
    pub uses_seek_files: bool,
    pub reduces: bool,
    pub hint: Hint,
    pub has_warned_of_boxes: AtomicBool,
}

/// What one worker keeps from sample to sample.
#[derive(Default)]
pub(crate) struct Scratch {
    header: Header,
    record: Vec<u8>,
    picture: PictureBuffers,
    views: Vec<ViewState>,
    view: ViewBuffers,
    mix: MixBuffers,
}

impl ImageRows {
    fn write_views(&self, index: usize, rng: &Rng, row: &mut Row<'_>, scratch: &mut Scratch) -> Result<Size, BoxError> {
        let (Scratch { header, record, picture, views, view, .. }, pipeline) = (scratch, &self.pipeline);
        let bytes = self.source.read(index, header, record)?;
        if self.labels.wants_more_than(header.label.values()) {
            *header = self.source.stored_header(index)?;
        }
        row.field(IDS)?[0] = header.id;
        Ok(located(&*self.source, index, || {
            let file = self.source.seek_file(index).filter(|_| self.uses_seek_files);
            let lookup = Lookup { checkpoints: &self.checkpoints, file, index };
            let mut picture = Picture::open(bytes, &pipeline.decoder, Some(lookup), self.reduces, picture)?;
            pipeline.start(&picture, rng, views);
            self.labels.start(header.label.values(), &mut views[0].draft)?;
            if views[0].draft.boxes.seem_to_be_pixels() && !self.has_warned_of_boxes.swap(true, Ordering::Relaxed) {
                warn_of_pixels(&self.source.describe(index));
            }
            pipeline.draw(&mut picture, views)?;
            for (number, (output, state)) in pipeline.outputs.iter().zip(&mut *views).enumerate() {
                pipeline.store(output, state, &mut picture, view, row.bytes(field_of_view(number))?)?;
            }
            self.labels.write(index, header.label.values(), &mut views[0].draft, pipeline.decoder.channels, row)?;
            picture.report_to(&self.hint);
            Ok(picture.size())
        })?)
    }

    /// The image is done with, so the mask takes over its buffers.
    fn write_masks(
        &self,
        masks: &Masks,
        index: usize,
        size: Size,
        row: &mut Row<'_>,
        scratch: &mut Scratch,
    ) -> Result<(), BoxError> {
        let (Scratch { header, record, picture, views, view, .. }, mask_index) = (scratch, masks.index_for(index));
        let bytes = masks.source.read(mask_index, header, record)?;
        Ok(located(&*masks.source, mask_index, || {
            let decoder = self.pipeline.decoder.channels(3);
            let mut mask = Picture::of_mask(bytes, &decoder, picture)?;
            if mask.size() != size {
                let is_turned = mask.size() == Size::new(size.height, size.width);
                return Err(Error::Invalid(format!(
                    "the mask is {}, but its image {} is {size}{}",
                    mask.size(),
                    self.source.describe(index),
                    if is_turned { "; if an EXIF orientation turns only one of them, change `exif`" } else { "" }
                )));
            }
            for (number, state) in views.iter().enumerate() {
                if state.draft.was_resized_by_user {
                    return Err(Error::Invalid(
                        "a user's transform changed the image's size, which the mask cannot follow".to_owned(),
                    ));
                }
                masks.store(&mut mask, &state.draft.ops, view, row.field(field_of_mask(number, views.len()))?)?;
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
        fields.splice(1..1, [self.labels.field().named("labels"), Field::new(DType::U64, []).named("ids")]);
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
            let size = self.write_views(sample.index, &rng, row, scratch)?;
            if let Some(masks) = &self.masks {
                self.write_masks(masks, sample.index, size, row, scratch)?;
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
            masks.source.announce(&indices.iter().map(|&index| masks.index_for(index)).collect::<Vec<_>>())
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
                masks.source.will_need(masks.index_for(sample.index));
            }
        }
    }
}
