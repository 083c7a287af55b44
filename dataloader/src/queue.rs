//! What the threads of a loader take their work from.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Something short that other work is waiting for. It must not panic.
pub(crate) type Chore = Box<dyn FnOnce() + Send>;

pub(crate) enum Next<T> {
    Chore(Chore),
    Task(T),
}

/// Chores are taken before tasks.
pub(crate) struct Queue<T> {
    waiting: Mutex<Waiting<T>>,
    changed: Condvar,
}

struct Waiting<T> {
    chores: VecDeque<Chore>,
    tasks: VecDeque<T>,
    idle_threads: usize,
    is_closed: bool,
}

impl<T> Queue<T> {
    pub fn new() -> Self {
        let waiting = Waiting { chores: VecDeque::new(), tasks: VecDeque::new(), idle_threads: 0, is_closed: false };
        Self { waiting: Mutex::new(waiting), changed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, Waiting<T>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// It wakes one thread, and each that wakes passes that on. So the caller's time does not grow with their number.
    pub fn add(&self, chores: impl IntoIterator<Item = Chore>, tasks: impl IntoIterator<Item = T>) {
        let mut waiting = self.lock();
        waiting.chores.extend(chores);
        waiting.tasks.extend(tasks);
        self.wake_another(waiting);
    }

    fn wake_another(&self, waiting: MutexGuard<'_, Waiting<T>>) {
        let is_needed = waiting.idle_threads > 0 && !(waiting.chores.is_empty() && waiting.tasks.is_empty());
        drop(waiting);
        if is_needed {
            self.changed.notify_one();
        }
    }

    /// `None` once it is closed and empty.
    pub fn next(&self) -> Option<Next<T>> {
        let mut waiting = self.lock();
        loop {
            let chore = waiting.chores.pop_front().map(Next::Chore);
            if let Some(next) = chore.or_else(|| waiting.tasks.pop_front().map(Next::Task)) {
                self.wake_another(waiting);
                return Some(next);
            }
            if waiting.is_closed {
                return None;
            }
            waiting.idle_threads += 1;
            waiting = self.changed.wait(waiting).unwrap_or_else(PoisonError::into_inner);
            waiting.idle_threads -= 1;
        }
    }

    pub fn close(&self) {
        self.lock().is_closed = true;
        self.changed.notify_all();
    }
}
