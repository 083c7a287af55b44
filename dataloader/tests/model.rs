//! Size, batch size, last batch, ranks, executor, bad samples and resume point together, against a plain model.
#![allow(missing_docs)]

mod common;
mod workers;

use std::collections::VecDeque;

use common::Noise;
use dataloader::{BadSamples, Job, LastBatch, Loader, Plan, Sample, Sampler, State, Tensor};

const EPOCHS: u64 = 3;

#[derive(Clone, Copy, Debug)]
struct Shape {
    batch_size: usize,
    ranks: usize,
}

/// A row that is not padding: the epoch and position that give its random stream.
type Place = (u64, usize);

/// Keeps a queue of what is still to come, as a loader that remembered its order would.
struct Model {
    len: usize,
    policy: LastBatch,
    epoch: u64,
    queue: VecDeque<Place>,
    /// How many rows `Wrap` has taken from later epochs.
    borrowed: usize,
}

impl Model {
    /// The epoch and each rank's rows, with `None` for padding.
    fn step(&mut self, Shape { batch_size, ranks }: Shape) -> Option<(u64, Vec<Vec<Option<Place>>>)> {
        self.pass_ends(batch_size * ranks);
        let epoch = Some(self.epoch).filter(|&epoch| epoch < EPOCHS)?;
        let mut batches = vec![Vec::new(); ranks];
        for turn in 0..batch_size * ranks {
            let place = self.queue.pop_front().or_else(|| self.borrow());
            batches[turn % ranks].push(place);
        }
        for batch in batches.iter_mut().filter(|batch| self.policy == LastBatch::Keep && batch[0].is_some()) {
            batch.retain(Option::is_some);
        }
        if self.is_at_end(batch_size * ranks) {
            self.next_epoch();
        }
        Some((epoch, batches))
    }

    fn borrow(&mut self) -> Option<Place> {
        (self.policy == LastBatch::Wrap).then(|| {
            let taken = self.borrowed;
            self.borrowed += 1;
            (self.epoch + 1 + (taken / self.len) as u64, taken % self.len)
        })
    }

    fn is_at_end(&self, step_len: usize) -> bool {
        self.queue.len()
            < if matches!(self.policy, LastBatch::Keep | LastBatch::Pad | LastBatch::Wrap) { 1 } else { step_len }
    }

    fn pass_ends(&mut self, step_len: usize) {
        while self.epoch < EPOCHS && self.is_at_end(step_len) {
            self.next_epoch();
        }
    }

    fn next_epoch(&mut self) {
        if self.policy != LastBatch::Rollover {
            self.queue.clear();
        }
        self.epoch += 1;
        let first = std::mem::take(&mut self.borrowed).checked_rem(self.len).unwrap_or(0);
        self.queue.extend((first..self.len).map(|position| (self.epoch, position)));
    }
}

fn loader(noise: &Noise, plan: Plan, policy: BadSamples, rng: &mut fastrand::Rng) -> Loader<Vec<Tensor>> {
    let (rows, collated) = (Job::rows(noise.clone()), common::collated(noise.clone()));
    match (rng.u8(..16), rng.usize(..4)) {
        (0, _) => Loader::builder(rows, plan).bad_samples(policy).processes(2, workers::spawn("rows", noise)).build(),
        (1, _) => {
            Loader::builder(collated, plan).bad_samples(policy).processes(1, workers::spawn("collated", noise)).build()
        }
        (2..9, threads) => Loader::builder(rows, plan).bad_samples(policy).threads(threads).build(),
        (_, threads) => Loader::builder(collated, plan).bad_samples(policy).threads(threads).build(),
    }
    .unwrap()
}

fn check_row(noise: &Noise, policy: BadSamples, mut wanted: Sample, found: Sample, numbers: &[u64]) {
    let is_bad = |sample: &Sample| noise.failing.contains(&sample.index);
    if is_bad(&wanted) && matches!(policy, BadSamples::Zero { .. }) {
        return assert!(found.filler && found.index == wanted.index && numbers.iter().all(|&number| number == 0));
    }
    while is_bad(&wanted) {
        wanted = wanted.substitute(noise.len);
    }
    let mut stream = wanted.rng();
    assert_eq!(found, wanted);
    assert_eq!(
        numbers,
        [vec![wanted.index as u64 + 1], (0..noise.width).map(|_| stream.next_u64()).collect()].concat()
    );
}

#[test]
fn any_run_that_stops_and_goes_on_in_another_shape_follows_the_model() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let len = rng.usize(..40);
        let noise =
            Noise { failing: (0..len).filter(|index| index % 2 == 1 && rng.u8(..5) == 0).collect(), ..Noise::new(len) };
        let last_batch = rng
            .choice([LastBatch::Keep, LastBatch::Discard, LastBatch::Rollover, LastBatch::Pad, LastBatch::Wrap])
            .unwrap();
        let policy = rng
            .choice([BadSamples::Fail, BadSamples::Replace { budget: 999 }, BadSamples::Zero { budget: 999 }])
            .unwrap();
        let one_by_one = Plan::new(Sampler::random(len), 1).unwrap().seed(seed);
        let sample_at = |(epoch, position): Place| {
            one_by_one.step(dataloader::sampler::Cursor { epoch, position: position as i64 }).unwrap().unwrap().samples
                [0]
        };

        let mut model = Model {
            len,
            policy: last_batch,
            epoch: 0,
            borrowed: 0,
            queue: (0..len).map(|position| (0, position)).collect(),
        };
        let mut state: Option<State> = None;
        for mut steps in [rng.usize(..12), usize::MAX] {
            let shape = Shape { batch_size: rng.usize(1..7), ranks: rng.usize(1..5) };
            let plan = |rank| {
                Plan::new(Sampler::random(len), shape.batch_size)
                    .unwrap()
                    .seed(seed)
                    .last_batch(last_batch)
                    .rank(rank, shape.ranks)
                    .unwrap()
            };
            let mut ranks: Vec<_> = (0..shape.ranks).map(|rank| loader(&noise, plan(rank), policy, &mut rng)).collect();
            ranks.iter_mut().for_each(|loader| state.iter().for_each(|state| loader.load_state(state).unwrap()));
            // A state saved after an error goes back to the failed batch, so the run stops only after a good step.
            let mut failed = false;
            while (steps > 0 || failed)
                && let Some((epoch, batches)) = model.step(shape)
            {
                (steps, failed) = (steps.saturating_sub(1), false);
                for (loader, rows) in ranks.iter_mut().zip(batches) {
                    let batch = (0..10).find_map(|_| loader.next_batch().or_else(|| loader.iter().next())).unwrap();
                    let bad: Vec<_> = rows
                        .iter()
                        .flatten()
                        .filter(|place| place.0 <= epoch)
                        .map(|&place| sample_at(place).index)
                        .filter(|index| noise.failing.contains(index))
                        .collect();
                    let batch = match batch {
                        Err(dataloader::Error::Sample { index, .. }) if policy == BadSamples::Fail => {
                            let has_filler = rows.iter().any(|place| place.is_none_or(|place| place.0 > epoch));
                            assert!(bad.first().map_or(has_filler, |&first| first == index), "seed {seed}");
                            failed = true;
                            continue;
                        }
                        batch => batch.unwrap(),
                    };
                    assert_eq!((batch.epoch(), batch.samples().len()), (epoch, rows.len()), "seed {seed}");
                    assert!(batch.bad_samples().iter().map(|bad| bad.index).eq(bad), "seed {seed}");
                    let (numbers, noises) =
                        (batch[0].as_slice::<u64>().unwrap(), batch[1].as_slice::<u64>().unwrap().chunks(noise.width));
                    for (((place, &found), &number), row) in
                        rows.into_iter().zip(batch.samples()).zip(numbers).zip(noises)
                    {
                        match place {
                            Some(place) => {
                                let mut wanted = sample_at(place);
                                wanted.filler = place.0 > epoch;
                                check_row(&noise, policy, wanted, found, &[&[number], row].concat())
                            }
                            None => assert!(found.filler, "seed {seed}"),
                        }
                    }
                }
                if !failed {
                    assert!(ranks.iter().all(|loader| loader.state() == ranks[0].state()), "seed {seed}");
                }
            }
            state = Some(serde_json::from_str(&serde_json::to_string(&ranks[0].state()).unwrap()).unwrap());
        }
    }
}

/// Users keep this in their checkpoints. It must load in every later release.
#[test]
fn the_serialized_state_is_pinned() {
    let stored = include_str!("../../testdata/stored/state-v1.json").trim();
    let build = |seed| {
        Loader::builder(Job::rows(Noise::new(10)), common::shuffled(10, 4).seed(seed)).threads(0).build().unwrap()
    };
    let (mut saving, mut loading) = (build(11), build(0));
    saving.set_epoch(2);
    saving.iter().next();
    assert_eq!(serde_json::to_string(&saving.state()).unwrap(), stored);
    loading.load_state(&serde_json::from_str(stored).unwrap()).unwrap();
    assert_eq!(
        common::snapshot(&loading.iter().next().unwrap().unwrap()),
        common::snapshot(&saving.next_batch().unwrap().unwrap())
    );
}
