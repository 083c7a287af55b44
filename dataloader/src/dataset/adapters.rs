//! Data sets made from others.

use sampler::{Order, fingerprint};

use super::{Dataset, out_of_range};
use crate::{BoxError, Coming, Result, Rng, Sampler};

/// See [`Dataset::transform`].
pub struct Transform<D, F> {
    pub(super) inner: D,
    pub(super) change: F,
}

impl<T, D: Dataset, F: Fn(D::Item, &mut Rng) -> Result<T, BoxError> + Send + Sync + 'static> Dataset
    for Transform<D, F>
{
    type Item = T;

    fn len(&self) -> usize {
        self.inner.len()
    }

    fn item(&self, index: usize, rng: &mut Rng) -> Result<T, BoxError> {
        (self.change)(self.inner.item(index, rng)?, rng)
    }

    fn fingerprint(&self) -> u64 {
        self.inner.fingerprint()
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        self.inner.announce(indices)
    }
}

/// Some samples of a data set, in a fixed order. See [`Dataset::sample`].
pub struct Selection<D> {
    inner: D,
    order: Order,
    len: usize,
    fingerprint: u64,
}

impl<D: Dataset> Selection<D> {
    pub(super) fn new(inner: D, sampler: &Sampler, seed: u64) -> Result<Self> {
        let description = sampler.to_string();
        let words =
            [inner.fingerprint(), inner.len() as u64, seed].into_iter().chain(description.bytes().map(u64::from));
        Ok(Self { order: sampler.order(seed, 0)?, len: sampler.len(), fingerprint: fingerprint(words), inner })
    }
}

impl<D: Dataset> Dataset for Selection<D> {
    type Item = D::Item;

    fn len(&self) -> usize {
        self.len
    }

    fn item(&self, index: usize, rng: &mut Rng) -> Result<D::Item, BoxError> {
        match self.order.get(index).ok_or_else(|| out_of_range(index, self.len))? {
            chosen if chosen < self.inner.len() => self.inner.item(chosen, rng),
            chosen => Err(out_of_range(chosen, self.inner.len())),
        }
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        let chosen = indices.iter().filter_map(|&index| self.order.get(index));
        self.inner.announce(&chosen.filter(|&index| index < self.inner.len()).collect::<Vec<_>>())
    }
}

/// Data sets, one after the other.
pub struct Concat<T> {
    parts: Vec<Box<dyn Dataset<Item = T>>>,
    /// One more than there are parts.
    starts: Vec<usize>,
}

impl<T: 'static> Concat<T> {
    /// Joins any number of data sets. For two, there is [`Dataset::chain`].
    pub fn new(parts: Vec<Box<dyn Dataset<Item = T>>>) -> Self {
        let mut starts = vec![0_usize];
        parts.iter().enumerate().for_each(|(number, part)| starts.push(starts[number].saturating_add(part.len())));
        Self { parts, starts }
    }
}

impl<T: 'static> Dataset for Concat<T> {
    type Item = T;

    fn len(&self) -> usize {
        self.starts[self.parts.len()]
    }

    fn item(&self, index: usize, rng: &mut Rng) -> Result<T, BoxError> {
        let number = self.starts.partition_point(|&start| start <= index) - 1;
        self.parts.get(number).ok_or_else(|| out_of_range(index, self.len()))?.item(index - self.starts[number], rng)
    }

    fn fingerprint(&self) -> u64 {
        fingerprint(self.parts.iter().flat_map(|part| [part.len() as u64, part.fingerprint()]))
    }

    /// Each part is asked even if it has no sample in this batch, since a loader takes one `None` for all batches.
    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        <dyn Coming>::joined(self.parts.iter().zip(self.starts.windows(2)).map(|(part, bounds)| {
            let own = indices.iter().filter(|index| (bounds[0]..bounds[1]).contains(index));
            part.announce(&own.map(|index| index - bounds[0]).collect::<Vec<_>>())
        }))
    }
}

pub(super) struct Zip<A, B>(pub A, pub B);

impl<A: Dataset, B: Dataset> Dataset for Zip<A, B> {
    type Item = (A::Item, B::Item);

    fn len(&self) -> usize {
        self.0.len()
    }

    fn item(&self, index: usize, rng: &mut Rng) -> Result<Self::Item, BoxError> {
        Ok((self.0.item(index, rng)?, self.1.item(index, rng)?))
    }

    fn fingerprint(&self) -> u64 {
        fingerprint([self.0.fingerprint(), self.1.fingerprint()])
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        <dyn Coming>::joined([self.0.announce(indices), self.1.announce(indices)])
    }
}
