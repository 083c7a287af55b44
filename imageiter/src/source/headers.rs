//! Looking at headers before the first batch, when a bad one is no error yet.

use recordio::Header;

use super::Source;
use crate::error::{Error, Result, is_storage_failure};

/// The header of an image, or `None` for a bad one, which is reported in its turn.
pub(crate) fn unless_bad(source: &dyn Source, index: usize) -> Result<Option<Header>> {
    match source.header(index) {
        Ok(header) => Ok(Some(header)),
        Err(cause) if is_storage_failure(&cause) => Err(Error::of_image(source.describe(index), cause)),
        Err(_) => Ok(None),
    }
}

/// How many labels each image has that is not bad. The order is the source's, so a server sees few requests.
pub(crate) fn label_counts(source: &dyn Source) -> impl Iterator<Item = Result<usize>> {
    let count = |index| unless_bad(source, index).map(|header| header.map(|header| header.label.values().len()));
    (0..source.len()).filter_map(move |index| count(index).transpose())
}
