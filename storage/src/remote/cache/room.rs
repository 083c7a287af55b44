//! The cache's files, within its size.
//!
//! Nothing that is in use is removed. In a shuffled epoch every byte is as likely to come next, so replacing some by
//! others would only wear the disk.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use super::users::{User, keys_in_use};
use crate::portable::private;

const EXTENSION: &str = "pages1";

/// It holds the bytes that the files take, and is locked while they change.
const LEDGER: &str = "recfeed-cache.size";

/// A folder that was found full is not counted again for this long.
const REST: Duration = Duration::from_secs(60);

pub(super) struct Room {
    folder: PathBuf,
    size: u64,
    opened: SystemTime,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    protected: HashSet<u64>,
    /// Tells the same keys to the other loaders.
    user: Option<User>,
    /// A process that was killed, or a user with `rm`, may have left the ledger wrong.
    has_counted: bool,
    found_full: Option<Instant>,
}

impl Room {
    pub fn open(folder: &Path, size: u64) -> io::Result<Self> {
        // What was fetched with a password is for nobody else.
        private::create_folder(folder)?;
        Ok(Self { folder: folder.to_owned(), size, opened: SystemTime::now(), state: Mutex::default() })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn protect(&self, key: u64) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.protected.is_empty() {
            // A folder that cannot be written is still read.
            state.user = User::new(&self.folder).ok();
        }
        if state.protected.insert(key)
            && let Some(user) = &mut state.user
        {
            let _ = user.add(key);
        }
    }

    /// Ends the protection against other loaders.
    pub fn close(&self) {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).user = None;
    }

    fn path(&self, key: u64, segment: u64) -> PathBuf {
        self.folder.join(format!("{key:016x}-{segment}.{EXTENSION}"))
    }

    /// Its time then tells other processes that it is in use.
    pub fn existing(&self, key: u64, segment: u64) -> io::Result<File> {
        let path = self.path(key, segment);
        let file = match File::options().read(true).write(true).open(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => File::open(&path),
            opened => opened,
        }?;
        let metadata = file.metadata()?;
        if metadata.modified()?.elapsed().is_ok_and(|age| age > REST) {
            let _ = file.set_modified(SystemTime::now());
        }
        // Not every release has made its files private.
        private::restrict(&path, &metadata);
        Ok(file)
    }

    pub fn existing_or_new(&self, key: u64, segment: u64, len: u64) -> io::Result<File> {
        if let Ok(file) = self.existing(key, segment) {
            return Ok(file);
        }
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.found_full.is_some_and(|when| when.elapsed() < REST) {
            return Err(self.full());
        }
        let mut ledger = private::open_or_create(&self.folder.join(LEDGER))?;
        // A process that is stopped while it holds the lock must not hold up the others.
        let patience = Instant::now() + Duration::from_secs(1);
        while let Err(refusal) = ledger.try_lock() {
            if Instant::now() > patience {
                state.found_full = Some(Instant::now());
                return Err(refusal.into());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let file = self.existing(key, segment).or_else(|_| {
            self.reserve(&mut state, &mut ledger, len)?;
            private::open_or_create(&self.path(key, segment)).and_then(|file| file.set_len(len).map(|()| file))
        });
        // Closing would not do, if a child has been forked meanwhile. The file is good even if this reports an error.
        let _ = ledger.unlock();
        file
    }

    fn full(&self) -> io::Error {
        io::Error::other(format!("it is full at {} bytes, which `cache_size` sets", self.size))
    }

    fn reserve(&self, state: &mut State, ledger: &mut File, len: u64) -> io::Result<()> {
        let mut stored = [0; 8];
        let stored = ledger.read_exact(&mut stored).ok().map(|()| u64::from_le_bytes(stored));
        let used = match stored {
            Some(used) if state.has_counted && used.saturating_add(len) <= self.size => used,
            _ => self.count_and_clear(&state.protected, len)?,
        };
        let fits = used + len <= self.size;
        state.has_counted = true;
        state.found_full = (!fits).then(Instant::now);
        ledger.rewind().and_then(|()| ledger.write_all(&(used + if fits { len } else { 0 }).to_le_bytes()))?;
        if fits { Ok(()) } else { Err(self.full()) }
    }

    /// If `needed` does not fit, it removes the oldest files that no loader has open, or has used since this one began to.
    fn count_and_clear(&self, protected: &HashSet<u64>, needed: u64) -> io::Result<u64> {
        let mut used = 0;
        let mut unused = Vec::new();
        let in_use = keys_in_use(&self.folder)?;
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            let (Some(key), Ok(about)) = (key_of(&path), path.metadata()) else { continue };
            used += about.len();
            if !protected.contains(&key) && !in_use.contains(&key) && about.modified()? < self.opened {
                unused.push((about.modified()?, about.len(), path));
            }
        }
        if used + needed > self.size {
            unused.sort();
            for (_, len, path) in unused {
                // A tenth more, so that the folder is not counted for each new file.
                if used + needed > self.size - self.size / 10 && fs::remove_file(path).is_ok() {
                    used -= len;
                }
            }
        }
        Ok(used)
    }
}

/// `None` for a file that is not ours.
fn key_of(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?.strip_suffix(EXTENSION)?;
    u64::from_str_radix(name.split_once('-')?.0, 16).ok()
}
