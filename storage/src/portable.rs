//! The calls on files that differ between systems.

use std::fs::File;
use std::io;

/// Reads without using the file's own position, which threads and forked children would share.
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, buffer, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, buffer, offset);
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
