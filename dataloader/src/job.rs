//! A job: the workers' side, and the step that gives their result its type.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::BoxError;
use crate::fields::ByteList;
use crate::memory::Frozen;
use crate::task::{Staged, Work};

/// What a loader's workers do. It makes batches of type `B`.
///
/// Get one from [`Job::rows`], [`Job::fields`], [`Dataset::batched`](crate::Dataset::batched) or
/// [`Dataset::collate`](crate::Dataset::collate). `S` is what a worker hands back beside the batch's memory, and matters
/// only to worker processes, for which it must be serializable.
pub struct Job<B, S = ()> {
    pub(crate) work: Arc<dyn Work>,
    pub(crate) assemble: Assemble<B>,
    staged: PhantomData<fn(S) -> S>,
}

/// Turns what the workers made into the caller's batch.
pub(crate) type Assemble<B> = Box<dyn Fn(RawBatch) -> Result<B, BoxError> + Send + Sync>;

/// What the workers made of one batch.
pub(crate) struct RawBatch {
    pub staged: Staged,
    pub memory: Frozen,
    pub lists: Vec<ByteList>,
    pub rows: usize,
    pub group: u16,
}

impl<B, S> Job<B, S> {
    pub(crate) fn new(
        work: Arc<dyn Work>,
        assemble: impl Fn(RawBatch) -> Result<B, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self { work, assemble: Box::new(assemble), staged: PhantomData }
    }
}

impl<B: 'static, S: Send + 'static> Job<B, S> {
    /// Changes each finished batch, on the consumer's thread.
    pub fn map<T>(self, change: impl Fn(B) -> Result<T, BoxError> + Send + Sync + 'static) -> Job<T, S> {
        Job::new(self.work, move |batch| change((self.assemble)(batch)?))
    }
}
