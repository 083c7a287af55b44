//! Work on every record of a reader.

use std::sync::Arc;

use dataloader::{Dataset, Loader, Plan, Sampler, collate};
use recordio::Reader;

use crate::error::Result;
use crate::{BoxError, Rng};

/// Runs `work` on all cores, and hands its results to `take` in order, for as long as that returns `true`.
pub(crate) fn for_each_record<T: Send + 'static>(
    reader: Arc<Reader>,
    work: impl Fn(&[u8]) -> Result<T, BoxError> + Send + Sync + 'static,
    mut take: impl FnMut(usize, T) -> Result<bool>,
) -> Result<()> {
    struct Each<F>(Arc<Reader>, F);

    impl<T, F: Fn(&[u8]) -> Result<T, BoxError> + Send + Sync + 'static> Dataset for Each<F> {
        type Item = (usize, T);

        fn len(&self) -> usize {
            self.0.len()
        }

        fn item(&self, index: usize, _: &mut Rng) -> Result<Self::Item, BoxError> {
            Ok((index, self.1(self.0.read(index, &mut Vec::new())?)?))
        }
    }

    let plan = Plan::new(Sampler::sequential(reader.len()), 16)?;
    for batch in &mut Loader::new(Each(reader, work).collate(collate::List), plan)? {
        for (index, result) in batch?.into_data() {
            if !take(index, result)? {
                return Err(recordio::Error::Interrupted.into());
            }
        }
    }
    Ok(())
}
