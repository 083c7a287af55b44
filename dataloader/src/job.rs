//! The two kinds of job, behind the one task function that every executor runs.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::bad_samples::{self, Outcome, Repairs};
use crate::collate::{Arena, Collate};
use crate::error::indices;
use crate::fields::{List, Names};
use crate::finish::Gathering;
use crate::memory::{Block, Frozen, Layout, Part};
use crate::tensor::Placement;
use crate::{
    BadSamples, BoxError, Dataset, Error, Field, Fields, Fill, FilledBatch, Result, Row, Sample, Tensor, catch_panic,
};

/// What a loader's workers do. It makes batches of type `B`.
///
/// Get one from [`Job::rows`], [`Job::fields`], [`Dataset::batched`] or [`Dataset::collate`]. `S` is what a worker
/// hands back beside the batch's memory, and matters only to worker processes, for which it must be serializable.
pub struct Job<B, S = ()> {
    pub(crate) work: Arc<dyn Work>,
    pub(crate) assemble: Assemble<B>,
    staged: PhantomData<fn(S) -> S>,
}

/// Turns what the workers made into the caller's batch.
pub(crate) type Assemble<B> = Box<dyn Fn(RawBatch) -> Result<B, BoxError> + Send + Sync>;
pub(crate) type Staged = Box<dyn Any + Send>;
pub(crate) type Scratch = Option<Box<dyn Any + Send>>;

/// What the workers made of one batch.
pub(crate) struct RawBatch {
    pub staged: Staged,
    pub memory: Frozen,
    pub lists: Vec<List>,
    pub rows: usize,
}

impl RawBatch {
    fn tensors(&self, fields: &[Field]) -> Result<Vec<Tensor>> {
        let layout = Layout::new(fields, self.rows)?;
        let tensor = |(number, field): (usize, &Field)| {
            let (shape, offset) = (field.batch_shape(self.rows), layout.offset(number));
            Tensor::new(&self.memory, Placement { dtype: field.dtype, shape, offset })
        };
        fields.iter().enumerate().map(tensor).collect()
    }
}

impl Job<Vec<Tensor>> {
    /// A job that fills rows in place. Its batches hold one tensor for each field.
    pub fn rows(source: impl Fill) -> Self {
        let work = Rows::new(source);
        let fields = work.fields.clone();
        Self::new(Arc::new(work), move |batch| Ok(batch.tensors(&fields)?))
    }
}

impl Job<Fields> {
    /// As [`Job::rows`], but its batches have the names of the fields, and the lists.
    pub fn fields(source: impl Fill) -> Self {
        let work = Rows::new(source);
        let fields = work.fields.clone();
        let tensors = fields.iter().map(|field| field.name.clone()).collect();
        let names = Arc::new(Names { tensors, lists: work.lists.clone() });
        Self::new(Arc::new(work), move |batch| {
            Ok(Fields::new(Arc::clone(&names), batch.tensors(&fields)?, batch.lists))
        })
    }
}

impl<B, S> Job<B, S> {
    fn new(work: Arc<dyn Work>, assemble: impl Fn(RawBatch) -> Result<B, BoxError> + Send + Sync + 'static) -> Self {
        Self { work, assemble: Box::new(assemble), staged: PhantomData }
    }
}

impl<B: 'static, S: Send + 'static> Job<B, S> {
    pub(crate) fn collated<D: Dataset, C: Collate<D::Item, Batch = B, Staged = S>>(dataset: D, collate: C) -> Self {
        let work = Arc::new(Collated { dataset, collate });
        Self::new(work.clone(), move |batch| {
            let staged = batch.staged.downcast().map_err(|_| "the worker ran another kind of job")?;
            work.collate.read(*staged, &batch.memory)
        })
    }

    /// Changes each finished batch, on the consumer's thread.
    pub fn map<T>(self, change: impl Fn(B) -> Result<T, BoxError> + Send + Sync + 'static) -> Job<T, S> {
        Job::new(self.work, move |batch| change((self.assemble)(batch)?))
    }
}

/// Some rows of a batch, or all of it.
pub(crate) struct Task {
    pub samples: Vec<Sample>,
    pub room: Room,
    pub policy: BadSamples,
    /// Once set, nobody wants the result.
    pub cancelled: Arc<AtomicBool>,
    /// Where the rows go, if the job finishes its batches.
    pub gathering: Option<Arc<Gathering>>,
}

pub(crate) enum Room {
    Rows(Part),
    Whole(Block),
}

impl Task {
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub fn first_row(&self) -> usize {
        match &self.room {
            Room::Rows(part) => part.rows().start,
            Room::Whole(_) => 0,
        }
    }
}

pub(crate) struct Made {
    pub staged: Staged,
    pub repairs: Repairs,
    /// They hold the task's rows only.
    pub lists: Vec<List>,
    /// The bytes that a whole batch took.
    pub used: usize,
    /// Worker processes that died on the way.
    pub restarts: u64,
}

impl Made {
    pub fn nothing() -> Self {
        Self { staged: Box::new(()), repairs: Repairs::default(), lists: Vec::new(), used: 0, restarts: 0 }
    }
}

/// Gives a block of at least so many bytes.
pub(crate) type Grow<'a> = &'a mut dyn FnMut(usize) -> Result<Block>;

pub(crate) trait Work: Send + Sync {
    fn len(&self) -> usize;
    fn fingerprint(&self) -> u64;
    /// `None` for a job that makes whole batches.
    fn fields(&self) -> Option<&[Field]>;
    fn will_need(&self, _samples: &[Sample]) {}
    fn run(&self, task: &mut Task, scratch: &mut Scratch, grow: Grow<'_>) -> Result<Made>;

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

struct Rows<F> {
    source: F,
    fields: Vec<Field>,
    lists: Vec<String>,
    finishes: bool,
}

impl<F: Fill> Rows<F> {
    fn new(source: F) -> Self {
        Self { fields: source.fields(), lists: source.lists(), finishes: source.finishes(), source }
    }

    fn scratch(scratch: &mut Scratch) -> &mut F::Scratch {
        let scratch = scratch.get_or_insert_with(|| Box::new(F::Scratch::default()));
        scratch.downcast_mut().expect("a worker serves one job")
    }
}

impl<F: Fill> Work for Rows<F> {
    fn len(&self) -> usize {
        self.source.len()
    }

    fn fingerprint(&self) -> u64 {
        self.source.fingerprint()
    }

    fn fields(&self) -> Option<&[Field]> {
        Some(&self.fields)
    }

    fn will_need(&self, samples: &[Sample]) {
        self.source.will_need(samples);
    }

    fn run(&self, task: &mut Task, scratch: &mut Scratch, _: Grow<'_>) -> Result<Made> {
        let Room::Rows(part) = &mut task.room else { return Err(wrong_room()) };
        let scratch = Self::scratch(scratch);
        let (mut made, len) = (Made::nothing(), self.len());
        made.lists.resize_with(self.lists.len(), || vec![Vec::new(); part.rows().len()]);
        for (row, &sample) in part.rows().zip(&task.samples).take_while(|_| !task.cancelled.load(Ordering::Relaxed)) {
            let mut target = Row { part, fields: &self.fields, lists: &mut made.lists, row };
            let fill = |sample: &Sample| {
                // A bad sample may have written some before it failed.
                target.clear_items();
                self.source.fill(sample, &mut target, scratch)
            };
            if let Outcome::Blank(_) = made.repairs.attempt(task.policy, len, row, sample, fill)? {
                target.zero();
            }
        }
        Ok(made)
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

struct Collated<D, C> {
    dataset: D,
    collate: C,
}

impl<D: Dataset, C: Collate<D::Item>> Work for Collated<D, C> {
    fn len(&self) -> usize {
        self.dataset.len()
    }

    fn fingerprint(&self) -> u64 {
        self.dataset.fingerprint()
    }

    fn fields(&self) -> Option<&[Field]> {
        None
    }

    fn run(&self, task: &mut Task, _: &mut Scratch, grow: Grow<'_>) -> Result<Made> {
        let (mut made, len) = (Made::nothing(), self.len());
        let (mut items, mut blank_rows) = (Vec::with_capacity(task.samples.len()), Vec::new());
        let get = |sample: &Sample| self.dataset.item(sample.index, &mut sample.rng());
        for (row, &sample) in task.samples.iter().enumerate() {
            if task.is_cancelled() {
                return Ok(made);
            }
            items.push(match made.repairs.attempt(task.policy, len, row, sample, get)? {
                Outcome::Made(item) => item,
                // Only a good item can tell what shape the zeros have.
                Outcome::Blank(cause) => {
                    blank_rows.push(row);
                    bad_samples::substitute(sample, len, cause, get)?.1
                }
            });
        }
        let Room::Whole(block) = &mut task.room else { return Err(wrong_room()) };
        let mut arena = Arena { block, grow, used: 0, blank_rows: &blank_rows };
        let staged = catch_panic(|| self.collate.write(items, &mut arena));
        made.staged = Box::new(staged.map_err(|cause| Error::Collate { samples: indices(&task.samples), cause })?);
        made.used = arena.used;
        Ok(made)
    }
}

fn wrong_room() -> Error {
    Error::Invalid("the task is for another kind of job".to_owned())
}
