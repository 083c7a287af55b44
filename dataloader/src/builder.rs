use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "process")]
use serde::de::DeserializeOwned;

use crate::engine::{Engine, Settings};
use crate::executor::{Executor, Local, NewRunner};
use crate::group_fields::GroupFields;
use crate::memory::Pool;
#[cfg(feature = "process")]
use crate::process::{Launcher, Spawn};
use crate::{BadSamples, Error, Job, Loader, Plan, Result};

const MAX_WORKERS: usize = 4096;
const MAX_PREFETCH: usize = 1 << 16;

/// Small tasks even out slow samples, so that no worker idles while the last one finishes a batch.
const TASKS_PER_WORKER: usize = 4;

/// A batch leaves the window only with its slowest sample, and meanwhile the other workers need rows to go on with.
const ROWS_AHEAD_PER_WORKER: usize = 6;
const MAX_DEFAULT_WINDOW_BYTES: usize = 1_000_000_000;

fn default_prefetch(workers: usize, rows: usize, fields: Option<&GroupFields>) -> usize {
    let Some(fields) = fields else { return 2 * workers };
    let batch_bytes = fields.most_bytes(rows).map_or(usize::MAX, |bytes| bytes.max(1));
    let wanted = (ROWS_AHEAD_PER_WORKER * workers).div_ceil(rows) + 1;
    wanted.min(MAX_DEFAULT_WINDOW_BYTES / batch_bytes).max(2)
}

/// The number of threads that is used when none is given: `RECFEED_NUM_THREADS`, or else the CPUs available to this
/// process divided by `LOCAL_WORLD_SIZE`. `OMP_NUM_THREADS` is not read, because torchrun sets it to 1.
pub fn default_threads() -> Result<usize> {
    let number = |name: &str| {
        let Some(text) = std::env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(None) };
        let number = text.to_str().and_then(|text| text.trim().parse::<usize>().ok());
        number.map(Some).ok_or_else(|| Error::Invalid(format!("{name} is {text:?}, but must be a whole number")))
    };
    if let Some(threads) = number("RECFEED_NUM_THREADS")? {
        return Ok(threads);
    }
    let cpus = std::thread::available_parallelism().map_or(1, usize::from);
    Ok((cpus / number("LOCAL_WORLD_SIZE")?.unwrap_or(1).max(1)).max(1))
}

impl<B> Loader<B> {
    /// A loader on [`default_threads`].
    pub fn new<S>(job: Job<B, S>, plan: Plan) -> Result<Self> {
        Self::builder(job, plan).build()
    }

    /// A loader with options.
    pub fn builder<S>(job: Job<B, S>, plan: Plan) -> Builder<B, S> {
        Builder::new(job, plan)
    }
}

/// The options of a [`Loader`]. Those for workers and prefetch never change the batches.
#[must_use]
pub struct Builder<B, S = ()> {
    job: Job<B, S>,
    plan: Plan,
    workers: Workers,
    prefetch: Option<usize>,
    crosses_from_loop: Option<u64>,
    read_ahead: u64,
    policy: BadSamples,
    timeout: Option<Duration>,
}

enum Workers {
    Default,
    Threads(usize),
    #[cfg(feature = "process")]
    Processes(usize, Box<Launcher>),
}

impl<B, S> Builder<B, S> {
    fn new(job: Job<B, S>, plan: Plan) -> Self {
        Self {
            job,
            plan,
            workers: Workers::Default,
            prefetch: None,
            crosses_from_loop: Some(1),
            read_ahead: 256_000_000,
            policy: BadSamples::Fail,
            timeout: None,
        }
    }

    /// Uses exactly this many threads, in place of [`default_threads`]. With 0, the caller makes each batch on demand.
    pub fn threads(mut self, threads: usize) -> Self {
        self.workers = Workers::Threads(threads);
        self
    }

    /// How many batches are made ahead. The default is two for each worker. Where the workers share the rows of a
    /// batch, it is six rows for each worker and one batch more, within 1 GB. It is at least two batches.
    pub fn prefetch(mut self, batches: usize) -> Self {
        self.prefetch = Some(batches);
        self
    }

    /// Whether batches of the next epoch are made before its loop starts, as they are by default. Turn it off for a data
    /// set that is changed between epochs.
    pub fn prefetch_across_epochs(mut self, crosses_epochs: bool) -> Self {
        self.crosses_from_loop = crosses_epochs.then_some(1);
        self
    }

    /// Makes and fetches nothing of the next epoch until a second loop has shown that there will be more.
    pub fn prefetch_across_epochs_after_first(mut self) -> Self {
        self.crosses_from_loop = Some(2);
        self
    }

    /// Limits the bytes that are [announced](crate::Fill::announce) and not yet handed out. The default is 256 MB. The
    /// batches that are being made have theirs, whatever the limit.
    pub fn read_ahead(mut self, bytes: u64) -> Self {
        self.read_ahead = bytes;
        self
    }

    /// What happens when a sample fails.
    pub fn bad_samples(mut self, policy: BadSamples) -> Self {
        self.policy = policy;
        self
    }

    /// Makes a batch fail if it is stuck for this long. There is no limit by default.
    ///
    /// A stuck process is ended and replaced. A stuck thread cannot be, so it stays busy, and is not waited for on drop.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Starts the workers. They get their first tasks when the first epoch starts.
    pub fn build(self) -> Result<Loader<B>> {
        let Self { job, plan, workers, prefetch, crosses_from_loop, read_ahead, policy, timeout } = self;
        let count = match &workers {
            Workers::Default => default_threads()?,
            Workers::Threads(count) => *count,
            #[cfg(feature = "process")]
            Workers::Processes(count, _) => *count,
        };
        if count > MAX_WORKERS {
            return Err(Error::Invalid(format!("{count} workers are more than the limit of {MAX_WORKERS}")));
        }
        if let Some(prefetch) = prefetch.filter(|&batches| batches > MAX_PREFETCH) {
            return Err(Error::Invalid(format!(
                "a prefetch of {prefetch} batches is more than the limit of {MAX_PREFETCH}"
            )));
        }
        if timeout == Some(Duration::ZERO) {
            return Err(Error::Invalid("the time-out is 0, but must be positive".to_owned()));
        }

        // Ready batches have no one size, so they are taken to be of a usual one.
        let rows = plan.batch_size().unwrap_or(32);
        let rows_per_task = match job.work.fields() {
            Some(_) if count > 0 => rows.div_ceil(TASKS_PER_WORKER * count),
            _ => usize::MAX,
        };
        let prefetch = match count {
            0 => 0,
            _ => prefetch.unwrap_or_else(|| default_prefetch(count, rows, job.work.fields())),
        };
        // Beside the window, the caller holds one batch, and often the one before it.
        let slots = prefetch + 2;
        let (pool, new_runner, timeout, read_ahead) = match workers {
            #[cfg(feature = "process")]
            Workers::Processes(1.., launcher) => {
                let (pool, new_runner) = launcher.prepare(Arc::clone(&job.work), timeout)?;
                // What this process fetched would not reach the workers.
                (pool, new_runner, None, None)
            }
            _ => {
                let pool = Pool::heap(slots);
                let work = Arc::clone(&job.work);
                let grows_from = pool.clone();
                let new_runner: NewRunner = Box::new(move |_| {
                    Ok(Box::new(Local { work: Arc::clone(&work), pool: grows_from.clone(), scratch: None }))
                });
                (pool, new_runner, timeout, Some(read_ahead))
            }
        };
        let settings = Settings { prefetch, crosses_from_loop, read_ahead, rows_per_task, policy, timeout };
        let engine = Engine::new(job.work, plan, Executor::new(count, new_runner)?, pool, settings);
        Ok(Loader::from_parts(engine, job.assemble, count))
    }
}

#[cfg(feature = "process")]
impl<B, S: DeserializeOwned + Send + 'static> Builder<B, S> {
    /// Uses this many worker processes in place of threads. With 0, the caller makes each batch on demand.
    ///
    /// They start in the background, so a worker that cannot build its job shows as the first batch's error.
    pub fn processes(mut self, count: usize, spawn: Spawn) -> Self {
        self.workers = Workers::Processes(count, Box::new(Launcher::new::<S>(spawn)));
        self
    }
}
