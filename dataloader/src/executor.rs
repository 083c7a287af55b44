//! Runs tasks: in the caller when it asks, or on a pool of threads. A thread may hand its tasks on to a process.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Barrier};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::memory::{Block, Pool};
use crate::queue::{Chore, Next, Queue};
use crate::task::{Scratch, Task, TaskMemory, TaskOutput, Work};
use crate::{Error, FilledBatch, Result, catch_panic, this_thread};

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
    let start = Instant::now();
    let first_row = task.first_row();
    // Samples catch their own panics. This is for the rest of the user's code, such as a `Default` or a `Drop`.
    let mut result = this_thread::run_task(Arc::clone(&task.cancelled), || {
        catch_panic(|| Ok(if task.is_cancelled() { Ok(TaskOutput::nothing()) } else { runner.run(&mut task) }))
    })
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

    /// The chores are done before any task that is waiting.
    pub fn submit(&mut self, batch: u64, chores: Vec<Chore>, tasks: Vec<Task>) {
        let tasks = tasks.into_iter().map(|task| (batch, task));
        match self {
            Self::Inline { queue, .. } => {
                chores.into_iter().for_each(|chore| chore());
                queue.extend(tasks);
            }
            Self::Threads(threads) => threads.queue.add(chores, tasks),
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

    pub fn is_inline(&self) -> bool {
        matches!(self, Self::Inline { .. })
    }

    /// Notes that a thread may never return, so that dropping does not wait for it.
    pub fn give_up_on_a_thread(&mut self) {
        if let Self::Threads(threads) = self {
            threads.one_is_stuck = true;
        }
    }
}

/// Each worker is one job that lasts as long as the pool. Were each task a job, a thread that waits in the user's own
/// call of rayon would take up another task, and deadlock on any lock that the first one holds.
pub(crate) struct Threads {
    /// Taken on drop.
    pool: Option<rayon::ThreadPool>,
    queue: Arc<Queue<(u64, Task)>>,
    handles: Vec<JoinHandle<()>>,
    closing: Closing,
    finished: Receiver<Done>,
    one_is_stuck: bool,
}

thread_local!(static IS_OF_A_POOL: Cell<bool> = const { Cell::new(false) });

struct Shared {
    /// A thread that has not begun its job could steal the user's work, and would begin it in the middle of that.
    all_begun: Barrier,
    queue: Arc<Queue<(u64, Task)>>,
    finished: Sender<Done>,
}

impl Threads {
    fn new(workers: usize, new_runner: NewRunner) -> Result<Self> {
        let closing = Closing::default();
        let runners: Vec<_> = (0..workers).map(|_| new_runner(&closing)).collect::<Result<_>>()?;
        let queue = Arc::new(Queue::new());
        let (sender, finished) = mpsc::channel();
        let shared = Arc::new(Shared { all_begun: Barrier::new(workers), queue: Arc::clone(&queue), finished: sender });
        let mut threads = Self { pool: None, queue, handles: Vec::new(), closing, finished, one_is_stuck: false };
        // Rayon does not join the threads that it starts itself.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(workers).spawn_handler(|worker| {
            let builder = thread::Builder::new().name(format!("recfeed-{}", worker.index())).stack_size(8 << 20);
            let run = || {
                IS_OF_A_POOL.set(true);
                worker.run();
            };
            builder.spawn(run).map(|handle| threads.handles.push(handle))
        });
        let pool = pool.build().map_err(|error| Error::Start(format!("{workers} threads: {error}")))?;
        if pool.current_num_threads() < workers {
            return Err(Error::Start(format!("{workers} threads: the limit is {}", rayon::max_num_threads())));
        }
        for runner in runners {
            let shared = Arc::clone(&shared);
            // The user's values are dropped in there, and rayon aborts on a panic.
            pool.spawn(move || {
                let _ = catch_panic(|| {
                    this_thread::run_as_worker(shared.call_for_help(), || shared.serve(runner));
                    Ok(())
                });
            });
        }
        threads.pool = Some(pool);
        Ok(threads)
    }
}

impl Shared {
    fn serve(&self, mut runner: Box<dyn Runner>) {
        self.all_begun.wait();
        while let Some(next) = self.queue.next() {
            match next {
                Next::Chore(chore) => chore(),
                // The loader may be gone, and then nobody needs the result.
                Next::Task((batch, task)) => drop(self.finished.send(perform(batch, task, runner.as_mut()))),
            }
            // What the user's code has spawned on this pool would otherwise wait for the loader's end.
            while rayon::yield_local() == Some(rayon::Yield::Executed) {}
        }
    }

    /// The workers wait on the queue, where rayon cannot wake them.
    fn call_for_help(&self) -> this_thread::CallForHelp {
        let queue = Arc::clone(&self.queue);
        let help = || -> Chore { Box::new(|| while rayon::yield_now() == Some(rayon::Yield::Executed) {}) };
        Box::new(move |helpers| queue.add(std::iter::repeat_with(help).take(helpers), []))
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        // The threads end when the queue is empty. Its tasks were cancelled, so that is soon.
        self.closing.store(true, Ordering::Relaxed);
        self.queue.close();
        drop(self.pool.take());
        let patience = Instant::now() + Duration::from_millis(200);
        // `thread::current` would panic in a destructor of C that runs while its thread ends.
        let own = IS_OF_A_POOL.get().then(|| thread::current().id());
        for handle in self.handles.drain(..).filter(|handle| Some(handle.thread().id()) != own) {
            while self.one_is_stuck && !handle.is_finished() && Instant::now() < patience {
                thread::sleep(Duration::from_millis(1));
            }
            if !self.one_is_stuck || handle.is_finished() {
                let _ = handle.join();
            }
        }
    }
}
