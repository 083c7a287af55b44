use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use crate::address::is_remote;

/// These threads mostly wait.
const REMOTE_THREADS: usize = 32;

/// Runs `work` on several paths at once, and gives the results in order, or the error of the earliest path.
pub fn for_each_path<T: Send + Sync, E: Send + Sync>(
    paths: &[PathBuf],
    work: impl Fn(&Path) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let results: Vec<OnceLock<Result<T, E>>> = paths.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let has_failed = AtomicBool::new(false);
    let serve = || {
        while !has_failed.load(Ordering::Relaxed) {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let Some(path) = paths.get(place) else { break };
            has_failed.fetch_or(results[place].get_or_init(|| work(path)).is_err(), Ordering::Relaxed);
        }
    };
    let threads = match paths.iter().any(|path| is_remote(path)) {
        true => REMOTE_THREADS,
        false => thread::available_parallelism().map_or(1, NonZero::get),
    };
    thread::scope(|scope| {
        for _ in 1..threads.min(paths.len()) {
            // The others do the work of one that cannot start.
            let _ = thread::Builder::new().name("recfeed-open".to_owned()).spawn_scoped(scope, serve);
        }
        serve();
    });
    results.into_iter().map_while(OnceLock::into_inner).collect()
}
