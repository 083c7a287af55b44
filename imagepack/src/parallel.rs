//! Work on many images of a source at once, with the results in order.

use std::io::ErrorKind;
use std::sync::Arc;

use augment::Rng;
use dataloader::{Coming, Dataset, Loader, Plan, Sampler, collate};
use image_source::{BoxError, Error, Result, Source, in_loader};
use storage::Progress;

use crate::error::invalid;

struct Each<F> {
    source: Arc<dyn Source>,
    work: F,
}

impl<T, F: Fn(usize, &mut Rng) -> Result<T> + Send + Sync + 'static> Dataset for Each<F> {
    type Item = Result<T>;

    fn len(&self) -> usize {
        self.source.len()
    }

    fn item(&self, index: usize, rng: &mut Rng) -> Result<Self::Item, BoxError> {
        in_loader(|| match (self.work)(index, rng) {
            Err(error) if error.is_outage() => Err(error),
            item => Ok(item),
        })
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        self.source.announce(indices)
    }
}

/// Runs `work` on the indices of an order, which a remote source is told of ahead. The inner result is that of the work,
/// and the outer one fails if the work cannot go on, as in an outage.
///
/// `images_per_task` bounds the results that wait in memory.
pub(crate) fn in_order<T: Send + 'static>(
    source: Arc<dyn Source>,
    order: Sampler,
    images_per_task: usize,
    threads: Option<usize>,
    work: impl Fn(usize, &mut Rng) -> Result<T> + Send + Sync + 'static,
) -> Result<impl Iterator<Item = Result<Result<T>>>> {
    let plan = Plan::new(order, images_per_task).map_err(invalid)?;
    let mut builder = Loader::builder(Each { source, work }.collate(collate::List), plan).prefetch_across_epochs(false);
    if let Some(threads) = threads {
        builder = builder.threads(threads);
    }
    let mut loader = builder.build().map_err(invalid)?;
    loader.start_epoch();
    Ok(std::iter::from_fn(move || loader.next_batch()).flat_map(|batch| match batch {
        Ok(batch) => batch.into_data().into_iter().map(Ok).collect(),
        Err(outage @ dataloader::Error::Unavailable { .. }) => vec![Err(Error::Outage(outage.into()))],
        Err(error) => vec![Err(Error::Other(error.into()))],
    }))
}

/// Runs `work` on every image on all cores, and hands its results to `take` in order.
///
/// `work` gets an image, or why its record or sample holds none. A read that the system or a server refuses ends the work.
pub(crate) fn for_each_image<T: Send + 'static>(
    source: Arc<dyn Source>,
    progress: Progress<'_>,
    work: impl Fn(Result<&[u8]>) -> T + Send + Sync + 'static,
    mut take: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    let len = source.len();
    let results = in_order(Arc::clone(&source), Sampler::sequential(len), 16, None, move |index, _| {
        match source.read(index, &mut Vec::new()) {
            Err(error) if is_of_the_system(&error) => Err(error),
            read => Ok(work(read.map(|image| image.bytes))),
        }
    })?;
    for (index, result) in results.enumerate() {
        take(index, result??)?;
        progress.report_items(index + 1, len)?;
    }
    Ok(())
}

fn is_of_the_system(error: &Error) -> bool {
    match error {
        Error::Sample { cause, .. } => cause.kind() != ErrorKind::InvalidData,
        Error::Records(recordio::Error::RecordIo { .. }) => true,
        other => other.is_outage(),
    }
}
