//! From an image's stored label to its field of the row.

use augment::{BoxRules, Draft};
use dataloader::{DType, Field, Row};
use image_decode::Picture;
use image_source::classes::Numbering;
use image_source::probing::{first_labels, label_counts};
use image_source::{Label, Source};
use recordio::Detection;

use crate::error::{Error, Result, require};
use crate::images::{DETECTION_PREFIX, LABELS};
use crate::labels::Labels;

/// A class as a share of each.
#[derive(Clone, Copy)]
pub(crate) struct Shares {
    pub classes: usize,
    pub smoothing: f64,
}

pub(crate) struct LabelWriter {
    /// It is neither `Auto` nor `None`.
    choice: Labels,
    width: usize,
    numbering: Numbering,
    /// Makes each class a row of shares, whatever the choice.
    shares: Option<Shares>,
    boxes: BoxRules,
}

impl LabelWriter {
    pub fn new(
        source: &dyn Source,
        choice: Labels,
        numbering: Numbering,
        shares: Option<Shares>,
        boxes: BoxRules,
    ) -> Result<Self> {
        let width = match choice {
            Labels::All => first_labels(source).next().transpose()?.map_or(1, |label| label.count()),
            Labels::Exactly(width) => width,
            Labels::Detection { width: Some(width), .. } => width.saturating_add(DETECTION_PREFIX),
            Labels::Detection { width: None, .. } => {
                label_counts(source).try_fold(0, |most, count| count.map(|count| count.max(most)))? + DETECTION_PREFIX
            }
            _ => 1,
        };
        Ok(Self { choice, width, numbering, shares, boxes })
    }

    pub fn field(&self) -> Field {
        match (self.shares, self.choice) {
            (Some(shares), _) => Field::new(DType::F32, [shares.classes]),
            (None, Labels::Class) => Field::new(DType::I64, []),
            (None, _) => Field::new(DType::F32, [self.width]),
        }
    }

    pub fn wants_more_than(&self, label: &Label) -> bool {
        matches!(self.choice, Labels::Exactly(width) if width > label.count())
    }

    /// Before the steps are drawn: gives the label its final classes, and the draft its boxes.
    pub fn start(
        &self,
        index: usize,
        label: Option<Label>,
        picture: &Picture<'_>,
        draft: &mut Draft,
        floats: &mut Vec<f32>,
    ) -> Result<Label> {
        let missing = "it has no label, as other images have; labels=\"none\" loads the images alone";
        let mut label = label.ok_or_else(|| Error::Invalid(missing.to_owned()))?;
        if self.choice == Labels::First {
            label = label.first();
        }
        let has_boxes = matches!(self.choice, Labels::Detection { .. });
        if self.numbering.changes_classes() {
            let change = |class| self.numbering.class(index, class);
            if has_boxes { label.renumber_objects(change) } else { label.renumber(change) }.map_err(Error::Invalid)?;
        }
        if has_boxes {
            let room = self.width - DETECTION_PREFIX;
            require(label.count() <= room, || {
                format!("it has {} labels, but the batch has room for {room}", label.count())
            })?;
            label.write_floats(floats).map_err(Error::Invalid)?;
            let header_len = Detection::parse(floats)?.header().len();
            self.boxes.load(&floats[header_len..], floats[1] as usize, picture, draft)?;
        }
        Ok(label)
    }

    /// `label` and `floats` are as [`start`](Self::start) has left them.
    pub fn write(
        &self,
        label: &Label,
        draft: &mut Draft,
        channels: usize,
        floats: &mut Vec<f32>,
        row: &mut Row<'_>,
    ) -> Result<()> {
        let class = || label.as_whole().map_err(Error::Invalid);
        if let Some(shares) = self.shares {
            return shares.write(class()?, row.field(LABELS)?);
        }
        match self.choice {
            Labels::Class => row.field(LABELS)?[0] = class()?,
            Labels::Detection { fill, .. } => self.write_boxes(floats, draft, channels, fill, row.field(LABELS)?)?,
            _ => {
                require(label.count() == self.width, || {
                    format!("it has {} labels, but the batch holds {} for each image", label.count(), self.width)
                })?;
                label.write_floats(floats).map_err(Error::Invalid)?;
                row.field(LABELS)?.copy_from_slice(floats);
            }
        }
        Ok(())
    }

    fn write_boxes(&self, label: &[f32], draft: &mut Draft, channels: usize, fill: f32, out: &mut [f32]) -> Result<()> {
        let header = Detection::parse(label)?.header();
        let (objects, frame) = self.boxes.finish(draft)?;
        let prefix = [channels, frame.height, frame.width, header.len() + objects.len()].map(|number| number as f32);
        let values = prefix.iter().chain(header).chain(objects).chain(std::iter::repeat(&fill));
        out.iter_mut().zip(values).for_each(|(out, value)| *out = *value);
        Ok(())
    }
}

impl Shares {
    fn write(self, class: i64, out: &mut [f32]) -> Result<()> {
        require((0..self.classes as i64).contains(&class), || {
            format!("its class is {class}, but the mix has {} classes, counted from 0", self.classes)
        })?;
        let spread = self.smoothing / self.classes as f64;
        out.fill(spread as f32);
        out[class as usize] = (1.0 - self.smoothing + spread) as f32;
        Ok(())
    }
}
