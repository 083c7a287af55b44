//! Substitutes, wrapped epochs, states and locks: a run gets the right samples, or is told why not.
#![allow(missing_docs)]

mod common;
mod workers;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use common::{Noise, loaders, run_until, shuffled};
use dataloader::sampler::Batches;
use dataloader::{BadSamples, Dataset, Error, Job, LastBatch, Loader, Plan, Sampler, Tensor, this_thread};

const REPLACE: BadSamples = BadSamples::Replace { budget: 999 };

fn indices(loader: &mut Loader<Vec<Tensor>>) -> Vec<usize> {
    loader.iter().flat_map(|batch| batch.unwrap().samples().to_vec()).map(|sample| sample.index).collect()
}

#[test]
fn substitutes_are_the_samplers_own() {
    let noise = Noise { failing: vec![12], ..Noise::new(60) };
    let weights: Vec<f64> = (0..60).map(|index| f64::from([12, 20, 41].contains(&index))).collect();
    let cut = |sampler| Plan::new(sampler, 3).unwrap();
    let cases: [(&dyn Fn() -> Plan, &[usize]); 8] = [
        (&|| cut(Sampler::subset(vec![41, 12, 20]).shuffled().repeated(2).unwrap()), &[20, 41]),
        (&|| cut(Sampler::subset(vec![12, 20, 41]).each_repeated(3).unwrap()), &[20, 41]),
        (&|| cut(Sampler::range(11..14)), &[11, 13]),
        (&|| cut(Sampler::interval(30, 12, false).unwrap()), &[0, 24]),
        (&|| cut(Sampler::split_even(60, 4, 20).unwrap()), &[13, 14]),
        (&|| cut(Sampler::weighted(&weights, 3).unwrap()), &[20, 41]),
        (&|| cut(Sampler::weighted_without_replacement(&weights, 1).unwrap()), &[20, 41]),
        (&|| Plan::from_batches(Batches::list([vec![12], vec![41, 20]]).unwrap()), &[20, 41]),
    ];
    for (plan, wanted) in cases {
        let rows = || Loader::builder(Job::rows(noise.clone()), plan()).bad_samples(REPLACE);
        let collated = Loader::builder(common::collated(noise.clone()), plan()).bad_samples(REPLACE).threads(0);
        for loader in
            [rows().threads(2).build(), rows().processes(1, workers::spawn("rows", &noise)).build(), collated.build()]
        {
            let mut loader = loader.unwrap();
            let seen: BTreeSet<_> = (0..20).flat_map(|_| indices(&mut loader)).collect();
            assert_eq!(Vec::from_iter(seen), wanted, "{}", plan());
        }
    }
}

#[test]
fn a_worker_process_follows_a_users_samples_from_epoch_to_epoch() {
    let noise = Noise { failing: vec![0], ..Noise::new(60) };
    let plan = Plan::new(Sampler::custom(2, |epoch| Ok([0, 10 + epoch as usize])), 2).unwrap();
    let builder = Loader::builder(Job::rows(noise.clone()), plan).bad_samples(REPLACE);
    let mut loader = builder.processes(1, workers::spawn("rows", &noise)).build().unwrap();
    assert_eq!([(); 3].map(|()| indices(&mut loader)), [[10, 10], [11, 11], [12, 12]]);
}

#[test]
fn a_sampler_of_all_samples_draws_substitutes_as_from_the_data_set() {
    let backwards = Sampler::custom(9, |_| Ok((0..9).rev()));
    for sampler in [
        Sampler::random(9),
        Sampler::subset((0..9).rev().collect()),
        Sampler::weighted(&[1.0; 9], 2).unwrap(),
        backwards,
    ] {
        let plan = Plan::new(sampler, 9).unwrap();
        for sample in plan.step(plan.start(0)).unwrap().unwrap().samples {
            assert_eq!(plan.population(0).unwrap().substitute(&sample), sample.substitute(9));
        }
    }
}

#[test]
fn wrap_asks_a_users_sampler_only_for_the_running_epoch() {
    let shift = Arc::new(AtomicUsize::new(0));
    let read = Arc::clone(&shift);
    let sampler = Sampler::custom(3, move |_| Ok([0, 1, 2].map(|index| index + read.load(Ordering::Relaxed))));
    let [mut loader, _] =
        loaders(&Noise::new(30), || Plan::new(sampler.clone(), 2).unwrap().last_batch(LastBatch::Wrap), 2);
    for first in [0, 10, 20] {
        shift.store(first, Ordering::Relaxed);
        assert_eq!(indices(&mut loader), [first, first + 1, first + 2, first]);
    }
}

#[test]
fn len_is_that_of_the_next_loop_however_the_last_one_ended() {
    for policy in [LastBatch::Wrap, LastBatch::Rollover] {
        let [mut loader, _] = loaders(&Noise::new(10), || shuffled(10, 4).last_batch(policy), 1);
        for whole_loops in [1, 3, 2] {
            loader.iter().next();
            for _ in 0..whole_loops {
                assert_eq!(loader.len().unwrap(), loader.iter().count(), "{policy:?}");
            }
        }
    }
}

#[test]
fn a_cursor_past_the_data_is_refused() {
    let listed = || Plan::from_batches(Batches::list([[0], [1]]).unwrap());
    for (plan, cursor) in [(shuffled(12, 4), 13), (shuffled(12, 4), 1 << 62), (listed(), 3)] {
        let mut loader = Loader::new(Job::rows(Noise::new(12)), plan).unwrap();
        let (before, mut state) = (loader.state(), loader.state());
        (state.cursor, state.seed) = (cursor, 99);
        assert!(loader.load_state(&state).unwrap_err().to_string().contains(&format!("cursor {cursor}")));
        assert_eq!(loader.state(), before);
    }
    let users = Plan::from_batches(Batches::custom(|_| Ok([vec![0], vec![1]])));
    let mut loader = Loader::new(Job::rows(Noise::new(12)), users).unwrap();
    let mut state = loader.state();
    state.cursor = 3;
    loader.load_state(&state).unwrap();
    assert!(loader.iter().next().unwrap().unwrap_err().to_string().contains("cursor 3"));
}

#[test]
fn a_sample_may_call_rayon_while_it_holds_a_lock() {
    let lock = Mutex::new(());
    let dataset = Vec::from_iter(0..20_u32).transform(move |item, _| {
        let _held = lock.lock().unwrap();
        // As a thread does that waits for the other half of a `join`.
        rayon::yield_now();
        Ok(item)
    });
    let builder = Loader::builder(dataset.batched(), shuffled(20, 1)).threads(2).prefetch(20);
    let mut loader = builder.timeout(Duration::from_secs(30)).build().unwrap();
    assert_eq!(loader.iter().map(Result::unwrap).count(), 20);
}

#[test]
fn a_request_to_stop_is_no_bad_sample() {
    let dataset = vec![0_u8, 1, 2, 3].transform(|item, _| match item {
        0 => {
            this_thread::fail_batch();
            Err("stop".into())
        }
        _ => Ok(item),
    });
    let plan = Plan::new(Sampler::sequential(4), 2).unwrap();
    let mut loader = Loader::builder(dataset.batched(), plan).bad_samples(REPLACE).build().unwrap();
    assert!(matches!(loader.iter().next(), Some(Err(Error::Sample { index: 0, .. }))));
}

#[test]
fn a_batch_that_is_made_inline_can_be_left_and_taken_up_again() {
    let build = || Loader::builder(Job::rows(Noise::new(64)), shuffled(64, 64)).threads(0).build().unwrap();
    let mut loader = build();
    loader.start_epoch();
    assert!(!loader.advance(Duration::ZERO) && loader.wait(Duration::ZERO));
    assert_eq!(common::snapshot(&loader.next_batch().unwrap().unwrap()), run_until(&mut build(), 1)[0]);
}
