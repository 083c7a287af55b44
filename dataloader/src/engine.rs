//! The one state machine: prefetch window, order, errors and cursor.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use sampler::Cursor;

use crate::bad_samples::Recovery;
use crate::batch::Standing;
use crate::error::copied;
use crate::executor::Executor;
use crate::finish::Gathering;
use crate::job::RawBatch;
use crate::look_ahead::LookAhead;
use crate::memory::{Layout, Part, Pool, RecentBatches};
use crate::queue::Chore;
use crate::task::{Task, TaskMemory, Work};
use crate::window::Pending;
use crate::{BadSamples, Batch, Bookmark, Error, Plan, Result, State, Stats, catch_panic};

/// The window's own lists take some 50 bytes a row, and no worker gains from more rows ahead than this.
const MAX_ROWS_AHEAD: usize = 1 << 22;

/// A hint can keep a thread waiting for the disk, so those of a batch are shared among several.
const HINTS_PER_CHORE: usize = 32;

/// With no workers, a wait that has a limit makes its batch in pieces, between which it can return.
const INLINE_ROWS: usize = 4;
const MAX_INLINE_TASKS: usize = 1 << 16;

pub(crate) struct Settings {
    /// Batches that are made ahead. At 0, a batch is made when it is asked for.
    pub prefetch: usize,
    /// The first loop, counted from 1, at whose end work on the next epoch begins.
    pub crosses_from_loop: Option<u64>,
    pub read_ahead: Option<u64>,
    pub rows_per_task: usize,
    pub policy: BadSamples,
    /// For threads. Worker processes are timed task by task, by the threads that serve them.
    pub timeout: Option<Duration>,
}

/// What the consumer is doing. In all but the first, a loop over the epoch of the next batch is running.
#[derive(Clone, Copy)]
enum Phase {
    BetweenLoops,
    /// It holds no new batch, and has not asked for one.
    Looping,
    /// `consumed` is how long it took over the batch before.
    Waiting {
        since: Instant,
        consumed: Duration,
    },
    Consuming {
        since: Instant,
    },
}

pub(crate) struct Engine {
    // Dropped first, which cancels the tasks that the executor then waits for.
    window: VecDeque<Pending>,
    look_ahead: LookAhead,
    executor: Executor,
    pool: Pool,
    recent: RecentBatches,
    work: Arc<dyn Work>,
    pub plan: Plan,
    /// What all states of this run have in common.
    identity: Arc<State>,
    settings: Settings,
    /// The place of the next batch to hand out.
    pub next: Cursor,
    /// Where the epoch of `next` began, which depends on how the loops before it ended.
    pub epoch_start: Cursor,
    /// As `next`, but it does not pass a failed batch until a later one is handed out.
    saved: Cursor,
    phase: Phase,
    loops: u64,
    next_id: u64,
    /// The most bytes that a collated batch has taken.
    largest_batch: usize,
    bad_in_epoch: usize,
    pub stats: Stats,
}

impl Engine {
    pub fn new(work: Arc<dyn Work>, plan: Plan, executor: Executor, pool: Pool, settings: Settings) -> Self {
        let start = plan.start(0);
        Self {
            window: VecDeque::new(),
            look_ahead: LookAhead::new(settings.read_ahead),
            executor,
            pool,
            recent: RecentBatches::default(),
            identity: Arc::new(plan.state(start, &work.describe())),
            work,
            plan,
            settings,
            next: start,
            epoch_start: start,
            saved: start,
            phase: Phase::BetweenLoops,
            loops: 0,
            next_id: 0,
            largest_batch: 0,
            bad_in_epoch: 0,
            stats: Stats::default(),
        }
    }

    fn is_mid_loop(&self) -> bool {
        !matches!(self.phase, Phase::BetweenLoops)
    }

    /// Where the next loop starts. A loop that was left early still counts as its epoch.
    pub fn upcoming(&self) -> Cursor {
        if self.is_mid_loop() { self.plan.next_epoch(self.next) } else { self.next }
    }

    pub fn start_epoch(&mut self) {
        self.skip_to_upcoming();
        self.phase = Phase::Looping;
        self.loops += 1;
        self.bad_in_epoch = 0;
        self.fill_window(self.settings.prefetch);
    }

    /// Keeps whatever was prefetched of the upcoming epoch.
    pub fn skip_to_upcoming(&mut self) {
        let start = self.upcoming();
        self.window.drain(..self.window.iter().take_while(|pending| pending.at != start).count());
        if self.is_mid_loop() {
            self.look_ahead.clear();
        }
        self.stand_at(start);
    }

    /// Where the epoch of the next loop begins. A resumed loop starts later than that.
    pub fn upcoming_epoch_start(&self) -> Cursor {
        if self.is_mid_loop() { self.upcoming() } else { self.epoch_start }
    }

    pub fn jump(&mut self, cursor: Cursor) {
        self.window.clear();
        self.look_ahead.clear();
        self.stand_at(cursor);
        let usual = self.plan.start(cursor.epoch);
        self.epoch_start = Cursor { position: usual.position.min(cursor.position), ..usual };
    }

    pub fn bookmark(&self) -> Bookmark {
        Bookmark {
            next: self.next,
            epoch_start: self.epoch_start,
            saved: self.saved,
            is_mid_loop: self.is_mid_loop(),
            bad_in_epoch: self.bad_in_epoch,
            batches: self.stats.batches,
            bad_samples: self.stats.bad_samples,
        }
    }

    pub fn go_back(&mut self, bookmark: Bookmark) {
        self.jump(bookmark.next);
        self.epoch_start = bookmark.epoch_start;
        self.saved = bookmark.saved;
        self.stats.batches = bookmark.batches;
        self.stats.bad_samples = bookmark.bad_samples;
        self.bad_in_epoch = bookmark.bad_in_epoch;
        if bookmark.is_mid_loop {
            self.phase = Phase::Looping;
        }
    }

    pub fn samples(&self) -> usize {
        self.work.len()
    }

    pub fn state(&self) -> State {
        Standing(Arc::clone(&self.identity), self.saved).state()
    }

    pub fn load_state(&mut self, state: &State) -> Result<()> {
        let is_ours = (&state.dataset, &state.sampler) == (&self.identity.dataset, &self.identity.sampler);
        // A user's own batches are not counted before their loop starts.
        if is_ours && (self.plan.is_pure() || self.plan.batch_size().is_some()) {
            self.plan.check_within_data(Cursor { epoch: state.epoch, position: state.cursor })?;
        }
        let cursor = self.plan.resume(state, &self.identity.dataset)?;
        self.identity = Arc::new(state.clone());
        self.jump(cursor);
        Ok(())
    }

    pub fn seek(&mut self, cursor: Cursor) -> Result<()> {
        self.load_state(&Standing(Arc::clone(&self.identity), cursor).state())
    }

    fn move_to(&mut self, cursor: Cursor) {
        if cursor.epoch != self.next.epoch {
            self.epoch_start = cursor;
        }
        self.next = cursor;
    }

    fn stand_at(&mut self, cursor: Cursor) {
        self.move_to(cursor);
        self.saved = cursor;
        self.phase = Phase::BetweenLoops;
    }

    fn crosses_epochs(&self) -> bool {
        self.settings.crosses_from_loop.is_some_and(|first| self.loops >= first) && self.plan.is_pure()
    }

    fn may_work_at(&self, cursor: Cursor) -> bool {
        self.is_mid_loop() && cursor.epoch == self.next.epoch || self.crosses_epochs()
    }

    fn extend_look_ahead(&mut self) {
        let cursor = self.window.back().map_or(self.next, |last| last.after);
        if self.may_work_at(cursor) {
            let last_epoch = self.next.epoch.saturating_add((self.is_mid_loop() && self.crosses_epochs()).into());
            let held = self.window.iter().filter_map(|pending| pending.coming.as_ref()).map(|coming| coming.bytes());
            // A user's sampler may not fail again, as after Ctrl-C, so its error is not left for the window to meet.
            if let Err(error) = self.look_ahead.extend(&*self.work, &self.plan, cursor, last_epoch, held.sum()) {
                let failed = self.unplanned_batch(cursor, error);
                self.window.push_back(failed);
            }
        }
    }

    fn fill_window(&mut self, len: usize) {
        self.extend_look_ahead();
        while self.window.len() < len {
            let cursor = self.window.back().map_or(self.next, |last| last.after);
            if !self.may_work_at(cursor) {
                return;
            }
            if self.window.len() >= 2
                && self.window.len().saturating_mul(self.window[0].samples.len()) >= MAX_ROWS_AHEAD
            {
                return;
            }
            let Some(mut pending) = self.plan_batch(cursor) else { return };
            match self.submit(&mut pending) {
                Ok(()) => {}
                // There may be room once the caller has dropped a batch, so a full pool only shortens the window.
                Err(Error::Memory(_)) if !self.window.is_empty() || !matches!(self.phase, Phase::Waiting { .. }) => {
                    return;
                }
                Err(error) => pending.fail(0, error),
            }
            self.window.push_back(pending);
        }
    }

    fn plan_batch(&mut self, cursor: Cursor) -> Option<Pending> {
        self.next_id += 1;
        let pending = |after, samples| Pending::new(self.next_id, cursor, after, samples);
        let step = self.plan.step(cursor).transpose().or_else(|| self.plan.check_within_data(cursor).err().map(Err))?;
        Some(match step {
            Ok(step) if matches!(self.plan.has_step(step.next), Ok(false)) => {
                pending(self.plan.next_epoch(step.next), step.samples)
            }
            Ok(step) => pending(step.next, step.samples),
            Err(error) => self.unplanned_batch(cursor, error),
        })
    }

    /// The error takes the place of the rest of its epoch.
    fn unplanned_batch(&mut self, cursor: Cursor, error: sampler::Error) -> Pending {
        let error = match error {
            sampler::Error::Memory(_) => Error::Memory(error.to_string()),
            other => other.into(),
        };
        self.next_id += 1;
        let mut failed = Pending::new(self.next_id, cursor, self.plan.next_epoch(cursor), Vec::new());
        failed.fail(0, error);
        failed
    }

    fn submit(&mut self, pending: &mut Pending) -> Result<()> {
        let len = self.work.len();
        let rows = pending.samples.len();
        if rows == 0 {
            return Ok(());
        }
        if let Some(sample) = pending.samples.iter().find(|sample| sample.index >= len) {
            return Err(Error::Invalid(format!(
                "the sampler gave index {}, but the data set has {len} samples",
                sample.index
            )));
        }
        let shares: Vec<_> = match self.work.fields() {
            Some(fields) => {
                let layout = Layout::new(fields.of(pending.samples[0].group)?, rows)?;
                // A short or narrow batch gets a whole block too, or the pool would have to replace it.
                let full = fields.most_bytes(self.plan.batch_size().unwrap_or(rows).min(len).max(rows))?;
                let (parts, block) = Part::split(self.pool.take(full)?, layout, self.settings.rows_per_task);
                pending.block = Some(block);
                parts.into_iter().map(|part| (part.rows(), TaskMemory::Part(part))).collect()
            }
            None => vec![(0..rows, TaskMemory::Whole(self.pool.take(self.largest_batch)?))],
        };
        // All that can fail comes before the first task is out.
        let policy = self.settings.policy;
        let population = (policy != BadSamples::Fail).then(|| self.plan.population(pending.at.epoch)).transpose()?;
        let recovery = Recovery { policy, population };
        let gathering = match self.work.finishes() {
            true => Some(Arc::new(Gathering::new(pending.at.epoch, copied(&pending.samples)?, shares.len()))),
            false => None,
        };
        let rows_of_tasks = shares.iter().map(|(rows, _)| rows.clone()).collect();
        let task = |(rows, memory): (Range<usize>, _)| {
            let samples = copied(&pending.samples[rows])?;
            let cancelled = Arc::clone(&pending.cancelled);
            Ok(Task { samples, memory, recovery: recovery.clone(), cancelled, gathering: gathering.clone() })
        };
        let tasks: Vec<_> = shares.into_iter().map(task).collect::<Result<_>>()?;
        let hints = self.hints_for(pending)?;
        pending.coming = self.look_ahead.take(&*self.work, pending.at, &pending.samples);
        pending.unfinished = rows_of_tasks;
        self.executor.submit(pending.id, hints, tasks);
        Ok(())
    }

    fn hints_for(&self, pending: &Pending) -> Result<Vec<Chore>> {
        if self.work.fields().is_none() {
            return Ok(Vec::new());
        }
        let hint = |samples| -> Result<Chore> {
            let samples = copied(samples)?;
            let work = Arc::clone(&self.work);
            let cancelled = Arc::clone(&pending.cancelled);
            Ok(Box::new(move || {
                if !cancelled.load(Ordering::Relaxed) {
                    // What makes a hint fail shows when its sample is read.
                    let _ = catch_panic(|| {
                        work.will_need(&samples);
                        Ok(())
                    });
                }
            }))
        };
        pending.samples.chunks(HINTS_PER_CHORE).map(hint).collect()
    }

    /// Waits until [`take`](Self::take) has its answer, or until `limit` has passed.
    /// With no workers it does the tasks, and looks at the time between them.
    pub fn wait(&mut self, limit: Duration) -> bool {
        let called = Instant::now();
        let (since, consumed) = match self.phase {
            Phase::BetweenLoops => return true,
            Phase::Looping => (called, Duration::ZERO),
            Phase::Waiting { since, consumed } => (since, consumed),
            Phase::Consuming { since } => (called, called.saturating_duration_since(since)),
        };
        self.phase = Phase::Waiting { since, consumed };
        if self.executor.is_inline() {
            let piece = self.plan.batch_size().unwrap_or(0).div_ceil(MAX_INLINE_TASKS).max(INLINE_ROWS);
            self.settings.rows_per_task = if limit == Duration::MAX { usize::MAX } else { piece };
        }
        self.fill_window(self.settings.prefetch.max(1));
        while self.window.front().is_some_and(|front| !front.is_ready()) {
            let until_timeout =
                self.settings.timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(since.elapsed()));
            let until_limit = limit.saturating_sub(called.elapsed());
            if let Some(done) = self.executor.wait(until_limit.min(until_timeout)) {
                self.stats.worked += done.took;
                if let Ok(output) = &done.result {
                    self.largest_batch = self.largest_batch.max(output.used);
                    self.stats.restarts += output.restarts;
                }
                if let Some(pending) = self.window.iter_mut().find(|pending| pending.id == done.batch) {
                    // Inline tasks run in order, so no later one can have the earliest error.
                    if self.executor.is_inline() && done.result.is_err() {
                        pending.cancel();
                    }
                    pending.absorb(done);
                }
                if self.executor.is_inline() && called.elapsed() >= limit {
                    return self.window[0].is_ready();
                }
            } else if let (Some(limit), true) = (self.settings.timeout, until_timeout <= until_limit) {
                let samples = self.window[0].abandon();
                self.window[0].fail(0, Error::Timeout { samples, limit });
                self.executor.give_up_on_a_thread();
            } else {
                return false;
            }
        }
        true
    }

    /// The next batch of the running epoch, passed through `assemble`.
    pub fn take<B>(&mut self, assemble: impl FnOnce(Batch<RawBatch>) -> Result<Batch<B>>) -> Option<Result<Batch<B>>> {
        if !self.is_mid_loop() {
            return None;
        }
        while !self.wait(Duration::MAX) {}
        let Some(pending) = self.window.pop_front() else {
            self.skip_to_upcoming();
            return None;
        };
        self.account_for_wait();
        if pending.ends_epoch() {
            self.end_epoch_early();
            return pending.into_batch(&self.identity).err().map(Err);
        }
        self.phase = if pending.after.epoch == self.next.epoch { Phase::Looping } else { Phase::BetweenLoops };
        self.move_to(pending.after);
        let batch = pending.into_batch(&self.identity);
        if let Ok(batch) = &batch {
            self.recent.add(&batch.memory, self.settings.prefetch.max(2) + 1);
        }
        let batch = batch.and_then(|batch| self.charge_budget(batch)).and_then(assemble);
        if batch.is_ok() {
            self.saved = self.next;
            self.stats.batches += 1;
        }
        self.fill_window(self.settings.prefetch);
        if self.is_mid_loop() {
            self.phase = Phase::Consuming { since: Instant::now() };
        }
        Some(batch)
    }

    /// Nothing is made ahead, as it would meet the same outage and fail a later loop.
    fn end_epoch_early(&mut self) {
        let saved = self.saved;
        self.window.clear();
        self.skip_to_upcoming();
        self.saved = saved;
    }

    fn account_for_wait(&mut self) {
        if let Phase::Waiting { since, consumed } = self.phase {
            self.stats.waited += since.elapsed();
            self.stats.consumed += consumed;
        }
    }

    fn charge_budget<B>(&mut self, mut batch: Batch<B>) -> Result<Batch<B>> {
        self.bad_in_epoch += batch.bad_samples.len();
        self.stats.bad_samples += batch.bad_samples.len() as u64;
        if let BadSamples::Replace { budget } | BadSamples::Zero { budget } = self.settings.policy
            && self.bad_in_epoch > budget
            && let Some(latest) = batch.bad_samples.pop()
        {
            return Err(Error::Budget { budget, latest });
        }
        Ok(batch)
    }
}
