//! Named fields, lists, and finished batches.
#![allow(missing_docs)]

use std::collections::HashSet;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Barrier};
use std::thread::{self, ThreadId};
use std::time::Duration;

use dataloader::process::{Registry, Spawn};
use dataloader::{
    BadSamples, Batch, BoxError, Builder, DType, Error, Field, Fields, Fill, FilledBatch, Job, Loader, Plan, Row,
    Sample, Sampler,
};
use serde::{Deserialize, Serialize};

const LEN: usize = 43;
const PATIENCE: Duration = Duration::from_secs(30);

/// Finishing turns the `numbers` of a batch around, and writes what it was told into `notes`.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Captioned {
    finishes: bool,
    bad_samples: Vec<usize>,
    /// A batch that starts with this sample cannot be finished.
    finish_fails_at: Option<usize>,
    finish_panics_at: Option<usize>,
    /// Hears of the thread and the first sample of each batch that is finished.
    #[serde(skip)]
    witness: Option<Sender<(ThreadId, usize)>>,
    /// Sample 0 of epoch 0 waits here twice.
    #[serde(skip)]
    gate: Option<Arc<Barrier>>,
}

fn caption(index: usize) -> Vec<u8> {
    format!("<{index}>").repeat(index % 5 + 1).into_bytes()
}

impl Fill for Captioned {
    type Scratch = Vec<u64>;

    fn len(&self) -> usize {
        LEN
    }

    fn fields(&self) -> Vec<Field> {
        vec![
            Field::new(DType::U8, []),
            Field::new(DType::U64, []).named("numbers"),
            Field::new(DType::U64, [4]).named("notes"),
        ]
    }

    fn lists(&self) -> Vec<String> {
        vec!["unused".to_owned(), "captions".to_owned()]
    }

    fn fill(&self, sample: &Sample, row: &mut Row<'_>, _: &mut Vec<u64>) -> Result<(), BoxError> {
        if let Some(gate) = &self.gate
            && *sample == first_sample()
        {
            gate.wait();
            gate.wait();
        }
        row.list(1)?.extend(caption(sample.index));
        if self.bad_samples.contains(&sample.index) {
            return Err("no luck".into());
        }
        assert_eq!(row.list(2).unwrap_err().to_string(), "list 2 was asked for, but there are 2");
        row.bytes(0)?.fill(1);
        row.field(1)?[0] = sample.index as u64 + 1;
        row.bytes(2)?.fill(0);
        Ok(())
    }

    fn finishes(&self) -> bool {
        self.finishes
    }

    fn finish(&self, batch: &mut FilledBatch<'_>, notes: &mut Vec<u64>) -> Result<(), BoxError> {
        let first = batch.samples()[0].index;
        if let Some(witness) = &self.witness {
            witness.send((thread::current().id(), first))?;
        }
        assert_ne!(self.finish_panics_at, Some(first), "boom");
        if self.finish_fails_at == Some(first) {
            batch.bytes(3)?;
        }
        notes.clear();
        for sample in batch.samples() {
            notes.extend([sample.index as u64, sample.filler.into(), batch.epoch(), batch.rng().next_u64()]);
        }
        bytemuck::cast_slice_mut(batch.bytes(2)?).copy_from_slice(notes);
        bytemuck::cast_slice_mut::<u8, u64>(batch.bytes(1)?).reverse();
        Ok(())
    }
}

/// The workers' entry.
#[test]
fn entry() {
    Registry::new().register("captioned", |source: Captioned, _| Ok(Job::fields(source))).serve();
}

#[derive(Clone, Copy, Debug)]
enum Workers {
    Threads(usize),
    Processes(usize),
}

const INLINE: Workers = Workers::Threads(0);
const ALL_WORKERS: [Workers; 4] = [INLINE, Workers::Threads(1), Workers::Threads(3), Workers::Processes(2)];
const GOING_ON: [BadSamples; 2] = [BadSamples::Replace { budget: LEN }, BadSamples::Zero { budget: LEN }];

fn in_order() -> Plan {
    Plan::new(Sampler::sequential(LEN), 10).unwrap().seed(5)
}

fn first_sample() -> Sample {
    let plan = in_order();
    plan.step(plan.start(0)).unwrap().unwrap().samples[0]
}

fn builder(source: &Captioned, workers: Workers) -> Builder<Fields> {
    let builder = Loader::builder(Job::fields(source.clone()), in_order());
    match workers {
        Workers::Threads(count) => builder.threads(count),
        Workers::Processes(count) => {
            let spawn = Spawn::new("captioned", source).unwrap();
            builder.processes(count, spawn.args(["--exact", "entry", "--nocapture", "--quiet"]))
        }
    }
}

fn finishing() -> Captioned {
    Captioned { finishes: true, ..Captioned::default() }
}

fn damaged() -> Captioned {
    Captioned { bad_samples: vec![0, 7, 19, 20, 21, 42], ..finishing() }
}

fn witnessed(source: Captioned) -> (Captioned, Receiver<(ThreadId, usize)>) {
    let (witness, finished) = mpsc::channel();
    (Captioned { witness: Some(witness), ..source }, finished)
}

fn until_epoch(loader: &mut Loader<Fields>, epoch: u64) -> Vec<Batch<Fields>> {
    let mut batches = Vec::new();
    while loader.epoch() < epoch {
        batches.extend(loader.iter().map(Result::unwrap));
    }
    batches
}

fn numbers<'a>(batch: &'a Fields, name: &str) -> &'a [u64] {
    batch.tensor(name).unwrap().as_slice().unwrap()
}

fn contents(batches: &[Batch<Fields>]) -> Vec<&[u8]> {
    let mut contents = Vec::new();
    for batch in batches {
        contents.extend(batch.tensors().iter().map(|tensor| tensor.bytes()));
        contents.extend(batch.named_lists().flat_map(|(_, list)| list).map(Vec::as_slice));
    }
    contents
}

#[test]
fn fields_and_lists_are_found_by_name() {
    let mut loader = builder(&Captioned::default(), INLINE).build().unwrap();
    let batch = loader.iter().last().unwrap().unwrap().into_data();
    assert!(batch.named_tensors().map(|(name, _)| name).eq(["", "numbers", "notes"]));
    assert!(batch.named_lists().map(|(name, _)| name).eq(["unused", "captions"]));
    assert_eq!((batch.tensors()[2].shape(), numbers(&batch, "numbers")), (&[3, 4][..], &[41, 42, 43][..]));
    assert_eq!(batch.list("captions").unwrap(), [40, 41, 42].map(caption));
    assert_eq!(batch.list("unused").unwrap(), [b""; 3]);
    assert!(batch.tensor("captions").is_none() && batch.list("numbers").is_none());
    assert!(format!("{batch:?}").contains(r#""captions": List(3 items)"#));

    let clone = batch.clone();
    let sent = thread::spawn(move || clone).join().unwrap();
    assert!(std::ptr::eq(sent.list("captions").unwrap(), batch.list("captions").unwrap()));
    assert!(std::ptr::eq(numbers(&sent, "numbers"), numbers(&batch, "numbers")));
}

#[test]
fn a_batch_is_finished_with_the_samples_that_took_its_rows() {
    for policy in GOING_ON {
        let source = damaged();
        for batch in until_epoch(&mut builder(&source, INLINE).bad_samples(policy).build().unwrap(), 2) {
            let turned_back: Vec<_> = numbers(&batch, "numbers").iter().rev().collect();
            for (row, sample) in batch.samples().iter().enumerate() {
                let is_zeroed = source.bad_samples.contains(&sample.index);
                let wanted = if is_zeroed { (0, Vec::new()) } else { (sample.index as u64 + 1, caption(sample.index)) };
                assert_eq!((*turned_back[row], batch.list("captions").unwrap()[row].clone()), wanted);
                let notes = &numbers(&batch, "notes")[4 * row..][..3];
                assert_eq!(notes, [sample.index as u64, sample.filler.into(), batch.epoch()]);
            }
        }
    }
}

#[test]
fn all_workers_give_the_same_bytes_also_when_resumed() {
    for policy in GOING_ON {
        let loader = |workers| builder(&damaged(), workers).bad_samples(policy).build().unwrap();
        let wanted = until_epoch(&mut loader(INLINE), 3);
        for workers in ALL_WORKERS {
            let mut loader = loader(workers);
            assert_eq!(contents(&until_epoch(&mut loader, 3)), contents(&wanted), "{workers:?}");
            loader.load_state(&wanted[6].state()).unwrap();
            assert_eq!(contents(&until_epoch(&mut loader, 3)), contents(&wanted[7..]), "{workers:?}");
        }
    }
}

#[test]
fn a_batch_has_a_stream_of_its_own_that_bad_samples_do_not_change() {
    let batches = |source| until_epoch(&mut builder(&source, INLINE).bad_samples(GOING_ON[0]).build().unwrap(), 2);
    let draw = |batch: &Batch<Fields>| numbers(batch, "notes")[3];
    let (sound, repaired) = (batches(finishing()), batches(damaged()));
    assert!(sound.iter().map(draw).eq(repaired.iter().map(draw)));

    let samples = sound.iter().chain(&repaired).flat_map(Batch::samples);
    let mut seen: HashSet<_> = samples.map(|sample| sample.rng().next_u64()).collect();
    assert!(sound.iter().all(|batch| seen.insert(draw(batch))));
    assert_eq!(draw(&sound[0]), 5_511_328_860_874_205_861, "a seed gives the same bytes in every release");
}

#[test]
fn a_job_of_rows_is_finished_too() {
    let mut loader = Loader::builder(Job::rows(finishing()), in_order()).threads(2).build().unwrap();
    assert_eq!(loader.iter().last().unwrap().unwrap()[1].as_slice::<u64>().unwrap(), [43, 42, 41]);
}

#[test]
fn workers_finish_batches_before_they_are_asked_for() {
    for workers in &ALL_WORKERS[1..] {
        let (source, finished) = witnessed(finishing());
        let mut loader = builder(&source, *workers).prefetch(3).build().unwrap();
        loader.start_epoch();
        let heard: Vec<_> = (0..3).map(|_| finished.recv_timeout(PATIENCE).unwrap()).collect();
        assert!(heard.iter().all(|(thread, _)| *thread != thread::current().id()));
        assert_eq!(heard.iter().map(|(_, first)| *first).collect::<HashSet<_>>(), [0, 10, 20].into());
    }
}

#[test]
fn a_failed_batch_is_not_finished_and_a_failure_to_finish_takes_its_place() {
    for workers in ALL_WORKERS {
        let failures = Captioned { finish_fails_at: Some(10), finish_panics_at: Some(20), ..finishing() };
        let (source, finished) = witnessed(Captioned { bad_samples: vec![3], ..failures });
        let mut loader = builder(&source, workers).build().unwrap();
        let batches: Vec<_> = loader.iter().collect();
        let [Err(Error::Sample { index: 3, .. }), Err(failed), Err(panicked), Ok(_), Ok(_)] = &batches[..] else {
            panic!("{workers:?} gave {batches:?}");
        };
        assert!(failed.to_string().ends_with("18, 19]: field 3 was asked for, but there are 3"), "{failed}");
        assert!(panicked.to_string().contains("boom"), "{panicked}");
        drop(loader);
        assert!(finished.try_iter().all(|(_, first)| first != 0));
    }
}

#[test]
fn a_cancelled_batch_is_not_finished() {
    let gate = Arc::new(Barrier::new(2));
    let (source, finished) = witnessed(Captioned { gate: Some(Arc::clone(&gate)), ..finishing() });
    let mut loader = builder(&source, Workers::Threads(1)).prefetch(0).build().unwrap();
    loader.start_epoch();
    assert!(!loader.wait(Duration::ZERO));
    gate.wait();
    loader.set_epoch(7);
    gate.wait();
    assert_eq!(loader.iter().count(), 5);
    assert!(finished.try_iter().map(|(_, first)| first).eq([0, 10, 20, 30, 40]));
}
