//! Batches whose samples are of one group, such as images of one shape.
//!
//! An epoch walks its order, and a batch is complete once its group has enough samples waiting. Of most batches only the
//! first position is kept, since walking on from there finds the others again.

use std::collections::HashMap;
use std::sync::Arc;

use crate::batches::EpochOfBatches;
use crate::error::require;
use crate::plan::MAX_BATCH_SIZE;
use crate::rng::fingerprint;
use crate::{Batches, Error, LastBatch, Order, Population, Result, Sample, Sampler};

/// The samples of a group that is rarer than one in so many are listed, since finding them again would take long.
const LONGEST_WALK_PER_ROW: usize = 1024;

impl Batches {
    /// Cuts a sampler's order into batches that each hold one group. `groups` has that of every index, and each
    /// [`Sample`] tells it. An epoch takes about 4 bytes a batch, and one pass over the order when it starts.
    ///
    /// `last_batch` says what becomes of each group's rest, and those come last. `Wrap` acts as `Pad`. `Rollover` needs
    /// an order that has the same samples in every epoch.
    pub fn of_groups(sampler: Sampler, groups: Vec<u16>, batch_size: usize, last_batch: LastBatch) -> Result<Self> {
        require((1..=MAX_BATCH_SIZE).contains(&batch_size), || {
            format!("the batch size is {batch_size}, but must be from 1 to {MAX_BATCH_SIZE}")
        })?;
        require(u32::try_from(sampler.len()).is_ok(), || {
            format!("{} samples are more than {}", sampler.len(), u32::MAX)
        })?;
        let rolls_over = last_batch == LastBatch::Rollover;
        require(sampler.is_steady || !rolls_over, || {
            "the rest of a group cannot roll over where the epochs differ in their samples, as they do with weights, \
             repeats or a sampler of your own; choose another last_batch"
                .to_owned()
        })?;
        let hash = fingerprint(groups.iter().map(|&group| group.into()));
        let description = format!("groups({sampler}, {batch_size}, {rolls_over}, {hash:016x})");
        let custom = sampler.custom;
        let count = groups.iter().max().map_or(0, |&last| usize::from(last) + 1);
        let grouping = Arc::new(Grouping { sampler, groups, count, batch_size, last_batch });
        let batches =
            Self::new(description, move |seed, epoch| Grouped::new(Arc::clone(&grouping), seed, epoch).map(Arc::new));
        // A loader counts the batches of a plan that knows its rows, which would ask the user's sampler too early.
        Ok(Self { custom, most_rows: (!custom).then_some(batch_size), ..batches })
    }
}

struct Grouping {
    sampler: Sampler,
    groups: Vec<u16>,
    count: usize,
    batch_size: usize,
    last_batch: LastBatch,
}

/// The order of one epoch, with the groups.
struct Walk {
    grouping: Arc<Grouping>,
    order: Order,
    seed: u64,
    epoch: u64,
}

impl Walk {
    fn new(grouping: &Arc<Grouping>, seed: u64, epoch: u64) -> Result<Self> {
        Ok(Self { order: grouping.sampler.order(seed, epoch)?, grouping: Arc::clone(grouping), seed, epoch })
    }

    fn len(&self) -> usize {
        self.grouping.sampler.len()
    }

    fn group_at(&self, position: usize) -> Result<usize> {
        let index = self.order.at(position);
        let groups = &self.grouping.groups;
        let outside =
            || Error::Invalid(format!("the sampler gave index {index}, but there are {} samples", groups.len()));
        groups.get(index).map(|&group| group.into()).ok_or_else(outside)
    }

    /// The position's group must have been looked up before.
    fn sample_at(&self, position: usize) -> Sample {
        let index = self.order.at(position);
        let mut sample = Sample::new(index, false, self.seed, self.epoch, position);
        sample.group = self.grouping.groups[index];
        sample
    }

    /// The samples of a group, from a position on.
    fn members(&self, group: usize, from: usize) -> impl Iterator<Item = Sample> {
        let is_member = move |&position: &usize| usize::from(self.grouping.groups[self.order.at(position)]) == group;
        (from..self.len()).filter(is_member).map(|position| self.sample_at(position))
    }

    /// For each group, what the epochs before this one have left over, without going through all of those.
    fn rolled_over(&self) -> Result<Vec<Vec<Sample>>> {
        let Grouping { count, batch_size, last_batch, .. } = *self.grouping;
        let mut rests = vec![Vec::new(); count];
        if last_batch != LastBatch::Rollover || self.epoch == 0 {
            return Ok(rests);
        }
        let mut sizes = vec![0_u128; count];
        for position in 0..self.len() {
            sizes[self.group_at(position)?] += 1;
        }
        let wanted: Vec<_> =
            sizes.iter().map(|size| (size * u128::from(self.epoch) % batch_size as u128) as usize).collect();
        let mut missing: usize = wanted.iter().sum();
        let mut epoch = self.epoch;
        while missing > 0 {
            epoch -= 1;
            let earlier = Self::new(&self.grouping, self.seed, epoch)?;
            let mut positions = (0..self.len()).rev();
            while let Some(position) = positions.next().filter(|_| missing > 0) {
                let group = earlier.group_at(position)?;
                if rests[group].len() < wanted[group] {
                    rests[group].push(earlier.sample_at(position));
                    missing -= 1;
                }
            }
        }
        rests.iter_mut().for_each(|rest| rest.reverse());
        Ok(rests)
    }
}

/// The samples of one group that are not yet a batch.
struct Waiting {
    rolled_over: Vec<Sample>,
    positions: Vec<u32>,
}

impl Waiting {
    fn len(&self) -> usize {
        self.rolled_over.len() + self.positions.len()
    }

    fn take(&mut self, walk: &Walk) -> Vec<Sample> {
        let own = self.positions.drain(..).map(|position| walk.sample_at(position as usize));
        self.rolled_over.drain(..).chain(own).collect()
    }
}

/// One epoch.
struct Grouped {
    walk: Walk,
    /// The position of each batch's first sample, unless the batch is `listed`.
    firsts: Vec<u32>,
    listed: HashMap<usize, Vec<Sample>>,
}

impl Grouped {
    fn new(grouping: Arc<Grouping>, seed: u64, epoch: u64) -> Result<Self> {
        let Grouping { batch_size, last_batch, .. } = *grouping;
        let walk = Walk::new(&grouping, seed, epoch)?;
        let rests = walk.rolled_over()?.into_iter();
        let mut waiting: Vec<_> = rests.map(|rolled_over| Waiting { rolled_over, positions: Vec::new() }).collect();
        // The first samples of each group, to pad with.
        let mut openings = vec![Vec::new(); waiting.len()];
        let pads = matches!(last_batch, LastBatch::Pad | LastBatch::Wrap);
        let mut grouped = Self { walk, firsts: Vec::new(), listed: HashMap::new() };
        for position in 0..grouped.walk.len() {
            let group = grouped.walk.group_at(position)?;
            if pads && openings[group].len() < batch_size {
                openings[group].push(grouped.walk.order.at(position));
            }
            waiting[group].positions.push(position as u32);
            if waiting[group].len() == batch_size {
                grouped.add_full(&mut waiting[group], position);
            }
        }
        if !matches!(last_batch, LastBatch::Discard | LastBatch::Rollover) {
            for (rest, opening) in waiting.iter_mut().zip(openings).filter(|(rest, _)| rest.len() > 0) {
                let mut samples = rest.take(&grouped.walk);
                for index in opening.into_iter().cycle().take(batch_size - samples.len()) {
                    let mut filler = samples[samples.len() - 1].substitute(1);
                    filler.index = index;
                    samples.push(filler);
                }
                grouped.list(samples);
            }
        }
        Ok(grouped)
    }

    fn add_full(&mut self, waiting: &mut Waiting, last: usize) {
        let first = waiting.positions[0];
        if waiting.rolled_over.is_empty() && last - (first as usize) <= LONGEST_WALK_PER_ROW * waiting.len() {
            self.firsts.push(first);
            waiting.positions.clear();
        } else {
            let samples = waiting.take(&self.walk);
            self.list(samples);
        }
    }

    fn list(&mut self, samples: Vec<Sample>) {
        self.listed.insert(self.firsts.len(), samples);
        self.firsts.push(0);
    }
}

impl EpochOfBatches for Grouped {
    fn len(&self) -> Result<usize> {
        Ok(self.firsts.len())
    }

    fn batch(&self, number: usize, _: u64, _: u64) -> Result<Vec<Sample>> {
        if let Some(samples) = self.listed.get(&number) {
            return Ok(samples.clone());
        }
        let first = self.firsts[number] as usize;
        Ok(self.walk.members(self.walk.group_at(first)?, first).take(self.walk.grouping.batch_size).collect())
    }

    fn population(&self) -> Result<Arc<Population>> {
        Ok(Arc::clone(&**self.walk.order.population))
    }
}

impl std::fmt::Debug for Grouped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Grouped({} batches)", self.firsts.len())
    }
}
