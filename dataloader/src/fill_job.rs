//! The job of a [`Fill`], whose tasks share the rows of a batch.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::bad_samples::Outcome;
use crate::error::indices;
use crate::fields::Names;
use crate::group_fields::GroupFields;
use crate::job::RawBatch;
use crate::memory::{Grow, Layout};
use crate::task::{Scratch, Task, TaskMemory, TaskOutput, Work, wrong_kind_of_task};
use crate::tensor::Placement;
use crate::{Coming, Error, Field, Fields, Fill, FilledBatch, Job, Result, Row, Sample, Tensor, catch_panic};

impl Job<Vec<Tensor>> {
    /// A job that fills rows in place. Its batches hold one tensor for each field.
    pub fn rows(source: impl Fill) -> Self {
        let work = FillWork::new(source);
        let fields = work.fields.clone();
        Self::new(Arc::new(work), move |batch| Ok(tensors(&batch, &fields)?))
    }
}

impl Job<Fields> {
    /// As [`Job::rows`], but its batches have the names of the fields, and the lists.
    pub fn fields(source: impl Fill) -> Self {
        let work = FillWork::new(source);
        let fields = work.fields.clone();
        let tensor_names = fields.0.iter().take(1).flatten().map(|field| field.name.clone()).collect();
        let names = Arc::new(Names { tensors: tensor_names, lists: work.lists.clone() });
        Self::new(Arc::new(work), move |batch| {
            Ok(Fields::new(Arc::clone(&names), tensors(&batch, &fields)?, batch.lists))
        })
    }
}

fn tensors(batch: &RawBatch, fields: &GroupFields) -> Result<Vec<Tensor>> {
    let fields = fields.of(batch.group)?;
    let layout = Layout::new(fields, batch.rows)?;
    let tensor = |(number, field): (usize, &Field)| {
        let shape = field.batch_shape(batch.rows);
        let offset = layout.offset(number);
        Tensor::new(&batch.memory, Placement { dtype: field.dtype, shape, offset })
    };
    fields.iter().enumerate().map(tensor).collect()
}

struct FillWork<F> {
    source: F,
    fields: GroupFields,
    lists: Vec<String>,
    finishes: bool,
}

impl<F: Fill> FillWork<F> {
    fn new(source: F) -> Self {
        Self {
            fields: GroupFields(source.fields_by_group()),
            lists: source.lists(),
            finishes: source.finishes(),
            source,
        }
    }

    fn scratch(scratch: &mut Scratch) -> &mut F::Scratch {
        let scratch = scratch.get_or_insert_with(|| Box::new(F::Scratch::default()));
        scratch.downcast_mut().expect("a worker serves one job")
    }
}

impl<F: Fill> Work for FillWork<F> {
    fn len(&self) -> usize {
        self.source.len()
    }

    #[cfg(feature = "process")]
    fn revision(&self) -> u64 {
        self.source.revision()
    }

    fn fingerprint(&self) -> u64 {
        self.source.fingerprint()
    }

    fn fields(&self) -> Option<&GroupFields> {
        Some(&self.fields)
    }

    fn will_need(&self, samples: &[Sample]) {
        self.source.will_need(samples);
    }

    fn announce(&self, samples: &[Sample]) -> Option<Box<dyn Coming>> {
        self.source.announce(samples)
    }

    fn run(&self, task: &mut Task, scratch: &mut Scratch, _: Grow<'_>) -> Result<TaskOutput> {
        let TaskMemory::Part(part) = &mut task.memory else { return Err(wrong_kind_of_task()) };
        let scratch = Self::scratch(scratch);
        let mut output = TaskOutput::nothing();
        let len = self.len();
        output.lists.resize_with(self.lists.len(), || vec![Vec::new(); part.rows().len()]);
        for (row, &sample) in part.rows().zip(&task.samples).take_while(|_| !task.cancelled.load(Ordering::Relaxed)) {
            let mut target = Row { part, fields: self.fields.of(sample.group)?, lists: &mut output.lists, row };
            let fill = |sample: &Sample| {
                // A bad sample may have written some before it failed.
                target.clear_items();
                self.source.fill(sample, &mut target, scratch)
            };
            if let Outcome::Blank(_) = output.repairs.attempt(&task.recovery, len, row, sample, fill)? {
                target.zero();
            }
        }
        Ok(output)
    }

    #[cfg(feature = "process")]
    fn lists(&self) -> &[String] {
        &self.lists
    }

    fn finishes(&self) -> bool {
        self.finishes
    }

    fn finish(&self, batch: &mut FilledBatch<'_>, scratch: &mut Scratch) -> Result<()> {
        catch_panic(|| self.source.finish(batch, Self::scratch(scratch)))
            .map_err(|cause| Error::Collate { samples: indices(batch.samples()), cause })
    }
}
