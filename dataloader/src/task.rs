//! The one task function that every executor runs, for both kinds of job.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::bad_samples::{Recovery, Repairs};
use crate::fields::ByteList;
use crate::finish::Gathering;
use crate::group_fields::GroupFields;
use crate::memory::{Block, Grow, Part};
use crate::{Coming, Error, FilledBatch, Result, Sample};

pub(crate) type Staged = Box<dyn Any + Send>;
pub(crate) type Scratch = Option<Box<dyn Any + Send>>;

/// Some rows of a batch, or all of it.
pub(crate) struct Task {
    pub samples: Vec<Sample>,
    pub memory: TaskMemory,
    pub recovery: Recovery,
    /// Once set, nobody wants the result.
    pub cancelled: Arc<AtomicBool>,
    /// Where the rows go, if the job finishes its batches.
    pub gathering: Option<Arc<Gathering>>,
}

/// What a task writes.
pub(crate) enum TaskMemory {
    Part(Part),
    Whole(Block),
}

impl Task {
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub fn first_row(&self) -> usize {
        match &self.memory {
            TaskMemory::Part(part) => part.rows().start,
            TaskMemory::Whole(_) => 0,
        }
    }
}

/// What a task gives back beside the memory that it wrote.
pub(crate) struct TaskOutput {
    pub staged: Staged,
    pub repairs: Repairs,
    /// They hold the task's rows only.
    pub lists: Vec<ByteList>,
    /// The bytes that a whole batch took.
    pub used: usize,
    /// Worker processes that died on the way.
    pub restarts: u64,
}

impl TaskOutput {
    pub fn nothing() -> Self {
        Self { staged: Box::new(()), repairs: Repairs::default(), lists: Vec::new(), used: 0, restarts: 0 }
    }
}

pub(crate) trait Work: Send + Sync {
    fn len(&self) -> usize;
    fn fingerprint(&self) -> u64;
    #[cfg(feature = "process")]
    fn revision(&self) -> u64 {
        0
    }
    /// `None` for a job that makes whole batches.
    fn fields(&self) -> Option<&GroupFields>;
    fn will_need(&self, _samples: &[Sample]) {}
    fn announce(&self, samples: &[Sample]) -> Option<Box<dyn Coming>>;
    fn run(&self, task: &mut Task, scratch: &mut Scratch, grow: Grow<'_>) -> Result<TaskOutput>;

    #[cfg(feature = "process")]
    fn lists(&self) -> &[String] {
        &[]
    }

    fn finishes(&self) -> bool {
        false
    }

    fn finish(&self, _batch: &mut FilledBatch<'_>, _scratch: &mut Scratch) -> Result<()> {
        Ok(())
    }

    /// The text that states and worker processes are checked against.
    fn describe(&self) -> String {
        format!("{} samples, fingerprint {:016x}", self.len(), self.fingerprint())
    }
}

pub(crate) fn wrong_kind_of_task() -> Error {
    Error::Invalid("the task is for another kind of job".to_owned())
}
