//! The parent's hold on one worker process.

use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use sampler::Population;
use shm_storage::{Attachment, Channel, Ticket};

use super::Spawn;
use super::protocol::Slots;
use crate::memory::Block;
use crate::{Error, Result};

/// How soon a wait notices a time-out, a dropped loader, or a death that did not close the channel.
const POLL: Duration = Duration::from_millis(25);

/// How long a worker gets to exit by itself, so that its output is flushed and its own exit code is seen.
const GRACE: Duration = Duration::from_millis(500);

/// Why an exchange with a worker stopped. The worker is of no more use.
pub(super) enum Broken {
    Died,
    TimedOut,
    Closing,
    Other(String),
}

impl From<shm_storage::Error> for Broken {
    fn from(error: shm_storage::Error) -> Self {
        if matches!(error, shm_storage::Error::Closed) { Self::Died } else { Self::Other(error.to_string()) }
    }
}

impl From<crate::BoxError> for Broken {
    fn from(error: crate::BoxError) -> Self {
        Self::Other(error.to_string())
    }
}

/// When to stop waiting for a worker.
#[derive(Clone, Copy)]
pub(super) struct Patience<'a> {
    pub deadline: Option<Instant>,
    pub closing: &'a AtomicBool,
}

impl Patience<'_> {
    fn check(self, has_ended: bool) -> Result<(), Broken> {
        if self.closing.load(Ordering::Relaxed) {
            Err(Broken::Closing)
        } else if has_ended {
            Err(Broken::Died)
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Err(Broken::TimedOut)
        } else {
            Ok(())
        }
    }
}

/// Dropping it ends and reaps the process.
pub(super) struct Process {
    /// Declared first, since closing it is what asks the worker to exit.
    channel: Channel,
    child: Reaped,
    /// What the worker has mapped.
    slots: Vec<Option<Ticket>>,
    /// What the worker draws substitutes from.
    population: Option<Arc<Population>>,
    pub is_ready: bool,
}

impl Process {
    pub fn start(spawn: &Spawn) -> Result<Self> {
        let command = spawn.command()?;
        let program = command.get_program().display().to_string();
        let (channel, child) = Channel::spawn(command).map_err(|error| Error::Start(format!("{program}: {error}")))?;
        Ok(Self { channel, child: Reaped(child), slots: Vec::new(), population: None, is_ready: false })
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.has_ended()
    }

    /// Makes sure that the process writes no more, and says how it ended.
    pub fn end(self, why: &Broken) -> String {
        let Self { mut child, .. } = self;
        child.reap(if matches!(why, Broken::Died) { GRACE } else { Duration::ZERO })
    }

    pub fn send(
        &mut self,
        bytes: &[u8],
        attachments: impl IntoIterator<Item = Attachment>,
        patience: Patience<'_>,
    ) -> Result<(), Broken> {
        let mut verdict = Ok(());
        let sent = self.channel.send_while(bytes, attachments, || {
            verdict = patience.check(self.child.has_ended());
            verdict.is_ok()
        });
        match verdict.map(|()| sent)? {
            // The next `receive` reports it, after any last words.
            Err(shm_storage::Error::Closed) => Ok(()),
            sent => Ok(sent?),
        }
    }

    pub fn receive(&mut self, patience: Patience<'_>) -> Result<Vec<u8>, Broken> {
        let mut has_ended = false;
        loop {
            if let Some(message) = self.channel.receive_within(POLL)? {
                return Ok(message.bytes);
            }
            patience.check(has_ended)?;
            // A child that the worker forked may hold the channel open. One more wait fetches any last words.
            has_ended = self.has_ended();
        }
    }

    /// What to tell the worker so that it writes this block, and the segment if it has not mapped that yet.
    pub fn lend(&mut self, block: &Block) -> (Slots, Option<Attachment>) {
        let mut slots = Slots { expired: Vec::new(), lent: None };
        for (number, slot) in self.slots.iter_mut().enumerate() {
            if slot.as_ref().is_some_and(Ticket::is_expired) {
                *slot = None;
                slots.expired.push(number);
            }
        }
        let Some(segment) = block.segment() else { return (slots, None) };
        let ticket = segment.ticket();
        slots.lent = self.slots.iter().position(|slot| slot.as_ref().is_some_and(|known| known.matches(&ticket)));
        if slots.lent.is_some() {
            return (slots, None);
        }
        let number = self.slots.iter().position(Option::is_none).unwrap_or(self.slots.len());
        self.slots.resize(self.slots.len().max(number + 1), None);
        self.slots[number] = Some(ticket);
        slots.lent = Some(number);
        (slots, Some(segment.clone().into()))
    }

    /// A copy of the population for the worker, unless it has this one.
    pub fn introduce(&mut self, population: &Arc<Population>) -> Option<Population> {
        let known = self.population.replace(Arc::clone(population));
        known.is_none_or(|known| !Arc::ptr_eq(&known, population)).then(|| Population::clone(population))
    }

    /// Lets go of a worker that is not at work.
    pub fn dismiss(self) {
        // One that has not shaken hands is not listening yet.
        if !self.is_ready {
            self.end(&Broken::Closing);
        }
    }
}

struct Reaped(Child);

impl Reaped {
    fn has_ended(&mut self) -> bool {
        // An error means that someone else has reaped it, as happens where SIGCHLD is ignored.
        !matches!(self.0.try_wait(), Ok(None))
    }

    fn reap(&mut self, grace: Duration) -> String {
        let start = Instant::now();
        while !self.has_ended() && start.elapsed() < grace {
            std::thread::sleep(Duration::from_micros(500));
        }
        if !self.has_ended() {
            let _ = self.0.kill();
        }
        self.0.wait().map_or_else(|_| "an unknown status".to_owned(), |status| status.to_string())
    }
}

impl Drop for Reaped {
    fn drop(&mut self) {
        self.reap(GRACE);
    }
}
