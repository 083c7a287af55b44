//! The thread that stands in for a worker process: it hands a task over, waits, and replaces the worker if need be.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::Spawn;
use super::child::{Broken, Patience, Process};
use super::protocol::{GREETING, LentRows, Reply, Request, decode, encode};
use crate::error::indices;
use crate::executor::{Closing, Runner};
use crate::memory::{Block, Pool};
use crate::task::{Scratch, Staged, Task, TaskMemory, TaskOutput, Work};
use crate::{BoxError, Error, FilledBatch, Result};

/// A worker that is killed while it starts is no reason to fail, but a program that always exits is.
const MAX_STARTS: usize = 5;

pub(super) type ReadStaged = fn(&[u8]) -> Result<Staged, BoxError>;

pub(super) struct Shared {
    pub spawn: Spawn,
    pub read_staged: ReadStaged,
    /// What the workers' jobs must be.
    pub job: String,
    /// The parent's own job, which finishes the batches.
    pub work: Arc<dyn Work>,
    pub pool: Pool,
    pub timeout: Option<Duration>,
}

pub(super) struct Proxy {
    shared: Arc<Shared>,
    closing: Closing,
    process: Option<Process>,
    /// That of the first process's data.
    revision: OnceLock<u64>,
    restarts: u64,
    scratch: Scratch,
}

impl Proxy {
    pub fn start(shared: Arc<Shared>, closing: Closing) -> Result<Self> {
        let process = Some(Process::start(&shared.spawn)?);
        Ok(Self { process, shared, closing, revision: OnceLock::new(), restarts: 0, scratch: None })
    }

    fn ready_process(&mut self) -> Result<Process> {
        let spawn = &self.shared.spawn;
        let mut status = String::new();
        for _ in 0..MAX_STARTS {
            let mut process = self.process.take().map_or_else(|| Process::start(spawn), Ok)?;
            let outcome = if !process.is_ready {
                self.shake_hands(&mut process)
            } else if process.has_ended() {
                Err(Broken::Died)
            } else {
                Ok(())
            };
            let Err(why) = outcome else { return Ok(process) };
            status = process.end(&why);
            self.restarts += 1;
            return Err(Error::Start(match why {
                Broken::Died => continue,
                Broken::TimedOut => {
                    format!("it was not ready within {:?}; does it call `Registry::serve`?", spawn.start_timeout)
                }
                Broken::Closing => "the loader was dropped".to_owned(),
                Broken::Other(reason) => reason,
            }));
        }
        let program = spawn.command()?.get_program().display().to_string();
        Err(Error::Start(format!("{program} ended with {status} before it was ready; does it call `Registry::serve`?")))
    }

    fn patience(&self, limit: Option<Duration>) -> Patience<'_> {
        Patience { deadline: limit.and_then(|limit| Instant::now().checked_add(limit)), closing: &self.closing }
    }

    fn shake_hands(&self, process: &mut Process) -> Result<(), Broken> {
        let spawn = &self.shared.spawn;
        let patience = self.patience(Some(spawn.start_timeout));
        let greeting = process.receive(patience)?;
        if greeting != GREETING.as_bytes() {
            return Err(Broken::Other(format!(
                "expected {GREETING:?}, but it said {:?}",
                String::from_utf8_lossy(&greeting)
            )));
        }
        let setup = [encode(&Request::Setup { name: spawn.name.clone() }), spawn.spec.clone()].concat();
        process.send(&setup, spawn.shared.iter().map(|attach| attach()), patience)?;
        match decode(&process.receive(patience)?)?.0 {
            Reply::Ready { revision, .. } if revision != *self.revision.get_or_init(|| revision) => {
                return Err(Broken::Other("its files have been written anew since the loader started".to_owned()));
            }
            Reply::Ready { job, .. } if job == self.shared.job => process.is_ready = true,
            Reply::Ready { job, .. } => {
                return Err(Broken::Other(format!("its job has {job}, but the loader's has {}", self.shared.job)));
            }
            Reply::Failed { cause, .. } => return Err(Broken::Other(cause.message)),
            _ => return Err(out_of_turn()),
        }
        Ok(())
    }

    /// `outgrown` holds the block before the latest, from which the worker may still be copying.
    fn exchange(
        &self,
        process: &mut Process,
        task: &mut Task,
        outgrown: &mut Block,
    ) -> Result<Result<TaskOutput>, Broken> {
        let patience = self.patience(self.shared.timeout);
        let (block, rows) = match &task.memory {
            TaskMemory::Part(part) => {
                (part.block(), Some(LentRows { in_batch: part.rows_in_batch(), lent: part.rows() }))
            }
            TaskMemory::Whole(block) => (block, None),
        };
        let (slots, segment) = process.lend(block);
        let population = task.recovery.population.as_ref().and_then(|population| process.introduce(population));
        process.send(
            &encode(&Request::Task {
                samples: task.samples.clone(),
                policy: task.recovery.policy,
                population,
                slots,
                rows,
            }),
            segment,
            patience,
        )?;
        let collating = |cause| Error::Collate { samples: indices(&task.samples), cause };
        loop {
            let message = process.receive(patience)?;
            let (reply, staged) = decode(&message)?;
            match reply {
                Reply::Grow(len) => {
                    let TaskMemory::Whole(block) = &mut task.memory else { return Err(out_of_turn()) };
                    *outgrown = Block::empty();
                    let (answer, segment) = match self.shared.pool.take(len) {
                        Ok(larger) => {
                            *outgrown = std::mem::replace(block, larger);
                            let (slots, segment) = process.lend(block);
                            (Ok(slots), segment)
                        }
                        Err(error) => (Err(error.to_string()), None),
                    };
                    process.send(&encode(&Request::Grown(answer)), segment, patience)?;
                }
                Reply::Done { repairs, lists, used } => {
                    let staged = (self.shared.read_staged)(staged).map_err(collating);
                    return Ok(staged.map(|staged| TaskOutput { staged, repairs, lists, used, restarts: 0 }));
                }
                Reply::Failed { index: Some(index), cause } => {
                    return Ok(Err(Error::Sample { index, cause: cause.into() }));
                }
                Reply::Unavailable { index, cause } => {
                    return Ok(Err(Error::Unavailable { index, cause: cause.into() }));
                }
                Reply::Failed { index: None, cause } => return Ok(Err(collating(cause.into()))),
                Reply::Ready { .. } => return Err(out_of_turn()),
            }
        }
    }
}

impl Runner for Proxy {
    fn run(&mut self, task: &mut Task) -> Result<TaskOutput> {
        let mut has_died = false;
        loop {
            // Declared before the process, so that even a panic ends the worker before it frees the block.
            let mut outgrown = Block::empty();
            let mut process = self.ready_process()?;
            let why = match self.exchange(&mut process, task, &mut outgrown) {
                Ok(output) => {
                    self.process = Some(process);
                    let restarts = std::mem::take(&mut self.restarts);
                    return output.map(|output| TaskOutput { restarts, ..output });
                }
                Err(why) => why,
            };
            let status = process.end(&why);
            let samples = indices(&task.samples);
            match why {
                Broken::Closing => return Ok(TaskOutput::nothing()),
                Broken::Died if task.is_cancelled() => return Ok(TaskOutput::nothing()),
                Broken::Died if has_died => return Err(Error::WorkerDied { samples, status }),
                Broken::Died => (has_died, self.restarts) = (true, self.restarts + 1),
                Broken::TimedOut => {
                    return Err(Error::Timeout { samples, limit: self.shared.timeout.unwrap_or_default() });
                }
                Broken::Other(reason) => {
                    return Err(Error::Collate { samples, cause: format!("the worker failed: {reason}").into() });
                }
            }
        }
    }

    fn finish(&mut self, batch: &mut FilledBatch<'_>) -> Result<()> {
        self.shared.work.finish(batch, &mut self.scratch)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        if let Some(process) = self.process.take() {
            process.dismiss();
        }
    }
}

fn out_of_turn() -> Broken {
    Broken::Other("it answered out of turn".to_owned())
}
