use std::ops::Deref;
use std::sync::Arc;

use sampler::Cursor;

use crate::{BadSample, Sample, State};

/// The data of one step, and which samples it holds. It dereferences to the data.
#[derive(Clone, Debug)]
pub struct Batch<B> {
    pub(crate) data: B,
    pub(crate) epoch: u64,
    pub(crate) samples: Vec<Sample>,
    pub(crate) bad_samples: Vec<BadSample>,
    pub(crate) after: Standing,
}

/// A state that is put together only if it is asked for.
#[derive(Clone, Debug)]
pub(crate) struct Standing(pub Arc<State>, pub Cursor);

impl Standing {
    pub fn state(&self) -> State {
        let mut state = State::clone(&self.0);
        state.epoch = self.1.epoch;
        state.cursor = self.1.position;
        state
    }
}

impl<B> Batch<B> {
    /// The data alone.
    pub fn into_data(self) -> B {
        self.data
    }

    /// The epoch that it belongs to.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// For each row, the sample's index and whether it is filler.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// The number of rows that are not filler. They come first, unless one of the rows is a bad sample's.
    pub fn real_rows(&self) -> usize {
        self.samples.iter().filter(|sample| !sample.filler).count()
    }

    /// The samples that failed, and were replaced or zeroed.
    pub fn bad_samples(&self) -> &[BadSample] {
        &self.bad_samples
    }

    /// The place right after this batch, to save with a checkpoint and give to [`Loader::load_state`](crate::Loader::load_state).
    pub fn state(&self) -> State {
        self.after.state()
    }

    pub(crate) fn try_map<T, E>(self, change: impl FnOnce(B, &[Sample]) -> Result<T, E>) -> Result<Batch<T>, E> {
        let Self { data, epoch, samples, bad_samples, after } = self;
        Ok(Batch { data: change(data, &samples)?, epoch, samples, bad_samples, after })
    }
}

impl<B> Deref for Batch<B> {
    type Target = B;

    fn deref(&self) -> &B {
        &self.data
    }
}
