//! Data sets: anything with a length and an item at each index.

mod adapters;
mod job;
mod sources;

pub use adapters::{Concat, Selection, Transform};

use crate::collate::{Collate, DefaultCollate};
use crate::{BoxError, Coming, Error, Job, Result, Rng, Sampler, catch_panic};

type DefaultOf<D> = <<D as Dataset>::Item as DefaultCollate>::Collate;
type JobOf<D, C> = Job<<C as Collate<<D as Dataset>::Item>>::Batch, <C as Collate<<D as Dataset>::Item>>::Staged>;

/// Items by index.
///
/// Vectors, slices and ndarrays (along their first axis) are data sets, and so is an `Arc` of one, which lets several
/// loaders share it. [`zip`] pairs two of them.
pub trait Dataset: Send + Sync + 'static {
    /// One sample.
    type Item;

    /// The number of samples.
    fn len(&self) -> usize;

    /// The sample at an index below the length. Take randomness from `rng` only, and runs can be repeated.
    fn item(&self, index: usize, rng: &mut Rng) -> Result<Self::Item, BoxError>;

    /// Tells this data set from others of the same length, so that a state of another one is refused.
    fn fingerprint(&self) -> u64 {
        0
    }

    /// See [`Fill::announce`](crate::Fill::announce).
    fn announce(&self, _indices: &[usize]) -> Option<Box<dyn Coming>> {
        None
    }

    /// Whether there are no samples.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A job that collates by the item's type: numbers and arrays are stacked, strings listed, and tuples taken apart.
    fn batched(self) -> JobOf<Self, DefaultOf<Self>>
    where
        Self: Sized,
        Self::Item: DefaultCollate,
    {
        self.collate(DefaultOf::<Self>::default())
    }

    /// A job that collates in a given way.
    fn collate<C: Collate<Self::Item>>(self, collate: C) -> JobOf<Self, C>
    where
        Self: Sized,
    {
        Job::collated(self, collate)
    }

    /// Changes each item, every time that it is read.
    fn transform<T, F>(self, change: F) -> Transform<Self, F>
    where
        Self: Sized,
        F: Fn(Self::Item, &mut Rng) -> Result<T, BoxError> + Send + Sync + 'static,
    {
        Transform { inner: self, change }
    }

    /// Changes the first of a pair, such as the image and not its label.
    fn transform_first<A, B, T, F>(self, change: F) -> impl Dataset<Item = (T, B)>
    where
        Self: Sized + Dataset<Item = (A, B)>,
        F: Fn(A, &mut Rng) -> Result<T, BoxError> + Send + Sync + 'static,
    {
        self.transform(move |(first, second), rng| Ok((change(first, rng)?, second)))
    }

    /// The samples that pass a test. It reads all of them now.
    fn filter(self, mut keep: impl FnMut(&Self::Item) -> bool) -> Result<Selection<Self>>
    where
        Self: Sized,
    {
        let mut kept = Vec::new();
        for index in 0..self.len() {
            let passes = catch_panic(|| Ok(keep(&self.item(index, &mut Rng::new(index as u64))?)));
            kept.extend(passes.map_err(|cause| Error::Sample { index, cause })?.then_some(index));
        }
        self.sample(&Sampler::subset(kept), 0)
    }

    /// One of `shards` consecutive stretches, whose lengths differ by at most one. To feed ranks, use
    /// [`Plan::rank`](crate::Plan::rank) instead, which gives them equal numbers of steps.
    fn shard(self, shard: usize, shards: usize) -> Result<Selection<Self>>
    where
        Self: Sized,
    {
        let sampler = Sampler::split(self.len(), shard, shards)?;
        self.sample(&sampler, 0)
    }

    /// The first `count` samples, or all if there are fewer.
    fn take(self, count: usize) -> Selection<Self>
    where
        Self: Sized,
    {
        let sampler = Sampler::sequential(count.min(self.len()));
        self.sample(&sampler, 0).expect("a range has an order")
    }

    /// The samples that a sampler gives in epoch 0 with this seed, in that order for good.
    fn sample(self, sampler: &Sampler, seed: u64) -> Result<Selection<Self>>
    where
        Self: Sized,
    {
        Selection::new(self, sampler, seed)
    }

    /// These samples, then those of `other`.
    fn chain<D: Dataset<Item = Self::Item>>(self, other: D) -> Concat<Self::Item>
    where
        Self: Sized,
        Self::Item: 'static,
    {
        Concat::new(vec![Box::new(self), Box::new(other)])
    }
}

/// Pairs the items of two data sets of the same length.
pub fn zip<A: Dataset, B: Dataset>(first: A, second: B) -> Result<impl Dataset<Item = (A::Item, B::Item)>> {
    if first.len() != second.len() {
        return Err(Error::Invalid(format!(
            "data sets of {} and {} samples cannot be paired",
            first.len(),
            second.len()
        )));
    }
    Ok(adapters::Zip(first, second))
}

fn out_of_range(index: usize, len: usize) -> BoxError {
    format!("index {index} is past the end of {len} samples").into()
}
