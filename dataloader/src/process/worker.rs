//! The worker's side.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sampler::Population;
use serde::Serialize;
use serde::de::DeserializeOwned;
use shm_storage::{Attachment, Channel, RawSegment};

use super::protocol::{self, GREETING, Reply, Request, Slots, WORKER_VARIABLE, decode, encode};
use crate::bad_samples::Recovery;
use crate::memory::{Block, Layout, Part};
use crate::task::{Scratch, Staged, Task, TaskMemory, Work};
use crate::{BoxError, Error, Job, Result, catch_panic};

type Build = Box<dyn FnOnce(&[u8], Vec<Attachment>) -> Result<Served, BoxError>>;

struct Served {
    work: Arc<dyn Work>,
    staged_type: &'static str,
    /// Appends the staged value to a message.
    write_staged: fn(Staged, Vec<u8>) -> Result<Vec<u8>, BoxError>,
}

/// The jobs that this program can do as a worker.
#[derive(Default)]
#[must_use]
pub struct Registry(BTreeMap<String, Build>);

impl Registry {
    /// A registry with no jobs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a function that builds a job from the spec and the shared memory of a [`Spawn`](super::Spawn).
    pub fn register<Spec, B, S>(
        mut self,
        name: &str,
        build: impl FnOnce(Spec, Vec<Attachment>) -> Result<Job<B, S>, BoxError> + 'static,
    ) -> Self
    where
        Spec: DeserializeOwned,
        S: Serialize + 'static,
    {
        let write_staged = |staged: Staged, message| {
            let staged = staged.downcast::<S>().map_err(|_| "the job staged another type")?;
            postcard::to_extend(&staged, message).map_err(|error| format!("cannot serialize the batch: {error}").into())
        };
        let build = move |spec: &[u8], shared| {
            Ok(Served {
                work: build(decode(spec)?.0, shared)?.work,
                staged_type: std::any::type_name::<S>(),
                write_staged,
            })
        };
        self.0.insert(name.to_owned(), Box::new(build));
        self
    }

    /// If this process was started as a worker, does that work and exits. Otherwise it returns at once.
    ///
    /// Call it before anything else in `main`, since a worker runs all that comes before it.
    pub fn serve(self) {
        let Some(channel) = channel_to_loader().transpose() else { return };
        let failure = channel.map_err(BoxError::from).and_then(|channel| self.work(channel)).err();
        let failure = failure.filter(|error| !matches!(error.downcast_ref(), Some(shm_storage::Error::Closed)));
        if let Some(error) = &failure {
            let _ = writeln!(std::io::stderr(), "recfeed worker: {error}");
        }
        std::process::exit(failure.is_some().into());
    }

    fn work(mut self, mut channel: Channel) -> Result<(), BoxError> {
        channel.exit_with_parent()?;
        channel.send(GREETING.as_bytes(), [])?;
        let setup = channel.receive()?;
        let (Request::Setup { name }, spec) = decode(&setup.bytes)? else { return Err(OUT_OF_TURN.into()) };
        let served = match self.0.remove(&name) {
            Some(build) => catch_panic(|| build(spec, setup.attachments)),
            None => Err(format!("no job is registered as {name:?}; there are {:?}", self.0.keys()).into()),
        };
        let served = match served {
            Ok(served) => served,
            Err(error) => return Ok(channel.send(&encode(&Reply::failure(error)), [])?),
        };
        let job = protocol::describe(&*served.work, served.staged_type);
        let revision = served.work.revision();
        channel.send(&encode(&Reply::Ready { job, revision }), [])?;
        drop(setup.bytes);

        let mut link = ParentLink { channel, slots: HashMap::new(), population: None };
        let mut scratch = None;
        loop {
            let task = link.next_task(&*served.work)?;
            let reply = catch_panic(|| link.perform(&served, task, &mut scratch));
            link.channel.send(&reply.unwrap_or_else(|error| encode(&Reply::failure(error))), [])?;
        }
    }
}

impl std::fmt::Debug for Registry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

const OUT_OF_TURN: &str = "the parent spoke out of turn";

fn channel_to_loader() -> shm_storage::Result<Option<Channel>> {
    if std::env::var_os(WORKER_VARIABLE).is_some() { Channel::from_parent() } else { Ok(None) }
}

/// A worker that runs past a missing `serve` reaches the code that starts workers. Without this, so would those.
pub(super) fn refuse_if_unserved() -> Result<()> {
    const REASON: &str = "a worker ran on into the main program; call `Registry::serve` first thing in `main`";
    static UNSERVED: AtomicBool = AtomicBool::new(false);
    if let Some(channel) = channel_to_loader().transpose() {
        UNSERVED.store(true, Ordering::Relaxed);
        let _ = channel.and_then(|mut channel| channel.send(REASON.as_bytes(), []));
    }
    if UNSERVED.load(Ordering::Relaxed) { Err(Error::Start(REASON.to_owned())) } else { Ok(()) }
}

struct ParentLink {
    channel: Channel,
    slots: HashMap<usize, RawSegment>,
    population: Option<Arc<Population>>,
}

impl ParentLink {
    fn next_task(&mut self, work: &dyn Work) -> Result<Task, BoxError> {
        let message = self.channel.receive()?;
        let Request::Task { samples, policy, population, slots, rows } = decode(&message.bytes)?.0 else {
            return Err(OUT_OF_TURN.into());
        };
        let block = self.borrow(slots, message.attachments)?;
        let group = samples.first().map_or(0, |sample| sample.group);
        let memory = match rows.zip(work.fields()) {
            Some((rows, fields)) => TaskMemory::Part(
                Part::of(block, Layout::new(fields.of(group)?, rows.in_batch)?, rows.lent)
                    .ok_or("the rows do not fit the batch")?,
            ),
            None => TaskMemory::Whole(block),
        };
        self.population = population.map(Arc::new).or(self.population.take());
        let recovery = Recovery { policy, population: self.population.clone() };
        Ok(Task { samples, memory, recovery, cancelled: Arc::default(), gathering: None })
    }

    /// Takes the task by value, so that its memory is let go before the reply is sent.
    fn perform(&mut self, served: &Served, mut task: Task, scratch: &mut Scratch) -> Result<Vec<u8>, BoxError> {
        let output = served
            .work
            .run(&mut task, scratch, &mut |len| self.grow(len).map_err(|error| Error::Memory(error.to_string())))?;
        (served.write_staged)(
            output.staged,
            encode(&Reply::Done { repairs: output.repairs, lists: output.lists, used: output.used }),
        )
    }

    fn grow(&mut self, len: usize) -> Result<Block, BoxError> {
        self.channel.send(&encode(&Reply::Grow(len)), [])?;
        let message = self.channel.receive()?;
        let Request::Grown(slots) = decode(&message.bytes)?.0 else { return Err(OUT_OF_TURN.into()) };
        self.borrow(slots?, message.attachments)
    }

    fn borrow(&mut self, Slots { expired, lent }: Slots, mut attachments: Vec<Attachment>) -> Result<Block, BoxError> {
        expired.iter().for_each(|slot| drop(self.slots.remove(slot)));
        let Some(slot) = lent else { return Ok(Block::empty()) };
        if let Some(attachment) = attachments.pop() {
            let segment = RawSegment::try_from(attachment)?;
            segment.close_handle();
            self.slots.insert(slot, segment);
        }
        let segment = self.slots.get(&slot).ok_or("the parent lent a segment that it never sent")?;
        // SAFETY: the parent's proxy holds this block, or this task's rows of it, untouched until it has our reply or has
        // reaped us. A block that was outgrown is dropped by the arena before anything more is sent.
        Ok(unsafe { Block::borrowed(segment.clone()) })
    }
}
