//! What joins a source on a server to a loader.

use dataloader::{Coming, Sample, this_thread};
use storage::Ahead;

use crate::BoxError;
use crate::error::is_storage_failure;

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
