//! A second cursor, ahead of the window, so that data can be on its way long before its batch is made.

use std::collections::VecDeque;

use sampler::{Cursor, Plan};

use crate::task::Work;
use crate::{Coming, Sample};

/// Bounds the bookkeeping where samples are tiny.
const MAX_SAMPLES: usize = 1 << 14;

/// This share of the budget is started. The rest is only announced, so that a request can take its neighbours along.
const STARTED_SHARE: u64 = 3;

struct Announced {
    at: Cursor,
    samples: usize,
    coming: Box<dyn Coming>,
}

pub(crate) struct LookAhead {
    /// It is `None` for a job that announces nothing.
    budget: Option<u64>,
    /// The batches that follow the window.
    batches: VecDeque<Announced>,
    /// The place after the last of them.
    end: Cursor,
    /// The first so many of them are started.
    started: usize,
    started_bytes: u64,
    bytes: u64,
    samples: usize,
}

impl LookAhead {
    pub fn new(budget: Option<u64>) -> Self {
        let batches = VecDeque::new();
        let end = Cursor::default();
        Self { budget, batches, end, started: 0, started_bytes: 0, bytes: 0, samples: 0 }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.budget);
    }

    /// Announces the batches from `next` to the end of `last_epoch`, as far as the budget leaves room beside `held` bytes.
    /// It fails if the batch at `next` cannot be planned.
    pub fn extend(
        &mut self,
        work: &dyn Work,
        plan: &Plan,
        next: Cursor,
        last_epoch: u64,
        held: u64,
    ) -> sampler::Result<()> {
        let Some(room) = self.budget.map(|budget| budget.saturating_sub(held)) else { return Ok(()) };
        if self.batches.front().map_or(self.end, |front| front.at) != next {
            self.clear();
            self.end = next;
        }
        let has_room = |this: &Self| this.bytes + this.batches.back().map_or(0, |last| last.coming.bytes()) < room;
        while has_room(self) && self.samples < MAX_SAMPLES && self.end.epoch <= last_epoch {
            let step = match plan.step(self.end) {
                Ok(Some(step)) => step,
                Err(error) if self.end == next => return Err(error),
                // A later error is reported when the window gets there.
                _ => break,
            };
            let Some(coming) = self.announce(work, &step.samples) else { break };
            self.bytes += coming.bytes();
            self.samples += step.samples.len();
            self.batches.push_back(Announced { at: self.end, samples: step.samples.len(), coming });
            // As the window goes on.
            let is_last = matches!(plan.has_step(step.next), Ok(false));
            self.end = if is_last { plan.next_epoch(step.next) } else { step.next };
        }
        while self.started_bytes < room / STARTED_SHARE
            && let Some(batch) = self.batches.get(self.started)
        {
            batch.coming.start();
            self.started += 1;
            self.started_bytes += batch.coming.bytes();
        }
        Ok(())
    }

    /// The data of the batch that enters the window, started.
    pub fn take(&mut self, work: &dyn Work, at: Cursor, samples: &[Sample]) -> Option<Box<dyn Coming>> {
        if self.batches.front().is_none_or(|front| front.at != at) {
            return self.announce(work, samples).inspect(|coming| coming.start());
        }
        let batch = self.batches.pop_front()?;
        self.bytes -= batch.coming.bytes();
        self.samples -= batch.samples;
        if self.started > 0 {
            self.started -= 1;
            self.started_bytes -= batch.coming.bytes();
        } else {
            batch.coming.start();
        }
        Some(batch.coming)
    }

    fn announce(&mut self, work: &dyn Work, samples: &[Sample]) -> Option<Box<dyn Coming>> {
        if self.budget.is_none() || samples.is_empty() || samples.iter().any(|sample| sample.index >= work.len()) {
            return None;
        }
        let coming = work.announce(samples);
        if coming.is_none() {
            self.budget = None;
        }
        coming
    }
}
