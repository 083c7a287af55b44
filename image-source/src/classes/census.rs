//! The stored class of every image, read before the first batch.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::label::Label;
use crate::source::Source;

const LABELS_AT_ONCE: usize = 1024;

/// Stands for an image that is bad, or whose label is no class.
const NO_CLASS: u32 = u32::MAX;

/// The stored class of every image of a source.
#[derive(Debug)]
pub struct Census {
    classes: Vec<u32>,
    /// Why the first image that has no class has none.
    pub first_failure: Option<Error>,
}

impl Census {
    /// Reads all labels. The order is the source's, so a disk or a server sees few requests.
    pub fn take(source: &dyn Source) -> Result<Self> {
        let mut census = Self { classes: Vec::new(), first_failure: None };
        census.classes.try_reserve_exact(source.len()).map_err(|_| Error::Memory(source.len()))?;
        for start in (0..source.len()).step_by(LABELS_AT_ONCE) {
            let indices = start..source.len().min(start + LABELS_AT_ONCE);
            for (index, label) in indices.clone().zip(source.labels(indices)) {
                match label.and_then(|label| Ok(first_class(label.as_ref())?)) {
                    Ok(class) => census.classes.push(class),
                    Err(error) if error.is_outage() => return Err(error),
                    Err(cause) => {
                        census.first_failure.get_or_insert_with(|| cause.at(|| source.describe(index)));
                        census.classes.push(NO_CLASS);
                    }
                }
            }
        }
        Ok(census)
    }

    /// `None` for an image that is bad, or whose label is no class.
    pub fn class(&self, index: usize) -> Option<u32> {
        Some(self.classes[index]).filter(|&class| class != NO_CLASS)
    }

    /// The number of such images.
    pub fn failures(&self) -> usize {
        self.classes.iter().filter(|&&class| class == NO_CLASS).count()
    }

    /// One more than the highest class of some images.
    pub(crate) fn count(&self, indices: Range<usize>) -> u32 {
        indices.filter_map(|index| self.class(index)).max().map_or(0, |highest| highest + 1)
    }
}

fn first_class(label: Option<&Label>) -> Result<u32, String> {
    as_class(label.ok_or("it has no label")?.first().as_whole()?)
}

pub(crate) fn as_class(label: i64) -> Result<u32, String> {
    let class = u32::try_from(label).ok().filter(|&class| class != NO_CLASS);
    class.ok_or_else(|| format!("its label is {label}, but a class to count or keep is from 0 to {}", NO_CLASS - 1))
}
