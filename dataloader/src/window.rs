//! A batch between being planned and being handed out.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sampler::{Cursor, State};

use crate::batch::Standing;
use crate::error::indices;
use crate::executor::Done;
use crate::fields::ByteList;
use crate::job::RawBatch;
use crate::memory::Block;
use crate::task::Staged;
use crate::{BadSample, Batch, Coming, Error, Result, Sample};

/// Dropping it cancels its tasks. Its memory is reused only when they have let go of it too.
pub(crate) struct Pending {
    pub id: u64,
    pub at: Cursor,
    /// Where the loader stands once this batch is handed out.
    pub after: Cursor,
    pub samples: Vec<Sample>,
    /// The rows of each task that has not answered.
    pub unfinished: VecDeque<Range<usize>>,
    pub block: Option<Arc<Block>>,
    pub cancelled: Arc<AtomicBool>,
    pub coming: Option<Box<dyn Coming>>,
    staged: Option<Staged>,
    lists: Vec<ByteList>,
    bad_samples: Vec<BadSample>,
    /// The error of the earliest rows, so that it does not depend on which worker was faster.
    failure: Option<(usize, Error)>,
}

impl Pending {
    pub fn new(id: u64, at: Cursor, after: Cursor, samples: Vec<Sample>) -> Self {
        Self {
            id,
            at,
            after,
            samples,
            unfinished: VecDeque::new(),
            block: None,
            cancelled: Arc::default(),
            coming: None,
            staged: None,
            lists: Vec::new(),
            bad_samples: Vec::new(),
            failure: None,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.unfinished.is_empty()
    }

    pub fn fail(&mut self, first_row: usize, error: Error) {
        if self.ends_epoch() {
            return;
        }
        let ends_epoch = matches!(error, Error::Unavailable { .. });
        if ends_epoch {
            // The other tasks would each wait for the same outage.
            self.cancel();
        }
        if ends_epoch || self.failure.as_ref().is_none_or(|(earliest, _)| first_row < *earliest) {
            self.failure = Some((first_row, error));
        }
    }

    pub fn ends_epoch(&self) -> bool {
        matches!(self.failure, Some((_, Error::Unavailable { .. })))
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Stops waiting for the tasks that are left, and returns their samples.
    pub fn abandon(&mut self) -> Vec<usize> {
        self.cancel();
        self.unfinished.drain(..).flat_map(|rows| indices(&self.samples[rows])).collect()
    }

    pub fn absorb(&mut self, done: Done) {
        if let Some(place) = self.unfinished.iter().position(|rows| rows.start == done.first_row) {
            self.unfinished.remove(place);
        }
        if let Some(block) = done.block {
            self.block = Some(Arc::new(block));
        }
        match done.result {
            Ok(output) => {
                output.repairs.apply(&mut self.samples);
                self.place_items(done.first_row, output.lists);
                self.bad_samples.extend(output.repairs.reports);
                self.staged = Some(output.staged);
            }
            Err(error) => self.fail(done.first_row, error),
        }
    }

    fn place_items(&mut self, first_row: usize, of_task: Vec<ByteList>) {
        if self.lists.len() < of_task.len() {
            self.lists.resize_with(of_task.len(), || vec![Vec::new(); self.samples.len()]);
        }
        for (list, items) in self.lists.iter_mut().zip(of_task) {
            for (place, item) in list[first_row..].iter_mut().zip(items) {
                *place = item;
            }
        }
    }

    pub fn into_batch(mut self, identity: &Arc<State>) -> Result<Batch<RawBatch>> {
        if let Some((_, error)) = self.failure.take() {
            return Err(error);
        }
        let block = self.block.take().and_then(Arc::into_inner).expect("every task has answered");
        self.bad_samples.sort_by_key(|bad| bad.row);
        Ok(Batch {
            data: RawBatch {
                staged: self.staged.take().expect("a batch has a task"),
                memory: block.freeze(),
                group: self.samples.first().map_or(0, |sample| sample.group),
                lists: std::mem::take(&mut self.lists),
                rows: self.samples.len(),
            },
            epoch: self.at.epoch,
            samples: std::mem::take(&mut self.samples),
            bad_samples: std::mem::take(&mut self.bad_samples),
            after: Standing(Arc::clone(identity), self.after),
        })
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.cancel();
    }
}
