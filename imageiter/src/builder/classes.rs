//! Counts and numbers the classes, for the options that go by them.

use image_source::Records;
use image_source::classes::{Census, ClassOptions, Numbering, count_by_set};
use image_source::probing::require_labels;

use super::Builder;
use super::opening::Opened;
use super::spec::Spec;
use crate::error::{Result, require};
use crate::labels::Labels;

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

    pub(super) fn census(&self) -> Result<Census> {
        self.require_classes()?;
        let Opened { source, counts_by_set } = &*self.opened()?;
        require_labels(&**source, "classes are to be counted")?;
        let mut census = Census::take(&**source, self.spec.checkpoint_store().as_ref())?;
        let has_no_class = census.failures() == source.len();
        if let Some(failure) = census.first_failure.take_if(|_| has_no_class) {
            return Err(failure.into());
        }
        counts_by_set.get_or_init(|| count_by_set(&**source, &census));
        Ok(census)
    }

    fn require_classes(&self) -> Result<()> {
        require(!matches!(self.spec.labels, Labels::Detection { .. }), || {
            "an image with detection labels has no one class to count, keep or group by".to_owned()
        })
    }

    pub(super) fn numbering(&self) -> Result<Numbering> {
        let Opened { source, counts_by_set } = &*self.opened()?;
        let Spec { ref classes, offset_labels, ref keep_classes, .. } = self.spec;
        let options = ClassOptions { classes, offset_labels, keep_classes: keep_classes.as_deref() };
        let offsets = offset_labels == Some(true);
        if offsets || keep_classes.is_some() {
            self.require_classes()?;
        }
        if offsets && Records::of(&**source).is_some() && counts_by_set.get().is_none() {
            self.census()?;
        }
        Ok(Numbering::new(&**source, options, counts_by_set.get().map(Vec::as_slice))?)
    }
}
