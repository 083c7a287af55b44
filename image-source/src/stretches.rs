//! A pass over all images before the first batch, on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{process, thread};

use dataloader::sampler::fingerprint;
use storage::Progress;

use crate::error::Result;

/// How to cut up such a pass.
#[derive(Clone, Copy, Debug)]
pub struct Stretches {
    /// The images that one thread takes at a time.
    pub len: usize,
    /// The calling thread is one of them.
    pub threads: usize,
    /// Whether other processes store what they find. Ranks that start together then begin at different places, and soon
    /// meet what another has stored.
    pub are_shared: bool,
}

impl Stretches {
    /// `work` gets the first index of a stretch, and its part of `results`. The first error ends the pass.
    pub fn fill<T: Send>(
        self,
        results: &mut [T],
        progress: Progress<'_>,
        work: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let total = results.len();
        let mut stretches: Vec<_> = results.chunks_mut(self.len).enumerate().collect();
        let count = stretches.len();
        if self.are_shared && count > 0 {
            stretches.rotate_left(fingerprint([process::id().into()]) as usize % count);
        }
        let stretches = Mutex::new(stretches.into_iter());
        let next = || stretches.lock().unwrap_or_else(PoisonError::into_inner).next();
        let done = AtomicUsize::new(0);
        let failure = OnceLock::new();
        let serve = || {
            while failure.get().is_none()
                && let Some((number, results)) = next()
            {
                let len = results.len();
                let report = |()| Ok(progress.report_items(done.fetch_add(len, Ordering::Relaxed) + len, total)?);
                if let Err(error) = work(number * self.len, results).and_then(report) {
                    failure.get_or_init(|| error);
                }
            }
        };
        thread::scope(|scope| {
            for _ in 1..self.threads.min(count) {
                // The others do the work of one that cannot start.
                let _ = thread::Builder::new().name("recfeed-count".to_owned()).spawn_scoped(scope, serve);
            }
            serve();
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}
