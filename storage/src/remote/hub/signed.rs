//! The signed addresses of files, which all processes of a user share. Each rank would otherwise ask the Hub for each file.
//!
//! An address is a file of its owner's alone, which is locked while the Hub is asked. Any failure only costs a request.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use reqwest::Url;

use crate::portable::private;
use crate::remote::setback::Setback;

/// The Hub's signatures last an hour.
const ADDRESSES_LAST: Duration = Duration::from_secs(3600);

/// A process that is stopped while it holds a lock must not hold up the others.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub(super) fn remove_expired(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|about| about.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > ADDRESSES_LAST) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// The address that `path` holds, unless that is `stale`. Otherwise it stores the one that `ask` gives.
pub(super) fn shared(path: &Path, stale: Option<&Url>, ask: &dyn Fn() -> Result<Url, Setback>) -> Result<Url, Setback> {
    let Ok(mut file) = locked(path) else { return ask() };
    let mut text = String::new();
    // A line break ends an address that was written whole.
    let stored = file.read_to_string(&mut text).ok().and_then(|_| Url::parse(text.strip_suffix('\n')?).ok());
    let outcome = match stored.filter(|url| Some(url) != stale) {
        Some(url) => Ok(url),
        None => ask().inspect(|url| {
            let _ = file
                .set_len(0)
                .and_then(|()| file.rewind())
                .and_then(|()| file.write_all(format!("{url}\n").as_bytes()));
        }),
    };
    // Closing would not do, if a child has been forked meanwhile.
    let _ = file.unlock();
    outcome
}

fn locked(path: &Path) -> io::Result<File> {
    private::create_folder(path.parent().unwrap_or(path))?;
    let file = private::open_or_create(path)?;
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) if start.elapsed() < LONGEST_WAIT => {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return Ok(outcome.map(|()| file)?),
        }
    }
}
