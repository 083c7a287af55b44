//! A file as it was when it was opened, within one budget of descriptors for the whole process.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use crate::portable::{FURTHER_HANDLES, descriptor_limit};
use crate::watch::{Watch, lost};

/// The rest is for the program: its sockets, its shared memory and its other files.
const SHARE_OF_LIMIT: u64 = 4;

static KEPT: AtomicU64 = AtomicU64::new(0);

/// An open file that counts against the budget.
#[derive(Debug)]
struct Kept(Arc<File>);

impl Kept {
    fn within_budget(file: File) -> Option<Self> {
        let budget = descriptor_limit() / SHARE_OF_LIMIT;
        KEPT.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |kept| (kept < budget).then_some(kept + 1)).ok()?;
        Some(Self(Arc::new(file)))
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        KEPT.fetch_sub(1, Ordering::Relaxed);
    }
}

/// It stays open if the budget allows. Otherwise it is opened for each read, and must then still hold the same.
#[derive(Debug)]
pub(crate) struct OpenedFile {
    absolute: PathBuf,
    pub watch: Watch,
    kept: Option<Kept>,
    further: Vec<OnceLock<Option<Kept>>>,
}

impl OpenedFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Checked first, because opening a pipe waits for a writer.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
        }
        let absolute = std::path::absolute(path)?;
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Ok(Self {
            absolute,
            watch: Watch::start(&file, &metadata)?,
            kept: Kept::within_budget(file),
            further: std::iter::repeat_with(OnceLock::new).take(FURTHER_HANDLES).collect(),
        })
    }

    /// Its length when it was opened.
    pub fn size(&self) -> u64 {
        self.watch.len
    }

    pub fn modified(&self) -> Option<SystemTime> {
        self.watch.modified
    }

    pub fn identity(&self) -> u64 {
        let facts = (&self.absolute, self.watch.first_stamp, self.watch.digest);
        BuildHasherDefault::<DefaultHasher>::new().hash_one(facts)
    }

    /// A handle for this thread to read by position.
    pub fn handle(&self) -> io::Result<Arc<File>> {
        let Some(kept) = &self.kept else { return self.reopen().map(Arc::new) };
        let further = self.further.get(handle_of_this_thread());
        let further = further.and_then(|slot| slot.get_or_init(|| Kept::within_budget(self.reopen().ok()?)).as_ref());
        Ok(Arc::clone(&further.unwrap_or(kept).0))
    }

    /// The handle, if having it costs nothing.
    pub fn kept(&self) -> Option<&File> {
        self.kept.as_ref().map(|kept| &*kept.0)
    }

    fn reopen(&self) -> io::Result<File> {
        let file = File::open(&self.absolute).map_err(lost)?;
        self.watch.confirm(&file)?;
        Ok(file)
    }
}

/// The place of a further handle, or one past them for the first.
fn handle_of_this_thread() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static NUMBER: usize = THREADS.fetch_add(1, Ordering::Relaxed));
    NUMBER.with(|number| number.checked_rem(FURTHER_HANDLES + 1).unwrap_or(0))
}
