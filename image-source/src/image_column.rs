//! A further image of each sample, such as its mask.

use std::sync::Arc;

use crate::error::Result;
use crate::label::EncodedImage;
use crate::source::Source;

/// The images in one field of some shards, or in one column of a table. They have no labels.
pub struct ImageColumn {
    source: Arc<dyn Source>,
    name: String,
}

impl ImageColumn {
    /// `name` is one of the source's [extras](Source::extras).
    pub fn of(source: Arc<dyn Source>, name: &str) -> Result<Self> {
        source.check_extra(name)?;
        Ok(Self { source, name: name.to_owned() })
    }
}

impl Source for ImageColumn {
    fn len(&self) -> usize {
        self.source.len()
    }

    fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> Result<EncodedImage<'a>> {
        buffer.clear();
        self.source.extra_image(index, &self.name, buffer).map_err(|error| error.at(|| self.describe(index)))?;
        Ok(EncodedImage { id: index as u64, label: None, bytes: buffer })
    }

    fn describe(&self, index: usize) -> String {
        format!("the {} of {}", self.name, self.source.describe(index))
    }
}
