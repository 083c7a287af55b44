//! Runs tasks: in the caller when it asks, or on a pool of threads. A thread may hand its tasks on to a process.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::memory::{Block, Pool};
use crate::task::{Scratch, Task, TaskMemory, TaskOutput, Work};
use crate::{Error, FilledBatch, Result, catch_panic};

/// One worker.
pub(crate) trait Runner: Send {
    /// When this returns, nothing writes the task's memory any more.
    fn run(&mut self, task: &mut Task) -> Result<TaskOutput>;

    fn finish(&mut self, batch: &mut FilledBatch<'_>) -> Result<()>;
}

/// Does the work on the thread that calls it.
pub(crate) struct Local {
    pub work: Arc<dyn Work>,
    pub pool: Pool,
    pub scratch: Scratch,
}

impl Runner for Local {
    fn run(&mut self, task: &mut Task) -> Result<TaskOutput> {
        self.work.run(task, &mut self.scratch, &mut |len| self.pool.take(len))
    }

    fn finish(&mut self, batch: &mut FilledBatch<'_>) -> Result<()> {
        self.work.finish(batch, &mut self.scratch)
    }
}

pub(crate) struct Done {
    pub batch: u64,
    pub first_row: usize,
    pub result: Result<TaskOutput>,
    /// The block of a whole-batch task. No part is left once all of a batch's tasks have sent this message.
    pub block: Option<Block>,
    pub took: Duration,
}

fn perform(batch: u64, mut task: Task, runner: &mut dyn Runner) -> Done {
    let (start, first_row) = (Instant::now(), task.first_row());
    // Samples catch their own panics. This is for the rest of the user's code, such as a `Default` or a `Drop`.
    let mut result =
        catch_panic(|| Ok(if task.is_cancelled() { Ok(TaskOutput::nothing()) } else { runner.run(&mut task) }))
            .unwrap_or_else(|cause| Err(Error::Sample { index: task.samples[0].index, cause }));
    let block = match task.memory {
        TaskMemory::Whole(block) => Some(block),
        TaskMemory::Part(part) => {
            if let Some(gathering) = &task.gathering
                && let Some(mut filled) = gathering.arrive(part, result.as_ref().ok().map(|output| &output.repairs))
                && !task.cancelled.load(Ordering::Relaxed)
                && let Err(error) = runner.finish(&mut filled)
            {
                result = Err(error);
            }
            None
        }
    };
    Done { batch, first_row, result, block, took: start.elapsed() }
}

/// Set when the loader is dropped.
pub(crate) type Closing = Arc<AtomicBool>;

pub(crate) type NewRunner = Box<dyn Fn(&Closing) -> Result<Box<dyn Runner>> + Send + Sync>;

pub(crate) enum Executor {
    Inline { runner: Box<dyn Runner>, queue: VecDeque<(u64, Task)> },
    Threads(Threads),
}

impl Executor {
    /// With no workers, tasks run inside [`wait`](Self::wait).
    pub fn new(workers: usize, new_runner: NewRunner) -> Result<Self> {
        match workers {
            0 => Ok(Self::Inline { runner: new_runner(&Closing::default())?, queue: VecDeque::new() }),
            _ => Threads::new(workers, new_runner).map(Self::Threads),
        }
    }

    pub fn submit(&mut self, batch: u64, task: Task) {
        match self {
            Self::Inline { queue, .. } => queue.push_back((batch, task)),
            Self::Threads(threads) => threads.submit(batch, task),
        }
    }

    /// The next task to finish, or `None` after `limit`.
    pub fn wait(&mut self, limit: Duration) -> Option<Done> {
        match self {
            Self::Inline { runner, queue } => {
                queue.pop_front().map(|(batch, task)| perform(batch, task, runner.as_mut()))
            }
            Self::Threads(threads) => threads.finished.recv_timeout(limit).ok(),
        }
    }

    /// Notes that a thread may never return, so that dropping does not wait for it.
    pub fn give_up_on_a_thread(&mut self) {
        if let Self::Threads(threads) = self {
            threads.one_is_stuck = true;
        }
    }
}

pub(crate) struct Threads {
    pool: Option<rayon::ThreadPool>,
    handles: Vec<JoinHandle<()>>,
    shared: Arc<Shared>,
    finished: Receiver<Done>,
    one_is_stuck: bool,
}

struct Shared {
    /// One for each thread.
    runners: Vec<Mutex<Option<Box<dyn Runner>>>>,
    new_runner: NewRunner,
    closing: Closing,
    finished: Sender<Done>,
}

impl Threads {
    fn new(workers: usize, new_runner: NewRunner) -> Result<Self> {
        let closing = Closing::default();
        let runners = (0..workers).map(|_| Ok(Mutex::new(Some(new_runner(&closing)?)))).collect::<Result<_>>()?;
        let (sender, finished) = mpsc::channel();
        let shared = Arc::new(Shared { runners, new_runner, closing, finished: sender });
        let mut threads = Self { pool: None, handles: Vec::new(), shared, finished, one_is_stuck: false };
        // Rayon does not join the threads that it starts itself.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(workers).spawn_handler(|worker| {
            let builder = thread::Builder::new().name(format!("recfeed-{}", worker.index())).stack_size(8 << 20);
            builder.spawn(|| worker.run()).map(|handle| threads.handles.push(handle))
        });
        let pool = pool.build().map_err(|error| Error::Start(format!("{workers} threads: {error}")))?;
        threads.pool = Some(pool);
        Ok(threads)
    }

    fn submit(&self, batch: u64, task: Task) {
        let shared = Arc::clone(&self.shared);
        self.pool.as_ref().expect("taken only on drop").spawn_fifo(move || {
            // The loader may be gone, and then nobody needs the result.
            let _ = shared.finished.send(perform(batch, task, &mut &*shared));
        });
    }
}

impl Shared {
    fn with_runner<T>(&self, work: impl FnOnce(&mut dyn Runner) -> Result<T>) -> Result<T> {
        let home =
            || self.runners[rayon::current_thread_index().unwrap_or(0)].lock().unwrap_or_else(PoisonError::into_inner);
        // The runner is away if the user's code called rayon, and this thread took up another task while it waited.
        let at_home = home().take();
        let mut runner = at_home.map_or_else(|| (self.new_runner)(&self.closing), Ok)?;
        let result = work(runner.as_mut());
        *home() = Some(runner);
        result
    }
}

/// Stands for the runner of the calling thread.
impl Runner for &Shared {
    fn run(&mut self, task: &mut Task) -> Result<TaskOutput> {
        self.with_runner(|runner| runner.run(task))
    }

    fn finish(&mut self, batch: &mut FilledBatch<'_>) -> Result<()> {
        self.with_runner(|runner| runner.finish(batch))
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        // The threads end when the queue is empty. Its tasks were cancelled, so that is soon.
        self.shared.closing.store(true, Ordering::Relaxed);
        drop(self.pool.take());
        let patience = Instant::now() + Duration::from_millis(200);
        for handle in self.handles.drain(..).filter(|handle| handle.thread().id() != thread::current().id()) {
            while self.one_is_stuck && !handle.is_finished() && Instant::now() < patience {
                thread::sleep(Duration::from_millis(1));
            }
            if !self.one_is_stuck || handle.is_finished() {
                let _ = handle.join();
            }
        }
    }
}
