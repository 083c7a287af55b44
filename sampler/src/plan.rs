use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use crate::batches::{EpochOfBatches, SharedEpoch};
use crate::error::{require, reserved};
use crate::{Batches, Order, Population, Result, Sample, Sampler};

/// Far above any real use, and low enough that no sum of positions overflows and no list of rows exhausts memory.
pub(crate) const MAX_BATCH_SIZE: usize = 1 << 24;
const MAX_RANKS: usize = 1 << 24;
const MAX_LEN: u64 = 1 << 62;

/// What happens to the samples that do not fill the last step of an epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum LastBatch {
    /// They make a short batch. A rank that gets none of them gets a whole batch of filler.
    #[default]
    Keep,
    /// They are left out.
    Discard,
    /// They open the next epoch.
    Rollover,
    /// The batch is filled up with the epoch's first samples, marked as filler.
    Pad,
    /// The batch is filled up with the next epoch's first samples, marked as filler, and that epoch goes on after
    /// them, unless this one is left early. This is MXNet's `round_batch`.
    ///
    /// A [`custom`](Sampler::custom) order is not known before its epoch starts, so with one this is [`Pad`](Self::Pad).
    Wrap,
}

/// A place between two steps. It is the same on all ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// The epoch, from 0.
    pub epoch: u64,
    /// How many positions all ranks together have taken, or how many batches in a plan of [`Batches`].
    /// It is negative while samples that rolled over are waiting.
    pub position: i64,
}

/// One rank's batch, and the place after it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The rows. There is at least one.
    pub samples: Vec<Sample>,
    /// The place of the following step, in the same epoch.
    pub next: Cursor,
}

/// Says which samples make each step of each epoch.
///
/// All ranks take the same number of steps. A step takes `batch_size × ranks` positions and deals them out in turn,
/// so a [`Cursor`] stays valid when the batch size or the number of ranks changes.
///
/// It prints as the description that a [`State`](crate::State) is checked against.
#[derive(Debug)]
pub struct Plan {
    source: Source,
    last_batch: LastBatch,
    pub(crate) seed: u64,
    rank: usize,
    ranks: usize,
    orders: Recent<Order>,
    tables: Recent<SharedEpoch>,
}

#[derive(Debug)]
enum Source {
    Cut { sampler: Sampler, batch_size: usize },
    Ready(Batches),
}

impl Plan {
    /// Cuts a sampler's order into batches. The seed is 0, there is one rank, and a short last batch is kept.
    pub fn new(sampler: Sampler, batch_size: usize) -> Result<Self> {
        require((1..=MAX_BATCH_SIZE).contains(&batch_size), || {
            format!("the batch size is {batch_size}, but must be from 1 to {MAX_BATCH_SIZE}")
        })?;
        require(sampler.len() as u64 <= MAX_LEN, || format!("{} samples are more than {MAX_LEN}", sampler.len()))?;
        Ok(Self::from_source(Source::Cut { sampler, batch_size }))
    }

    /// Takes batches as they are, one for each rank in a step.
    ///
    /// If too few are left for the last step, it takes the final `ranks` batches, and marks the repeated ones as filler.
    /// [`LastBatch::Discard`] leaves that step out.
    pub fn from_batches(batches: Batches) -> Self {
        Self::from_source(Source::Ready(batches))
    }

    fn from_source(source: Source) -> Self {
        let (orders, tables) = (Recent(Mutex::default()), Recent(Mutex::default()));
        Self { source, last_batch: LastBatch::Keep, seed: 0, rank: 0, ranks: 1, orders, tables }
    }

    /// Sets the seed of the order and of all random streams. All ranks need the same one.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Sets what happens at the end of an epoch.
    pub fn last_batch(mut self, last_batch: LastBatch) -> Self {
        self.last_batch = if last_batch == LastBatch::Wrap && !self.is_pure() { LastBatch::Pad } else { last_batch };
        self
    }

    /// Gives this plan the share of one rank out of `ranks`.
    pub fn rank(mut self, rank: usize, ranks: usize) -> Result<Self> {
        require(rank < ranks && ranks <= MAX_RANKS, || {
            format!("rank {rank} of {ranks} does not exist: ranks count from 0, and there are at most {MAX_RANKS}")
        })?;
        (self.rank, self.ranks) = (rank, ranks);
        Ok(self)
    }

    /// The most rows that a batch has, or `None` in a plan of [`Batches`] that does not know it.
    pub fn batch_size(&self) -> Option<usize> {
        match &self.source {
            Source::Cut { batch_size, .. } => Some(*batch_size),
            Source::Ready(batches) => batches.most_rows,
        }
    }

    /// Whether an epoch may be planned before it starts, which holds unless the user's own code decides the order.
    pub fn is_pure(&self) -> bool {
        match &self.source {
            Source::Cut { sampler, .. } => !sampler.custom,
            Source::Ready(batches) => !batches.custom,
        }
    }

    /// Where an epoch starts if all before it ran with this batch size and number of ranks.
    pub fn start(&self, epoch: u64) -> Cursor {
        let position = match (self.lengths(), self.last_batch) {
            (Some((len, step_len)), LastBatch::Rollover | LastBatch::Wrap) if len > 0 => {
                let (len, step_len, epochs) = (i128::from(len), i128::from(step_len), i128::from(epoch));
                match self.last_batch {
                    LastBatch::Rollover => -(epochs * len % step_len),
                    _ if step_len > len => epochs * step_len % len,
                    _ => (-epochs * len).rem_euclid(step_len),
                }
            }
            _ => 0,
        };
        Cursor { epoch, position: position as i64 }
    }

    /// Where the next epoch starts, once the steps that are left of this one are taken or skipped.
    pub fn next_epoch(&self, cursor: Cursor) -> Cursor {
        let position = match (self.lengths(), self.last_batch) {
            (Some((len, step_len)), LastBatch::Rollover) => -(len.saturating_sub(cursor.position).max(0) % step_len),
            (Some((len, _)), LastBatch::Wrap) if len > 0 && cursor.position >= len => cursor.position % len,
            _ => 0,
        };
        Cursor { epoch: cursor.epoch.wrapping_add(1), position }
    }

    /// Refuses a place past the data. No loader saves one, and going on from it would skip its epoch in silence.
    pub fn check_within_data(&self, Cursor { epoch, position }: Cursor) -> Result<()> {
        let end = self.positions(epoch, Some(position.max(0) as usize))?;
        require(position <= end as i64, || {
            format!("the state's cursor {position} is no place in epoch {epoch}, which ends at {end}")
        })
    }

    /// The number of [positions](Cursor::position) in an epoch. Batches are counted no further than `most`.
    fn positions(&self, epoch: u64, most: Option<usize>) -> Result<usize> {
        match (&self.source, most) {
            (Source::Cut { sampler, .. }, _) => Ok(sampler.len()),
            (Source::Ready(batches), Some(most)) => self.table(batches, epoch)?.len_up_to(most),
            (Source::Ready(batches), None) => self.table(batches, epoch)?.len(),
        }
    }

    /// The indices that an epoch draws from, on all ranks together.
    pub fn population(&self, epoch: u64) -> Result<Arc<Population>> {
        match &self.source {
            Source::Cut { sampler, .. } => Ok(Arc::clone(&**self.order(sampler, epoch)?.population)),
            Source::Ready(batches) => self.table(batches, epoch)?.population(),
        }
    }

    /// The number of steps from a cursor to the end of its epoch.
    pub fn steps_left(&self, cursor: Cursor) -> Result<usize> {
        self.steps_within(cursor, self.positions(cursor.epoch, None)?)
    }

    /// Whether any step is left of a cursor's epoch. A stream of batches can tell this, and not how many.
    pub fn has_step(&self, cursor: Cursor) -> Result<bool> {
        let len = self.positions(cursor.epoch, Some(self.end_of_ready_step(cursor)))?;
        Ok(self.steps_within(cursor, len)? > 0)
    }

    fn end_of_ready_step(&self, cursor: Cursor) -> usize {
        (cursor.position.max(0) as usize).saturating_add(self.ranks)
    }

    fn steps_within(&self, cursor: Cursor, len: usize) -> Result<usize> {
        let (step_len, whole_steps_only) = match &self.source {
            Source::Cut { batch_size, .. } => {
                (batch_size * self.ranks, matches!(self.last_batch, LastBatch::Discard | LastBatch::Rollover))
            }
            Source::Ready(_) => (self.ranks, self.last_batch == LastBatch::Discard),
        };
        require(self.could_reach(cursor), || format!("{cursor:?} is not a place in {self}"))?;
        let left = (len as i64).saturating_sub(cursor.position).max(0) as usize;
        Ok(if whole_steps_only { left / step_len } else { left.div_ceil(step_len) })
    }

    /// This rank's batch at a cursor, or `None` at the end of the epoch. The time does not depend on the cursor.
    pub fn step(&self, cursor: Cursor) -> Result<Option<Step>> {
        if !self.has_step(cursor)? {
            return Ok(None);
        }
        let (samples, taken) = match &self.source {
            Source::Cut { sampler, batch_size } => (self.cut(sampler, *batch_size, cursor)?, batch_size * self.ranks),
            Source::Ready(batches) => (self.pick(&*self.table(batches, cursor.epoch)?, cursor)?, self.ranks),
        };
        Ok(Some(Step { samples, next: Cursor { position: cursor.position + taken as i64, ..cursor } }))
    }

    fn cut(&self, sampler: &Sampler, batch_size: usize, cursor: Cursor) -> Result<Vec<Sample>> {
        let len = sampler.len() as i64;
        let first = cursor.position + self.rank as i64;
        let stops_at_end = self.last_batch == LastBatch::Keep && first < len;
        let mut samples = reserved(if stops_at_end { batch_size.min(sampler.len()) } else { batch_size })?;
        let mut current: Option<(u64, Order)> = None;
        for place in (first..).step_by(self.ranks).take(batch_size).take_while(|&place| place < len || !stops_at_end) {
            let (epoch, position) = if place < 0 || self.last_batch == LastBatch::Wrap {
                (cursor.epoch.wrapping_add_signed(place.div_euclid(len)), place.rem_euclid(len) as usize)
            } else {
                (cursor.epoch, place as usize)
            };
            let order = match &mut current {
                Some((known, order)) if *known == epoch => order,
                slot => &slot.insert((epoch, self.order(sampler, epoch)?)).1,
            };
            let index = order.at(if position < sampler.len() { position } else { position % sampler.len() });
            samples.push(Sample::new(index, place >= len, self.seed, epoch, position));
        }
        Ok(samples)
    }

    fn pick(&self, table: &dyn EpochOfBatches, cursor: Cursor) -> Result<Vec<Sample>> {
        let len = table.len_up_to(self.end_of_ready_step(cursor))? as i64;
        let place = cursor.position.min(len - self.ranks as i64) + self.rank as i64;
        let mut samples = table.batch(place.rem_euclid(len) as usize, self.seed, cursor.epoch)?;
        samples.iter_mut().for_each(|sample| sample.filler |= place < cursor.position);
        Ok(samples)
    }

    fn order(&self, sampler: &Sampler, epoch: u64) -> Result<Order> {
        self.orders.get(self.seed, epoch, || sampler.order(self.seed, epoch))
    }

    fn table(&self, batches: &Batches, epoch: u64) -> Result<SharedEpoch> {
        self.tables.get(self.seed, epoch, || (batches.of_epoch)(self.seed, epoch))
    }

    /// Positions in an epoch and in a step.
    fn lengths(&self) -> Option<(i64, i64)> {
        match &self.source {
            Source::Cut { sampler, batch_size } => Some((sampler.len() as i64, (batch_size * self.ranks) as i64)),
            Source::Ready(_) => None,
        }
    }

    /// The last step of an epoch can end past the data, but by less than the longest step.
    pub(crate) fn is_past_any_step(&self, cursor: Cursor) -> bool {
        self.lengths().is_some_and(|(len, _)| cursor.position >= len + MAX_BATCH_SIZE as i64 * MAX_RANKS as i64)
    }

    /// No more can roll over than the earlier epochs held, or than a step takes.
    pub(crate) fn could_reach(&self, cursor: Cursor) -> bool {
        let earlier = self.lengths().map_or(0, |(len, _)| i128::from(len) * i128::from(cursor.epoch));
        i128::from(cursor.position) >= -earlier.min(MAX_BATCH_SIZE as i128 * MAX_RANKS as i128)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Source::Cut { sampler, .. } => sampler.fmt(f),
            Source::Ready(batches) => batches.fmt(f),
        }
    }
}

/// The orders of the last few epochs that were asked for: prefetch and rollover each reach into a neighbouring one.
#[derive(Debug)]
struct Recent<T>(Mutex<VecDeque<(u64, u64, T)>>);

impl<T: Clone> Recent<T> {
    fn get(&self, seed: u64, epoch: u64, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., known)) = recent.iter().find(|entry| (entry.0, entry.1) == (seed, epoch)) {
            return Ok(known.clone());
        }
        recent.truncate(2);
        let made = make()?;
        recent.push_front((seed, epoch, made.clone()));
        Ok(made)
    }
}
