//! The job of a [`Dataset`], whose tasks each make a whole batch.

use std::sync::Arc;

use super::Dataset;
use crate::bad_samples::Outcome;
use crate::collate::{Arena, Collate};
use crate::error::{indices, reserved};
use crate::group_fields::GroupFields;
use crate::memory::Grow;
use crate::task::{Scratch, Task, TaskMemory, TaskOutput, Work, wrong_kind_of_task};
use crate::{Coming, Error, Job, Result, Sample, catch_panic};

impl<B, S: 'static> Job<B, S> {
    pub(super) fn collated<D: Dataset, C: Collate<D::Item, Batch = B, Staged = S>>(dataset: D, collate: C) -> Self {
        let work = Arc::new(DatasetWork { dataset, collate });
        Self::new(work.clone(), move |batch| {
            let staged = batch.staged.downcast().map_err(|_| "the worker ran another kind of job")?;
            work.collate.read(*staged, &batch.memory)
        })
    }
}

struct DatasetWork<D, C> {
    dataset: D,
    collate: C,
}

impl<D: Dataset, C: Collate<D::Item>> Work for DatasetWork<D, C> {
    fn len(&self) -> usize {
        self.dataset.len()
    }

    fn fingerprint(&self) -> u64 {
        self.dataset.fingerprint()
    }

    fn fields(&self) -> Option<&GroupFields> {
        None
    }

    fn announce(&self, samples: &[Sample]) -> Option<Box<dyn Coming>> {
        self.dataset.announce(&indices(samples))
    }

    fn run(&self, task: &mut Task, _: &mut Scratch, grow: Grow<'_>) -> Result<TaskOutput> {
        let mut output = TaskOutput::nothing();
        let len = self.len();
        let mut items = reserved(task.samples.len())?;
        let mut blank_rows = Vec::new();
        let get = |sample: &Sample| self.dataset.item(sample.index, &mut sample.rng());
        for (row, &sample) in task.samples.iter().enumerate() {
            if task.is_cancelled() {
                return Ok(output);
            }
            items.push(match output.repairs.attempt(&task.recovery, len, row, sample, get)? {
                Outcome::Good(item) => item,
                // Only a good item can tell what shape the zeros have.
                Outcome::Blank(cause) => {
                    blank_rows.push(row);
                    task.recovery.substitute(sample, len, cause, get)?.1
                }
            });
        }
        let TaskMemory::Whole(block) = &mut task.memory else { return Err(wrong_kind_of_task()) };
        let mut arena = Arena { block, grow, used: 0, blank_rows: &blank_rows };
        let staged = catch_panic(|| self.collate.write(items, &mut arena));
        output.staged = Box::new(staged.map_err(|cause| Error::Collate { samples: indices(&task.samples), cause })?);
        output.used = arena.used;
        Ok(output)
    }
}
