//! What joins a source to a loader.

use dataloader::{BoxError, Coming, Outage, this_thread};
use storage::Ahead;

use crate::error::{Error, Result};
use crate::source::Source;

struct Ranges(Ahead);

impl Coming for Ranges {
    fn bytes(&self) -> u64 {
        self.0.bytes()
    }

    fn start(&self) {
        self.0.start();
    }
}

pub(crate) fn announce_ranges(indices: &[usize], add: impl Fn(usize, &mut Ahead)) -> Box<dyn Coming> {
    let mut ahead = Ahead::default();
    for &index in indices {
        add(index, &mut ahead);
    }
    Box::new(Ranges(ahead))
}

/// Runs the work of one sample in a loader. It stops waiting once its batch is cancelled, and an outage is no bad sample.
pub fn in_loader<T>(work: impl FnOnce() -> Result<T>) -> Result<T, BoxError> {
    storage::giving_up_when(this_thread::is_cancelled, work)
        .map_err(|error| if error.is_outage() { Outage(error.into()).into() } else { error.into() })
}

/// Runs `work` on one image, and adds the image's place to an error or a panic.
pub fn located<T, E: Into<BoxError>>(
    source: &dyn Source,
    index: usize,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    dataloader::catch_panic(|| work().map_err(Into::into))
        .map_err(|cause| Error::Image { place: source.describe(index), cause })
}
