//! Worker processes, on every system.
#![allow(missing_docs)]

mod common;
mod workers;

use std::collections::HashSet;
use std::time::Duration;

use common::{Noise, run_until, shuffled, snapshot};
use dataloader::collate::{self, Append, Pad};
use dataloader::process::shm_storage::Array;
use dataloader::process::{RemoteError, Spawn};
use dataloader::{Builder, Dataset, Error, Job, Loader, Plan, Sampler, Tensor};
use workers::{Table, Trouble, ragged, spawn, troubled};

fn in_order(len: usize, batch_size: usize) -> Plan {
    Plan::new(Sampler::sequential(len), batch_size).unwrap()
}

fn with_trouble(kind: &str, folder: Option<&tempfile::TempDir>) -> Builder<Vec<Tensor>, common::Staged> {
    let trouble = Trouble { kind: kind.to_owned(), marker: folder.map(|folder| folder.path().join("marker")) };
    Loader::builder(troubled(trouble.clone()), in_order(12, 4)).processes(2, spawn("troubled", &trouble))
}

fn untroubled(epochs: u64) -> Vec<common::Snapshot> {
    run_until(&mut common::loaders(&Noise::new(12), || in_order(12, 4), 0)[0], epochs)
}

fn errors(loader: &mut Loader<Vec<Tensor>>) -> Vec<Error> {
    loader.iter().filter_map(Result::err).collect()
}

#[test]
fn processes_give_the_same_bytes_as_inline() {
    let (noise, plan) = (Noise { width: 3000, ..Noise::new(103) }, || shuffled(103, 16));
    let wanted = run_until(&mut common::loaders(&noise, plan, 0)[0], 3);
    for count in [0, 1, 3] {
        for mut loader in workers::loaders(&noise, plan, count) {
            loader.iter().next();
            assert!(run_until(&mut loader, 3) == wanted[7..], "{count} processes");
        }
    }
}

#[test]
fn ragged_batches_and_lists_of_arrays_outgrow_their_slots() {
    let builder = || Loader::builder(ragged().collate((Pad::new(99), Append::new())), in_order(60, 7));
    let (mut inline, mut remote) =
        (builder().threads(0).build().unwrap(), builder().processes(2, spawn("ragged", &())).build().unwrap());
    let kept: Vec<_> = remote.iter().map(Result::unwrap).collect();
    assert_eq!((kept.len(), kept[8].1[3].shape()), (9, &[59 * 59 * 3][..]));
    for (remote, inline) in kept.iter().zip(inline.iter().map(Result::unwrap)) {
        assert_eq!((remote.0.data.view(), &remote.0.lengths[..]), (inline.0.data.view(), &inline.0.lengths[..]));
        assert!(remote.1.iter().map(|array| array.view()).eq(inline.1.iter().map(|array| array.view())));
    }
}

/// MXNet could not send one (apache/mxnet pull request 11159).
#[test]
fn a_closure_may_return_a_plain_list_of_arrays() {
    let job = ragged().collate(collate::with(workers::list_of_arrays));
    let mut loader = Loader::builder(job, in_order(60, 30)).processes(2, spawn("closure", &())).build().unwrap();
    let arrays: Vec<_> = loader.iter().flat_map(|batch| batch.unwrap().into_data()).collect();
    assert!(arrays.len() == 60 && arrays.iter().zip(0..).all(|(array, n)| array.iter().copied().eq(0..n * n * 3)));
}

#[test]
fn a_shared_array_reaches_workers_that_last_across_epochs() {
    let mut table = Array::<f32, _>::zeros([500]).unwrap();
    table.iter_mut().zip(0..).for_each(|(number, n)| *number = n as f32);
    let table = table.freeze();
    let builder = Loader::builder(Table(table.clone()).batched(), in_order(500, 5));
    let (mut loader, mut processes) =
        (builder.processes(2, spawn("table", &()).share(table.clone())).build().unwrap(), HashSet::new());
    for _ in 0..3 {
        let batches: Vec<_> = loader.iter().map(Result::unwrap).collect();
        assert!(batches.iter().flat_map(|batch| batch.0.iter()).eq(table.iter()));
        processes.extend(batches.iter().map(|batch| batch.1[0]));
    }
    assert!(processes.len() <= 2 && !processes.contains(&std::process::id()));
}

#[test]
fn a_worker_that_dies_once_is_replaced_without_a_trace() {
    for kind in ["exit", "exit quietly"] {
        let folder = tempfile::tempdir().unwrap();
        let mut loader = with_trouble(kind, Some(&folder)).build().unwrap();
        assert_eq!((run_until(&mut loader, 3), loader.stats().restarts), (untroubled(3), 1));
    }
}

#[test]
fn a_worker_is_not_replaced_by_one_that_finds_other_data() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new");
    let builder = Loader::builder(Job::rows(workers::Rewritten(path.clone())), in_order(4, 2));
    let mut loader = builder.processes(1, spawn("rewritten", &path)).build().unwrap();
    let [error] = errors(&mut loader).try_into().unwrap();
    assert!(error.to_string().contains("written anew"), "{error}");
}

#[test]
fn a_second_death_names_the_status_and_the_samples_and_the_other_batches_come() {
    let cases = [("exit", ": 7"), ("exit quietly", ": 0"), ("kill", "signal: 9 (SIGKILL)")];
    for (kind, status) in &cases[..if cfg!(target_os = "linux") { 3 } else { 2 }] {
        let mut loader = with_trouble(kind, None).build().unwrap();
        for epoch in 0..2 {
            let [first, second, third] = loader.iter().collect::<Vec<_>>().try_into().unwrap();
            let message = second.unwrap_err().to_string();
            assert!(message.contains("samples [4, 5, 6, 7]") && message.ends_with(status), "{message}");
            assert_eq!(
                [snapshot(&first.unwrap()), snapshot(&third.unwrap())],
                [0, 2].map(|step| untroubled(2)[3 * epoch + step].clone())
            );
        }
    }
}

#[test]
fn a_time_out_names_the_samples_and_the_next_epoch_works() {
    let folder = tempfile::tempdir().unwrap();
    let mut loader = with_trouble("hang", Some(&folder)).prefetch(1).timeout(Duration::from_secs(2)).build().unwrap();
    assert!(matches!(&errors(&mut loader)[..], [Error::Timeout { samples, .. }] if samples == &[4, 5, 6, 7]));
    assert_eq!(run_until(&mut loader, 2), untroubled(2)[3..]);
}

#[test]
fn dropping_the_loader_ends_a_stuck_worker() {
    let folder = tempfile::tempdir().unwrap();
    let mut loader = with_trouble("hang", Some(&folder)).build().unwrap();
    loader.start_epoch();
    let is_stuck = || std::fs::File::open(folder.path().join("marker")).is_ok_and(|marker| marker.try_lock().is_err());
    while !is_stuck() {
        loader.wait(Duration::from_millis(5));
    }
    drop(loader);
    // Windows takes its time to lift the lock of a process that has ended.
    let has_ended = (0..1000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        !is_stuck()
    });
    assert!(has_ended);
}

#[test]
fn errors_and_panics_cross_with_their_messages() {
    let noise = Noise { failing: vec![1], panicking: vec![9], ..Noise::new(12) };
    for mut loader in workers::loaders(&noise, || in_order(12, 4), 2) {
        let messages: Vec<_> = errors(&mut loader).iter().map(Error::to_string).collect();
        assert_eq!(messages, ["sample 1: no luck at 1", "sample 9: panicked: boom at 9"]);
    }
    let [Error::Sample { index: 5, cause, .. }] = &errors(&mut with_trouble("fail", None).build().unwrap())[..] else {
        panic!()
    };
    assert_eq!(cause.downcast_ref::<RemoteError>().unwrap().payload, [1, 2]);
}

#[test]
fn a_worker_that_cannot_start_says_why() {
    let refusal = |spawn: Spawn| {
        let built = Loader::builder(Job::rows(Noise::new(4)), in_order(4, 1)).prefetch(1).processes(1, spawn).build();
        built.and_then(|mut loader| loader.iter().next().unwrap()).unwrap_err().to_string()
    };
    let with_entry = |entry: &str| Spawn::new("rows", &Noise::new(4)).unwrap().args(["--exact", entry, "--quiet"]);
    if std::env::var_os("RECFEED_WORKER").is_some() {
        // This is the worker of the last case below: it has no `serve`, and must not start workers of its own.
        return assert!(refusal(with_entry("workers::entry")).contains("ran on into the main program"));
    }
    for (spawn, wanted) in [
        (spawn("rowz", &()), "no job is registered as \"rowz\""),
        (spawn("rows", &()), "cannot read a"),
        (spawn("rows", &Noise::new(5)), "its job has 5 samples"),
        (spawn("rows", &Noise::new(4)).program("no-such-program"), "no-such-program"),
        (with_entry("misspelt"), ": 0 before it was ready"),
        (with_entry("a_worker_that_cannot_start_says_why"), "ran on into the main program"),
    ] {
        let message = refusal(spawn);
        assert!(message.contains(wanted), "{message}");
    }
}

#[test]
fn the_memory_cap_shortens_the_window_and_is_named_when_batches_are_kept() {
    let noise = Noise { width: 1000, ..Noise::new(40) };
    let capped = spawn("rows", &noise).memory_cap(70_000);
    let mut loader =
        Loader::builder(Job::rows(noise), in_order(40, 4)).prefetch(5).processes(2, capped).build().unwrap();
    assert!(errors(&mut loader).is_empty());
    let message = loader.iter().collect::<Result<Vec<_>, _>>().unwrap_err().to_string();
    assert!(message.contains("cap of 70000 bytes"), "{message}");
    assert!(errors(&mut loader).is_empty());
}
