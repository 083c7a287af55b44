use std::time::Duration;
use std::{fmt, process};

use crate::engine::Engine;
use crate::error::indices;
use crate::job::Assemble;
use crate::{Batch, Bookmark, Cursor, Error, Result, State, Stats, catch_panic};

/// Hands out batches of type `B` in the order of a plan. Each loop over it is one epoch.
///
/// An error takes the place of its batch, and the loop may go on after it. Dropping the loader stops and joins its
/// workers; batches that were handed out stay valid.
pub struct Loader<B> {
    /// Taken only on drop.
    engine: Option<Box<Engine>>,
    assemble: Assemble<B>,
    workers: usize,
    owner: u32,
    fork_reported: bool,
    /// The latest loop is an [`Epoch`]. That borrows the loader, so whoever else can ask has left it.
    loop_borrows: bool,
}

impl<B> Loader<B> {
    pub(crate) fn from_parts(engine: Engine, assemble: Assemble<B>, workers: usize) -> Self {
        Self {
            engine: Some(Box::new(engine)),
            assemble,
            workers,
            owner: process::id(),
            fork_reported: false,
            loop_borrows: false,
        }
    }

    /// Starts the next epoch, or the rest of one after [`load_state`](Self::load_state), and iterates over it.
    ///
    /// A loop that is left early still counts as its epoch.
    pub fn iter(&mut self) -> Epoch<'_, B> {
        self.start_epoch();
        self.loop_borrows = true;
        Epoch(self)
    }

    /// As [`iter`](Self::iter), for callers that cannot hold a borrow and use [`next_batch`](Self::next_batch).
    pub fn start_epoch(&mut self) {
        self.fork_reported = false;
        self.loop_borrows = false;
        if let Ok(engine) = self.own_engine() {
            engine.start_epoch();
        }
    }

    /// Waits for the next batch of the epoch that was started. At its end, and until another starts, this is `None`.
    pub fn next_batch(&mut self) -> Option<Result<Batch<B>>> {
        self.loop_borrows = false;
        self.take_batch()
    }

    fn take_batch(&mut self) -> Option<Result<Batch<B>>> {
        if let Err(forked) = self.own_engine() {
            return (!std::mem::replace(&mut self.fork_reported, true)).then_some(Err(forked));
        }
        self.engine.as_mut()?.take(|batch| {
            batch.try_map(|raw, samples| {
                catch_panic(|| (self.assemble)(raw))
                    .map_err(|cause| Error::Collate { samples: indices(samples), cause })
            })
        })
    }

    /// Waits at most `limit`, and tells whether [`next_batch`](Self::next_batch) would now return at once.
    /// With no workers, it makes the batch however long that takes.
    pub fn wait(&mut self, limit: Duration) -> bool {
        self.advance(if self.workers == 0 { Duration::MAX } else { limit })
    }

    /// As [`wait`](Self::wait), but with no workers it stops between the rows of a [`Fill`](crate::Fill) once `limit` has
    /// passed. The next call goes on from there.
    pub fn advance(&mut self, limit: Duration) -> bool {
        self.own_engine().map_or(true, |engine| engine.wait(limit))
    }

    /// The epoch that the next loop will run.
    pub fn epoch(&self) -> u64 {
        self.engine().upcoming().epoch
    }

    /// Makes the next loop run this epoch. If it would have anyway, a resumed place and prefetched batches are kept.
    pub fn set_epoch(&mut self, epoch: u64) {
        match self.own_engine() {
            Ok(engine) if engine.upcoming().epoch == epoch => engine.skip_to_upcoming(),
            Ok(engine) => engine.jump(engine.plan.start(epoch)),
            Err(_) => {}
        }
    }

    /// The number of batches in the whole of the running epoch, or of the next one if none is running.
    /// It can fail only where the user's own code gives the batches.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> Result<usize> {
        // Counting the user's next batches would read them before their epoch.
        if self.loop_borrows && self.engine().plan.batch_size().is_some() {
            return self.upcoming_len();
        }
        Ok(self.engine().plan.steps_left(self.engine().epoch_start)?)
    }

    /// The number of batches in the whole of the epoch that the next loop will run, if the running one is left now.
    pub fn upcoming_len(&self) -> Result<usize> {
        Ok(self.engine().plan.steps_left(self.engine().upcoming_epoch_start())?)
    }

    /// The place after the latest batch that was handed out. Prefetched batches do not count, and neither does an error.
    /// Inside a loop, which borrows the loader, [`Batch::state`] gives the same.
    pub fn state(&self) -> State {
        self.engine().state()
    }

    /// Makes the next loop go on from a state, without reading what lies before it.
    ///
    /// Workers, batch size and ranks may differ from those of the loader that saved it.
    pub fn load_state(&mut self, state: &State) -> Result<()> {
        self.own_engine()?.load_state(state)
    }

    /// Makes the next loop start at a place of this plan, without reading what lies before it.
    pub fn seek(&mut self, cursor: Cursor) -> Result<()> {
        self.own_engine()?.seek(cursor)
    }

    /// For a binding that may be interrupted while it passes a batch on. See [`go_back`](Self::go_back).
    #[doc(hidden)]
    pub fn bookmark(&self) -> Bookmark {
        self.engine().bookmark()
    }

    /// Goes on as if nothing had been taken or started since the bookmark. What was made ahead is made again.
    #[doc(hidden)]
    pub fn go_back(&mut self, bookmark: Bookmark) {
        if let Ok(engine) = self.own_engine() {
            engine.go_back(bookmark);
        }
    }

    /// The length of the data set.
    #[doc(hidden)]
    pub fn samples(&self) -> usize {
        self.engine().samples()
    }

    /// The number of threads or processes. It is 0 if the caller does the work.
    pub fn workers(&self) -> usize {
        self.workers
    }

    /// Where the time has gone so far.
    pub fn stats(&self) -> Stats {
        self.engine().stats
    }

    fn engine(&self) -> &Engine {
        self.engine.as_ref().expect("taken only on drop")
    }

    fn own_engine(&mut self) -> Result<&mut Engine> {
        let owner = self.owner;
        self.engine.as_deref_mut().filter(|_| owner == process::id()).ok_or(Error::Forked { owner })
    }
}

impl<B> Drop for Loader<B> {
    fn drop(&mut self) {
        if self.own_engine().is_err() {
            // The threads do not exist in a forked child, their locks may be held, and the processes are the parent's.
            std::mem::forget(self.engine.take());
        }
    }
}

impl<B> fmt::Debug for Loader<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader").field("workers", &self.workers).field("state", &self.state()).finish_non_exhaustive()
    }
}

/// The batches of one epoch.
#[derive(Debug)]
pub struct Epoch<'a, B>(&'a mut Loader<B>);

impl<B> Iterator for Epoch<'_, B> {
    type Item = Result<Batch<B>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take_batch()
    }
}

impl<'a, B> IntoIterator for &'a mut Loader<B> {
    type Item = Result<Batch<B>>;
    type IntoIter = Epoch<'a, B>;

    fn into_iter(self) -> Epoch<'a, B> {
        self.iter()
    }
}
