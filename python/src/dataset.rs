//! A Python data set on the engine. `recfeed._workers._job.Job` is the other half.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use dataloader::collate::{Arena, Collate, Frozen, Placement};
use dataloader::process::{Registry, RemoteError, Spawn};
use dataloader::{BadSamples, BoxError, Builder, Dataset, Job, LastBatch, Outage, Plan, Rng, Sampler};
use numpy::PyUntypedArray;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::Deserialize;

use crate::arrays::{Unshared, join, joined_len};
use crate::batch::{Contents, Skeleton};
use crate::errors::{OrRaise, from_json, is_outage};
use crate::loader::{Engine, Loader};
use crate::order::{Order, UsersOrder};
use crate::users_code::{self, raised_in_sample};

const ENTRY: &str = "python";

#[derive(Clone)]
struct PythonJob {
    job: Arc<Py<PyAny>>,
    len: usize,
    in_worker: bool,
}

impl PythonJob {
    fn build(job: Bound<'_, PyAny>, in_worker: bool) -> PyResult<Job<Contents, (Vec<Placement>, Skeleton)>> {
        let job = Self { len: job.len()?, job: Arc::new(job.unbind()), in_worker };
        Ok(job.clone().collate(job))
    }

    fn failure(&self, py: Python<'_>, error: PyErr) -> BoxError {
        if self.in_worker { exported(py, error) } else { error.into() }
    }
}

/// An exception in a form that can leave the process.
fn exported(py: Python<'_>, error: PyErr) -> BoxError {
    let message = error.to_string();
    let payload = py
        .import("recfeed._workers._errors")
        .and_then(|module| module.call_method1("export", (error.into_value(py),))?.extract::<Vec<u8>>());
    RemoteError::new(message, payload.unwrap_or_default()).into()
}

impl Dataset for PythonJob {
    type Item = Py<PyAny>;

    fn len(&self) -> usize {
        self.len
    }

    fn item(&self, index: usize, rng: &mut Rng) -> Result<Py<PyAny>, BoxError> {
        users_code::attach(|py| {
            self.job.call_method1(py, intern!(py, "item"), (index, rng.next_u64())).map_err(|error| {
                let ends_epoch = is_outage(py, &error);
                let failure = self.failure(py, raised_in_sample(py, error));
                if ends_epoch { Outage(failure).into() } else { failure }
            })
        })
    }
}

impl Collate<Py<PyAny>> for PythonJob {
    type Staged = (Vec<Placement>, Skeleton);
    type Batch = Contents;

    fn write(&self, items: Vec<Py<PyAny>>, arena: &mut Arena<'_>) -> Result<Self::Staged, BoxError> {
        users_code::attach(|py| {
            let staged = self
                .job
                .bind(py)
                .call_method1(intern!(py, "stage"), (items, arena.blank_rows().to_vec(), self.in_worker));
            let (skeleton, arrays): (Bound<'_, PyAny>, Vec<Vec<Bound<'_, PyUntypedArray>>>) =
                staged.and_then(|staged| staged.extract()).map_err(|error| self.failure(py, error))?;
            let mut placements = Vec::with_capacity(arrays.len());
            for pieces in arrays {
                let (placement, bytes) = arena.array::<u8>([joined_len(&pieces)])?;
                join(&pieces, bytes)?;
                placements.push(placement);
            }
            Ok((
                placements,
                if self.in_worker {
                    Skeleton::Pickled(skeleton.extract()?)
                } else {
                    Skeleton::Object(skeleton.unbind())
                },
            ))
        })
    }

    fn read(&self, (placements, skeleton): Self::Staged, memory: &Frozen) -> Result<Contents, BoxError> {
        // SAFETY: `write` took each placement from the arena of this memory, and the engine calls this once.
        #[allow(unsafe_code)]
        let tensors = unsafe { Unshared::of_collated(memory, placements) }?;
        Ok(Contents { tensors, skeleton: Some(skeleton), lists: HashMap::new() })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    batch_size: usize,
    shuffle: bool,
    seed: u64,
    last_batch: LastBatch,
    rank: usize,
    ranks: usize,
    threads: usize,
    prefetch: Option<usize>,
    prefetch_across_epochs: bool,
    timeout: Option<f64>,
    bad_samples: BadSamples,
}

impl Options {
    fn builder<B, S>(&self, job: Job<B, S>, len: usize, order: Option<Order>) -> dataloader::Result<Builder<B, S>> {
        let plan = match order {
            Some(Order::Batches(batches)) => Plan::from_batches(batches),
            Some(Order::Samples(sampler)) => Plan::new(sampler, self.batch_size)?,
            None if self.shuffle => Plan::new(Sampler::random(len), self.batch_size)?,
            None => Plan::new(Sampler::sequential(len), self.batch_size)?,
        };
        let plan = plan.seed(self.seed).last_batch(self.last_batch).rank(self.rank, self.ranks)?;
        let mut builder = dataloader::Loader::builder(job, plan).bad_samples(self.bad_samples).threads(self.threads);
        builder = builder.prefetch_across_epochs(self.prefetch_across_epochs);
        if let Some(batches) = self.prefetch {
            builder = builder.prefetch(batches);
        }
        if let Some(seconds) = self.timeout {
            builder = builder.timeout(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        }
        Ok(builder)
    }
}

#[derive(FromPyObject)]
pub struct Launch<'py> {
    processes: usize,
    pickled_job: Bound<'py, PyBytes>,
    program: OsString,
    arguments: Vec<OsString>,
    environment: HashMap<OsString, OsString>,
}

#[pyfunction]
pub fn data_loader(
    job: Bound<'_, PyAny>,
    options: &str,
    order: Option<UsersOrder>,
    launch: Option<Launch<'_>>,
) -> PyResult<Loader> {
    let py = job.py();
    let len = job.len()?;
    let options = from_json::<Options>("the options", options)?;
    let mut builder = options.builder(PythonJob::build(job, false)?, len, order.map(Order::from)).or_raise()?;
    if let Some(launch) = launch {
        let mut spawn =
            Spawn::new(ENTRY, launch.pickled_job.as_bytes()).or_raise()?.program(launch.program).args(launch.arguments);
        for (name, value) in launch.environment {
            spawn = spawn.env(name, value);
        }
        builder = builder.processes(launch.processes, spawn);
    }
    Ok(Loader::new(Engine::Dataset(py.detach(|| builder.build()).or_raise()?)))
}

/// Works as a worker process, and exits. `load` makes the job from its pickle.
#[pyfunction]
pub fn serve(py: Python<'_>, load: Py<PyAny>) {
    let build = move |spec: Vec<u8>, _| {
        Python::attach(|py| {
            load.bind(py)
                .call1((PyBytes::new(py, &spec),))
                .and_then(|job| PythonJob::build(job, true))
                .map_err(|error| exported(py, error))
        })
    };
    py.detach(|| Registry::new().register(ENTRY, build).serve());
}
