//! What joins a source on a server to a loader.

use dataloader::{Coming, Sample, this_thread};
use recordio::Header;
use storage::Ahead;

use super::Source;
use crate::error::is_storage_failure;
use crate::{BoxError, Error, Result};

struct Ranges(Ahead);

impl Coming for Ranges {
    fn bytes(&self) -> u64 {
        self.0.bytes()
    }

    fn start(&self) {
        self.0.start();
    }
}

pub(super) fn ranges(indices: &[usize], add: impl Fn(usize, &mut Ahead)) -> Box<dyn Coming> {
    let mut ahead = Ahead::default();
    for &index in indices {
        add(index, &mut ahead);
    }
    Box::new(Ranges(ahead))
}

pub(crate) fn indices(samples: &[Sample]) -> Vec<usize> {
    samples.iter().map(|sample| sample.index).collect()
}

/// Runs the work of one sample. It stops waiting once its batch is cancelled, and an outage is no bad sample.
pub(crate) fn in_loader<T>(work: impl FnOnce() -> Result<T, BoxError>) -> Result<T, BoxError> {
    storage::giving_up_when(this_thread::is_cancelled, work).inspect_err(|cause| {
        if is_storage_failure(cause) {
            this_thread::end_epoch();
        }
    })
}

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
