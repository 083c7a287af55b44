//! The jobs that the tests' worker processes serve.
#![allow(dead_code, reason = "each test file uses a part")]

use std::fs::File;
use std::path::PathBuf;

use dataloader::collate::{self, Append, Pad};
use dataloader::process::shm_storage::Array;
use dataloader::process::{Registry, RemoteError, Spawn};
use dataloader::{BoxError, Builder, DType, Dataset, Field, Fill, Job, Loader, Plan, Rng, Row, Sample, Tensor};
use serde::{Deserialize, Serialize};

use crate::common::{Collated, Noise, collated};

pub fn spawn(name: &str, spec: &impl Serialize) -> Spawn {
    Spawn::new(name, spec).unwrap().args(["--exact", "workers::entry", "--nocapture", "--quiet"])
}

pub fn builders(
    noise: &Noise,
    plan: impl Fn() -> Plan,
    count: usize,
) -> (Builder<Vec<Tensor>>, Builder<Vec<Tensor>, crate::common::Staged>) {
    (
        Loader::builder(Job::rows(noise.clone()), plan()).processes(count, spawn("rows", noise)),
        Loader::builder(collated(noise.clone()), plan()).processes(count, spawn("collated", noise)),
    )
}

pub fn loaders(noise: &Noise, plan: impl Fn() -> Plan, count: usize) -> [Loader<Vec<Tensor>>; 2] {
    let (rows, collated) = builders(noise, plan, count);
    [rows.build().unwrap(), collated.build().unwrap()]
}

/// What sample 5 of a set of 12 does to its worker. With a marker, only the first worker to create that file suffers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trouble {
    pub kind: String,
    pub marker: Option<PathBuf>,
}

/// The marker stays locked for as long as the process lives.
fn hang(marker: Option<&PathBuf>) {
    let _locked = marker.map(|marker| File::open(marker).unwrap()).inspect(|marker| marker.lock().unwrap());
    loop {
        std::thread::park();
    }
}

pub fn troubled(trouble: Trouble) -> Collated {
    let noise = Noise::new(12).transform(move |item, _| {
        if item.0 == 6 && trouble.marker.as_ref().is_none_or(|marker| File::create_new(marker).is_ok()) {
            match &*trouble.kind {
                "exit" => std::process::exit(7),
                "exit quietly" => std::process::exit(0),
                "kill" => kill_self(),
                "hang" => hang(trouble.marker.as_ref()),
                _ => return Err(RemoteError::new("in words", vec![1, 2]).into()),
            }
        }
        Ok(item)
    });
    noise.batched().map(|(numbers, noise)| Ok(vec![numbers.tensor().clone(), noise.tensor().clone()]))
}

fn kill_self() {
    #[cfg(target_os = "linux")]
    rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL).unwrap();
    std::process::abort();
}

/// Later samples are longer, so that batches outgrow their slots.
pub fn ragged() -> impl Dataset<Item = (Vec<u32>, Vec<u32>)> {
    (0..60).collect::<Vec<u32>>().transform(|n, rng| Ok((vec![n; rng.below(9)], (0..n * n * 3).collect())))
}

pub fn list_of_arrays(items: Vec<(Vec<u32>, Vec<u32>)>) -> Result<Vec<ndarray::Array1<u32>>, BoxError> {
    Ok(items.into_iter().map(|item| item.1.into()).collect())
}

pub struct Table(pub Array<f32>);

impl Dataset for Table {
    type Item = (f32, u32);

    fn len(&self) -> usize {
        self.0.len()
    }

    fn item(&self, index: usize, _: &mut Rng) -> Result<Self::Item, BoxError> {
        Ok((self.0[index], std::process::id()))
    }
}

/// Rows of one number. The first worker to meet sample 2 writes the data anew, and dies.
pub struct Rewritten(pub PathBuf);

impl Fill for Rewritten {
    type Scratch = ();

    fn len(&self) -> usize {
        4
    }

    fn fields(&self) -> Vec<Field> {
        vec![Field::new(DType::U64, [])]
    }

    fn fill(&self, sample: &Sample, row: &mut Row<'_>, _: &mut ()) -> Result<(), BoxError> {
        if sample.index == 2 && File::create_new(&self.0).is_ok() {
            std::process::exit(7);
        }
        row.field(0)?[0] = self.revision();
        Ok(())
    }

    fn revision(&self) -> u64 {
        self.0.exists().into()
    }
}

/// The workers' entry. In an ordinary run it checks that `serve` returns.
#[test]
fn entry() {
    Registry::new()
        .register("rows", |noise: Noise, _| Ok(Job::rows(noise)))
        .register("collated", |noise, _| Ok(collated(noise)))
        .register("troubled", |trouble, _| Ok(troubled(trouble)))
        .register("rewritten", |path, _| Ok(Job::rows(Rewritten(path))))
        .register("ragged", |(), _| Ok(ragged().collate((Pad::new(99), Append::new()))))
        .register("closure", |(), _| Ok(ragged().collate(collate::with(list_of_arrays))))
        .register("table", |(), mut shared| Ok(Table(shared.remove(0).try_into()?).batched()))
        .serve();
    assert!(std::env::var_os("RECFEED_WORKER").is_none());
}
