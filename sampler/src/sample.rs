use crate::rng::{Purpose, Rng};

/// One row of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Sample {
    /// The sample's index in the data set.
    pub index: usize,
    /// Whether the row only fills the batch up, and should count in no loss or metric.
    pub filler: bool,
    /// The group that its batch is of, in [`Batches::of_groups`](crate::Batches::of_groups). Elsewhere it is 0.
    pub group: u16,
    stream: u64,
}

impl Sample {
    pub(crate) fn new(index: usize, filler: bool, seed: u64, epoch: u64, position: usize) -> Self {
        Self { index, filler, group: 0, stream: Rng::keyed(Purpose::Sample, seed, epoch, position as u64).next_u64() }
    }

    /// The samples of some indices that follow each other from a position on.
    pub(crate) fn run(indices: &[usize], seed: u64, epoch: u64, start: usize) -> Vec<Self> {
        (start..).zip(indices).map(|(position, &index)| Self::new(index, false, seed, epoch, position)).collect()
    }

    /// The row's random stream, from its start. It depends on seed, epoch and position, and not on batch size or ranks.
    pub fn rng(&self) -> Rng {
        Rng::new(self.stream)
    }

    /// A sample of a data set of `len`, drawn from this one's stream to stand in for it, and marked as filler.
    pub fn substitute(&self, len: usize) -> Self {
        let mut rng = self.rng();
        Self { index: rng.below(len), filler: true, group: self.group, stream: rng.next_u64() }
    }
}
