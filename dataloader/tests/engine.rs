//! Order, epochs, errors and memory, inline and on threads.
#![allow(missing_docs)]

mod common;

use std::collections::HashSet;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::time::Duration;

use common::{Noise, loaders, run_until, shuffled, snapshot};
use dataloader::{Dataset, Error, Job, LastBatch, Loader, Plan, Sampler, collate};

#[test]
fn the_bytes_are_the_same_for_any_threads_and_either_kind_of_job() {
    let (noise, plan) = (Noise::new(103), || shuffled(103, 16));
    let wanted = run_until(&mut loaders(&noise, plan, 0)[0], 3);
    assert_eq!(wanted.len(), 21);
    assert_ne!(wanted[0].2, wanted[7].2);
    for threads in [0, 1, 2, 7, 64] {
        for mut loader in loaders(&noise, plan, threads) {
            assert_eq!(run_until(&mut loader, 3), wanted, "{threads} threads");
        }
    }
}

#[test]
fn a_sampler_that_fails_once_is_heard_and_leaves_the_state_before_its_epoch() {
    for threads in [0, 2] {
        let has_failed = Mutex::new(false);
        let sampler = Sampler::custom(4, move |_| match std::mem::replace(&mut *has_failed.lock().unwrap(), true) {
            false => Err("not now".into()),
            true => Ok(0..4),
        });
        let plan = Plan::new(sampler, 2).unwrap();
        let mut loader = Loader::builder(vec![0_u8; 4].batched(), plan).threads(threads).build().unwrap();
        let start = loader.state();
        let errors: Vec<_> = loader.iter().map(|batch| batch.unwrap_err().to_string()).collect();
        assert!(errors.len() == 1 && errors[0].contains("not now"), "{errors:?}");
        assert_eq!(loader.state(), start);
    }
}

#[test]
fn a_state_saved_after_any_batch_gives_the_rest() {
    for policy in [LastBatch::Keep, LastBatch::Discard, LastBatch::Rollover, LastBatch::Pad, LastBatch::Wrap] {
        let (noise, plan) = (Noise::new(23), || shuffled(23, 5).last_batch(policy));
        let [mut loader, _] = loaders(&noise, plan, 2);
        let (mut wanted, mut states) = (Vec::new(), vec![loader.state()]);
        for _ in 0..3 {
            for batch in &mut loader {
                wanted.push(snapshot(batch.as_ref().unwrap()));
                states.push(batch.unwrap().state());
            }
            assert_eq!(states.last(), Some(&loader.state()));
        }
        for (done, state) in states.iter().enumerate() {
            for mut resumed in loaders(&noise, || plan().seed(999), done % 3) {
                resumed.iter().next();
                resumed.load_state(state).unwrap();
                resumed.set_epoch(state.epoch);
                assert_eq!(run_until(&mut resumed, 3), wanted[done..], "{policy:?} after {done}");
            }
        }
    }
}

#[test]
fn each_loop_is_an_epoch_even_if_left_early_and_an_epoch_can_be_set() {
    let (noise, plan) = (Noise::new(12), || shuffled(12, 4));
    let wanted = run_until(&mut loaders(&noise, plan, 0)[0], 6);
    for taken in 0..4 {
        for mut loader in loaders(&noise, plan, 3) {
            assert_eq!((loader.len().unwrap(), loader.iter().take(taken).count()), (3, taken));
            assert_eq!(run_until(&mut loader, 2), wanted[3..6]);
            loader.set_epoch(5);
            loader.iter().next();
            loader.set_epoch(5);
            assert_eq!(run_until(&mut loader, 6), wanted[15..]);
        }
    }
}

#[test]
fn errors_and_panics_come_in_order_and_the_loop_goes_on() {
    let noise = Noise { failing: vec![5, 6], panicking: vec![7, 13], ..Noise::new(20) };
    for threads in [0, 4] {
        for mut loader in loaders(&noise, || Plan::new(Sampler::sequential(20), 4).unwrap(), threads) {
            for _ in 0..2 {
                let outcomes: Vec<_> =
                    loader.iter().map(|batch| batch.err().map_or(String::new(), |error| error.to_string())).collect();
                assert_eq!(outcomes, ["", "sample 5: no luck at 5", "", "sample 13: panicked: boom at 13", ""]);
            }
            assert!(loader.iter().any(|batch| batch.is_err()));
            assert_eq!(loader.state().cursor, 4, "a state saved after an error repeats the failed batch");
        }
    }
}

#[test]
fn an_index_past_the_data_set_is_named() {
    let [mut loader, _] = loaders(&Noise::new(3), || Plan::new(Sampler::sequential(4), 4).unwrap(), 1);
    assert_eq!(
        loader.iter().next().unwrap().unwrap_err().to_string(),
        "the sampler gave index 3, but the data set has 3 samples"
    );
}

#[test]
fn an_empty_data_set_yields_nothing() {
    for mut loader in loaders(&Noise::new(0), || shuffled(0, 4).last_batch(LastBatch::Pad), 2) {
        assert_eq!((loader.len().unwrap(), loader.iter().count(), loader.iter().count(), loader.epoch()), (0, 0, 0, 2));
    }
}

#[test]
fn kept_batches_stay_whole_after_the_loader_is_gone_and_dropped_ones_are_reused() {
    let (noise, plan) = (Noise::new(400), || shuffled(400, 4));
    let wanted = run_until(&mut loaders(&noise, plan, 0)[0], 1);
    for mut loader in loaders(&noise, plan, 2) {
        let kept: Vec<_> = loader.iter().map(Result::unwrap).collect();
        // Holding on to small allocations keeps the allocator from handing out the same address by itself.
        let (addresses, _held): (HashSet<_>, Vec<_>) =
            loader.iter().map(|batch| (batch.unwrap()[1].as_ptr(), vec![0_u8; 320])).unzip();
        drop(loader);
        assert_eq!(kept.iter().map(snapshot).collect::<Vec<_>>(), wanted);
        assert!(addresses.len() < 20 && addresses.iter().all(|address| address.addr() % 64 == 0), "{addresses:?}");
    }
}

#[test]
fn exactly_the_threads_asked_for_work_at_once_and_are_joined_on_drop() {
    for threads in [1, 3, 9] {
        let (barrier, seen) = (Barrier::new(threads), Arc::new(Mutex::new(HashSet::new())));
        let log = Arc::clone(&seen);
        let dataset = (0..40).collect::<Vec<u32>>().transform(move |item, _| {
            if log.lock().unwrap().insert(std::thread::current().id()) {
                barrier.wait();
            }
            Ok(item)
        });
        let mut loader = Loader::builder(dataset.batched(), shuffled(40, 1)).threads(threads).build().unwrap();
        assert_eq!(loader.iter().count(), 40);
        drop(loader);
        assert_eq!(Arc::into_inner(seen).unwrap().into_inner().unwrap().len(), threads);
    }
}

#[test]
fn items_on_threads_need_not_be_serializable_and_may_use_rayon() {
    use rayon::prelude::*;
    let dataset =
        (0..50).collect::<Vec<u64>>().transform(|n, _| Ok(std::rc::Rc::new((0..=n).into_par_iter().sum::<u64>())));
    let job = dataset
        .collate(collate::with(|items: Vec<std::rc::Rc<u64>>| Ok(Mutex::new(items.iter().map(|n| **n).sum::<u64>()))));
    let mut loader = Loader::builder(job, shuffled(50, 3)).threads(4).build().unwrap();
    assert_eq!(loader.iter().map(|batch| *batch.unwrap().lock().unwrap()).sum::<u64>(), 20_825);
}

#[test]
fn a_stuck_thread_times_out_and_does_not_hang_the_drop() {
    let (release, stuck) = mpsc::channel::<()>();
    let stuck = Mutex::new(stuck);
    let dataset = vec![0_u8, 1, 2, 3].transform(move |item, _| {
        if item == 0 {
            let _ = stuck.lock().unwrap().recv();
        }
        Ok(item)
    });
    let plan = Plan::new(Sampler::sequential(4), 2).unwrap();
    let mut loader =
        Loader::builder(dataset.batched(), plan).threads(2).timeout(Duration::from_millis(300)).build().unwrap();
    loader.start_epoch();
    assert!(!loader.wait(Duration::from_millis(1)));
    assert!(matches!(loader.next_batch(), Some(Err(Error::Timeout { samples, .. })) if samples == [0, 1]));
    drop((loader, release));
}

#[test]
fn a_batch_beyond_any_memory_is_an_error() {
    for width in [1 << 45, usize::MAX / 3] {
        let mut loader = Loader::new(Job::rows(Noise { width, ..Noise::new(8) }), shuffled(8, 8)).unwrap();
        assert!(matches!(loader.iter().next(), Some(Err(Error::Memory(_)))));
    }
}
