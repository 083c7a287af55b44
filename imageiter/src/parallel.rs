//! Work on every image of a source.

use std::sync::Arc;

use dataloader::{Coming, Dataset, Loader, Plan, Sample, Sampler, collate};

use crate::error::{Error, Result};
use crate::source::{Source, in_loader, indices};
use crate::{BoxError, Rng};

struct Each<F>(Arc<dyn Source>, F);

impl<T, F: Fn(Result<&[u8], BoxError>) -> T + Send + Sync + 'static> Dataset for Each<F> {
    type Item = (usize, T);

    fn len(&self) -> usize {
        self.0.len()
    }

    fn item(&self, index: usize, _: &mut Rng) -> Result<Self::Item, BoxError> {
        let mut buffer = Vec::new();
        match in_loader(|| self.0.read(index, &mut buffer).map(|image| image.bytes)) {
            Err(cause) if is_of_the_system(&cause) => Err(cause),
            read => Ok((index, self.1(read))),
        }
    }

    fn announce(&self, samples: &[Sample]) -> Option<Box<dyn Coming>> {
        self.0.announce(&indices(samples))
    }
}

fn is_of_the_system(cause: &BoxError) -> bool {
    let of_shard = match cause.downcast_ref() {
        Some(Error::Image { cause, .. }) => cause.downcast_ref::<std::io::Error>(),
        _ => None,
    };
    of_shard.is_some_and(|error| error.kind() != std::io::ErrorKind::InvalidData)
        || matches!(cause.downcast_ref(), Some(recordio::Error::RecordIo { .. }))
}

/// Runs `work` on all cores, and hands its results to `take` in order, for as long as that returns `true`.
///
/// `work` gets an image, or why its record or sample holds none. A read that the system or a server refuses ends the work.
pub(crate) fn for_each_image<T: Send + 'static>(
    source: Arc<dyn Source>,
    work: impl Fn(Result<&[u8], BoxError>) -> T + Send + Sync + 'static,
    mut take: impl FnMut(usize, T) -> Result<bool>,
) -> Result<()> {
    let plan = Plan::new(Sampler::sequential(source.len()), 16)?;
    for batch in
        &mut Loader::builder(Each(source, work).collate(collate::List), plan).prefetch_across_epochs(false).build()?
    {
        for (index, result) in batch?.into_data() {
            if !take(index, result)? {
                return Err(recordio::Error::Interrupted.into());
            }
        }
    }
    Ok(())
}
