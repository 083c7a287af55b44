//! The hidden files that outputs are until they get their names, and those that a killed run left behind.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tempfile::{NamedTempFile, TempPath};

use super::access;

const PREFIX: &str = ".recfeed-";
const SUFFIX: &str = ".part";

/// A longer name is left out of its part's, which must fit the file system too.
const MAX_NAME_LEN: usize = 100;

/// A run that is giving its files their names holds no lock, and gets this long to finish.
const GRACE: Duration = Duration::from_millis(200);

/// What the parts of this process have in common. Its id would not do, since every container counts from 1.
fn own_run() -> String {
    static RANDOM: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    format!("{:08x}", RANDOM.hash_one(std::process::id()) as u32)
}

/// Makes `.recfeed-RUN-RANDOM-NAME.part` beside an absolute path. It is locked while it is open, as a sign of life.
pub(crate) fn create(path: &Path) -> io::Result<(File, TempPath)> {
    let folder = path.parent().unwrap_or(path);
    mention_leftovers(folder);
    let name = path.file_name().and_then(|name| name.to_str()).filter(|name| name.len() <= MAX_NAME_LEN);
    // `make_in` gives the file ordinary permissions, where `tempfile_in` would make it private.
    let (file, part) = tempfile::Builder::new()
        .prefix(&format!("{PREFIX}{}-", own_run()))
        .suffix(&format!("-{}{SUFFIX}", name.unwrap_or_default()))
        .make_in(folder, |name| access::create_successor(name, path))
        .map(NamedTempFile::into_parts)?;
    // Where there are no locks, the worst is a needless warning.
    let _ = file.try_lock();
    Ok((file, part))
}

/// Where an older file waits until its set is replaced. `part` is one of that set, and makes the name unique.
pub(crate) fn aside(old: &Path, part: &Path, number: usize) -> PathBuf {
    let unique = part.file_name().unwrap_or_default().to_string_lossy();
    let unique: Vec<_> = unique.split('-').take(3).collect();
    let name = old.file_name().and_then(|name| name.to_str()).filter(|name| name.len() <= MAX_NAME_LEN);
    old.with_file_name(format!("{}{number}-{}.old{SUFFIX}", unique.join("-"), name.unwrap_or_default()))
}

#[derive(Default)]
struct Searches {
    /// The last folder, and when it may be searched again.
    resting: Option<(PathBuf, Instant)>,
    mentioned: HashSet<String>,
}

fn mention_leftovers(folder: &Path) {
    // Not a lock for the process, which a fork could inherit while it is held.
    thread_local!(static SEARCHES: RefCell<Searches> = RefCell::default());
    let leftovers = SEARCHES.with_borrow_mut(|Searches { resting, mentioned }| {
        let start = Instant::now();
        if resting.as_ref().is_some_and(|(last, until)| last == folder && start < *until) {
            return Vec::new();
        }
        let mut runs = idle_runs(folder, mentioned);
        // Writing many files into one folder must not cost their number squared.
        *resting = Some((folder.to_owned(), start + 50 * start.elapsed()));
        if !runs.is_empty() {
            std::thread::sleep(GRACE);
            let still_idle = idle_runs(folder, mentioned);
            runs.retain(|run, parts| still_idle.get(run) == Some(parts));
        }
        mentioned.extend(runs.keys().cloned());
        runs.into_values().flatten().collect()
    });
    if let Some(first) = leftovers.first() {
        let bytes: u64 = leftovers.iter().filter_map(|part| part.metadata().ok()).map(|part| part.len()).sum();
        log::warn!(
            "a run that did not finish left {} hidden files of {bytes} bytes, such as {}; unless one is still writing \
             there, delete {PREFIX}*{SUFFIX}",
            leftovers.len(),
            first.display()
        );
    }
}

/// The parts of each other run that holds no lock on any of them.
fn idle_runs(folder: &Path, mentioned: &HashSet<String>) -> BTreeMap<String, Vec<PathBuf>> {
    let own = own_run();
    let mut runs = BTreeMap::<_, Vec<_>>::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if let Some(name) = entry.file_name().to_str()
            && let Some(middle) = name.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix(SUFFIX))
            && let Some(run) = middle.split('-').next().filter(|&run| run != own && !mentioned.contains(run))
            && entry.file_type().is_ok_and(|kind| kind.is_file())
        {
            runs.entry(run.to_owned()).or_default().push(entry.path());
        }
    }
    let is_locked = |part: &PathBuf| {
        File::open(part).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    };
    runs.retain(|_, parts| !parts.iter().any(is_locked));
    runs.values_mut().for_each(|parts| parts.sort());
    runs
}
