//! Brings the rows of a batch together again, for the worker that fills the last of them to finish it.

use std::sync::{Mutex, PoisonError};

use crate::bad_samples::Repairs;
use crate::memory::Part;
use crate::{Error, Result, Rng, Sample};

/// Keeps a batch's stream apart from those of its rows and their substitutes. Released bytes depend on it.
const BATCH_STREAM: u64 = u64::from_le_bytes(*b"finishes");

/// A batch whose rows are all there, as [`Fill::finish`](crate::Fill::finish) gets it.
pub struct FilledBatch<'a> {
    all_rows: Part,
    samples: Vec<Sample>,
    epoch: u64,
    rng: &'a Rng,
}

impl FilledBatch<'_> {
    /// The sample of each row, after bad ones were replaced.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// The epoch that the batch belongs to.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The batch's own random stream, from its start. It depends on seed, epoch and the position of the first row.
    pub fn rng(&self) -> Rng {
        self.rng.clone()
    }

    /// All rows of a field, as bytes that are aligned for its dtype.
    pub fn bytes(&mut self, field: usize) -> Result<&mut [u8]> {
        let count = self.all_rows.field_count();
        if field >= count {
            return Err(Error::no_such("field", field, count));
        }
        Ok(self.all_rows.field_mut(field))
    }
}

/// Where the tasks of one batch leave their rows.
pub(crate) struct Gathering {
    epoch: u64,
    rng: Rng,
    tasks: usize,
    arrived: Mutex<Arrived>,
}

struct Arrived {
    parts: Vec<Part>,
    samples: Vec<Sample>,
    has_failed: bool,
}

impl Gathering {
    /// `planned` has at least one sample.
    pub fn new(epoch: u64, planned: Vec<Sample>, tasks: usize) -> Self {
        let rng = Rng::new(sampler::fingerprint([BATCH_STREAM, planned[0].rng().next_u64()]));
        let arrived = Arrived { parts: Vec::with_capacity(tasks), samples: planned, has_failed: false };
        Self { epoch, rng, tasks, arrived: Mutex::new(arrived) }
    }

    /// Takes a task's rows, with no `repairs` if it failed. The last task gets the batch, unless one has failed.
    ///
    /// Either way no part stays here after the last task, so the block is whole once that task has answered.
    pub fn arrive(&self, part: Part, repairs: Option<&Repairs>) -> Option<FilledBatch<'_>> {
        let mut arrived = self.arrived.lock().unwrap_or_else(PoisonError::into_inner);
        arrived.parts.push(part);
        match repairs {
            Some(repairs) => repairs.apply(&mut arrived.samples),
            None => arrived.has_failed = true,
        }
        if arrived.parts.len() < self.tasks {
            return None;
        }
        let parts = std::mem::take(&mut arrived.parts);
        if arrived.has_failed {
            return None;
        }
        let samples = std::mem::take(&mut arrived.samples);
        Some(FilledBatch { all_rows: Part::join(parts), samples, epoch: self.epoch, rng: &self.rng })
    }
}
