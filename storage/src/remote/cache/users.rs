//! Which objects the running loaders of all processes have open.
//!
//! Each lists its keys in `NAME.keys`, and holds a lock on `NAME.lock`. The system ends the lock with the process.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::portable::private;

pub(super) struct User {
    lock_path: PathBuf,
    keys: File,
    _lock: File,
}

impl User {
    pub fn new(folder: &Path) -> io::Result<Self> {
        // The lock gets its name only once it is held, or another process could take it for a dead one's.
        let lock = tempfile::Builder::new().prefix("recfeed-").suffix(".new").tempfile_in(folder)?;
        lock.as_file().try_lock()?;
        let lock_path = lock.path().with_extension("lock");
        let lock = lock.persist(&lock_path)?;
        Ok(Self { keys: private::open_or_create(&lock_path.with_extension("keys"))?, lock_path, _lock: lock })
    }

    pub fn add(&mut self, key: u64) -> io::Result<()> {
        self.keys.write_all(&key.to_le_bytes())
    }
}

impl Drop for User {
    fn drop(&mut self) {
        remove(&self.lock_path);
    }
}

fn remove(lock_path: &Path) {
    let _ = fs::remove_file(lock_path.with_extension("keys"));
    let _ = fs::remove_file(lock_path);
}

/// It also clears away the lists of processes that were killed.
pub(super) fn keys_in_use(folder: &Path) -> io::Result<HashSet<u64>> {
    let mut keys = HashSet::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !(name.starts_with("recfeed-") && name.ends_with(".lock")) {
            continue;
        }
        match File::open(&path).map(|lock| lock.try_lock_shared()) {
            Ok(Err(TryLockError::WouldBlock)) => {
                let listed = fs::read(path.with_extension("keys")).unwrap_or_default();
                keys.extend(listed.as_chunks().0.iter().copied().map(u64::from_le_bytes));
            }
            Ok(Ok(())) => remove(&path),
            _ => {}
        }
    }
    Ok(keys)
}
