//! From an image's stored labels to their field of the row.

use dataloader::{Field, Row};
use serde::{Deserialize, Deserializer};

use crate::DType;
use crate::draft::Draft;
use crate::error::{Error, Result, require};
use crate::numbering::Numbering;
use crate::source::{Source, label_counts, unless_bad};

pub(crate) const LABELS: usize = 1;

/// Channels, height, width and the number of values.
pub(crate) const DETECTION_PREFIX: usize = 4;

/// Which of an image's labels go into the batch. It deserializes from `all`, `first`, `class` and `detection`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Labels {
    /// All. Every image must have as many as the first one.
    #[default]
    All,
    /// All, and there must be this many.
    Exactly(usize),
    /// The first of however many there are.
    First,
    /// A [`Detection`](recordio::Detection) label, whose boxes follow the transforms. [`Images::objects`](crate::Images::objects) reads it.
    ///
    /// The row is MXNet's: channels, height, width, the number of values, the values, and filler. After a final
    /// [`Fit`](crate::Transform::Fit), the size is that of the picture without its margin, and the boxes are relative to that.
    Detection {
        /// The room for values. With `None`, all labels are read first to find the longest.
        width: Option<usize>,
        /// The value of the filler.
        fill: f32,
    },
    /// The one label, as an `int64` for each row, which is what a cross-entropy loss takes.
    /// [`Images::class_labels`](crate::Images::class_labels) reads it. A label that is not whole is a bad sample.
    Class,
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.as_str() {
            "all" => Ok(Self::All),
            "first" => Ok(Self::First),
            "class" => Ok(Self::Class),
            "detection" => Ok(Self::Detection { width: None, fill: -1.0 }),
            other => Err(serde::de::Error::unknown_variant(other, &["all", "first", "class", "detection"])),
        }
    }
}

/// A class as a share of each.
#[derive(Clone, Copy)]
pub(crate) struct Shares {
    pub classes: usize,
    pub smoothing: f64,
}

pub(crate) struct LabelWriter {
    pub choice: Labels,
    width: usize,
    numbering: Numbering,
    /// Makes each class a row of shares, whatever the choice.
    pub shares: Option<Shares>,
}

impl LabelWriter {
    pub fn new(source: &dyn Source, choice: Labels, numbering: Numbering, shares: Option<Shares>) -> Result<Self> {
        let width = match choice {
            Labels::All => {
                let first = (0..source.len().min(16)).find_map(|index| unless_bad(source, index).transpose());
                first.transpose()?.map_or(1, |header| header.label.values().len())
            }
            Labels::Exactly(width) => width,
            Labels::First | Labels::Class => 1,
            Labels::Detection { width: Some(width), .. } => width.saturating_add(DETECTION_PREFIX),
            Labels::Detection { width: None, .. } => {
                label_counts(source).try_fold(0, |most, count| count.map(|count| count.max(most)))? + DETECTION_PREFIX
            }
        };
        Ok(Self { choice, width, numbering, shares })
    }

    pub fn field(&self) -> Field {
        match (self.shares, self.choice) {
            (Some(shares), _) => Field::new(DType::F32, [shares.classes]),
            (None, Labels::Class) => Field::new(DType::I64, []),
            (None, _) => Field::new(DType::F32, [self.width]),
        }
    }

    pub fn wants_more_than(&self, labels: &[f32]) -> bool {
        matches!(self.choice, Labels::Exactly(width) if width > labels.len())
    }

    /// Before the steps are drawn: gives the draft its boxes, if there are any.
    pub fn start(&self, stored: &[f32], draft: &mut Draft) -> Result<()> {
        if let Labels::Detection { .. } = self.choice {
            let room = self.width - DETECTION_PREFIX;
            require(stored.len() <= room, || {
                format!("it has {} labels, but the batch has room for {room}", stored.len())
            })?;
            draft.boxes.load(stored)?;
        }
        Ok(())
    }

    pub fn write(
        &self,
        index: usize,
        stored: &[f32],
        draft: &mut Draft,
        channels: usize,
        row: &mut Row<'_>,
    ) -> Result<()> {
        let kept = if self.choice == Labels::First { &stored[..stored.len().min(1)] } else { stored };
        if let Some(shares) = self.shares {
            return shares.write(self.class(index, kept)?, row.field(LABELS)?);
        }
        match self.choice {
            Labels::Class => row.field(LABELS)?[0] = self.class(index, stored)?,
            Labels::Detection { fill, .. } => write_boxes(stored, draft, channels, fill, row.field(LABELS)?)?,
            _ => {
                require(kept.len() == self.width, || {
                    format!("it has {} labels, but the batch holds {} for each image", kept.len(), self.width)
                })?;
                let out = row.field(LABELS)?;
                out.copy_from_slice(kept);
                if let Some(first) = out.first_mut() {
                    *first = self.numbering.label(index, *first)?;
                }
            }
        }
        Ok(())
    }

    fn class(&self, index: usize, stored: &[f32]) -> Result<i64> {
        let &[label] = stored else {
            return Err(Error::Invalid(format!(
                "it has {} labels, but a class is one; ask for the first",
                stored.len()
            )));
        };
        require(label as i64 as f32 == label && label.abs() < i64::MAX as f32, || {
            format!("its label is {label}, but a class is a whole number")
        })?;
        Ok(self.numbering.label(index, label)? as i64)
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

fn write_boxes(stored: &[f32], draft: &mut Draft, channels: usize, fill: f32, out: &mut [f32]) -> Result<()> {
    let (header, content) = (recordio::Detection::parse(stored)?.header(), draft.content.unwrap_or(draft.size()));
    draft.boxes.reframe(draft.window(0.0, 0.0, content));
    let objects = draft.boxes.values();
    let prefix = [channels, content.height, content.width, header.len() + objects.len()].map(|number| number as f32);
    let values = prefix.iter().chain(header).chain(objects).chain(std::iter::repeat(&fill));
    out.iter_mut().zip(values).for_each(|(out, value)| *out = *value);
    Ok(())
}
