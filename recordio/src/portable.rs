//! The calls on files that differ between systems.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Reads without using the file's own position, which threads and forked children would share.
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, buffer, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, buffer, offset);
}

/// Fills `buffer` from `offset` on, wherever the file's own position is. It is no part of the API.
#[doc(hidden)]
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    FileAt { file, offset }.read_exact(buffer)
}

struct FileAt<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for FileAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = read_at(self.file, buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// Asks the system to bring a range into the page cache, without waiting. Only Linux is asked.
#[cfg(target_os = "linux")]
pub(crate) fn will_need(file: &File, offset: u64, len: u64) {
    if let Some(len) = std::num::NonZeroU64::new(len) {
        // A hint that fails loses nothing.
        let _ = rustix::fs::fadvise(file, offset, Some(len), rustix::fs::Advice::WillNeed);
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn will_need(_: &File, _: u64, _: u64) {}

/// Makes the renames in a folder last through a power cut. Windows has no such call, and some file systems refuse it.
pub(crate) fn sync_folder(folder: &Path) {
    if cfg!(unix) {
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
}

/// The files that the process may have open.
#[cfg(unix)]
pub(crate) fn descriptor_limit() -> u64 {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// Handles have no limit worth the name, so this is a usual one of other systems.
#[cfg(not(unix))]
pub(crate) fn descriptor_limit() -> u64 {
    4096
}

/// Windows lets one read at a time through a handle, so threads get further ones.
pub(crate) const FURTHER_HANDLES: usize = if cfg!(windows) { 15 } else { 0 };
