//! The calls on files that differ between systems.

use std::fs::{File, Metadata};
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

/// When a file's content or status last changed. Unlike the time of modification, no program can set it back.
#[cfg(unix)]
pub(crate) fn status_changed(metadata: &Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.ctime(), metadata.ctime_nsec())
}

/// The standard library does not give it there.
#[cfg(not(unix))]
pub(crate) fn status_changed(_: &Metadata) -> (i64, i64) {
    (0, 0)
}

/// Files and folders for their owner alone. On Windows they take the rights of the folder above, as a user's own do.
#[cfg(feature = "remote")]
pub(crate) mod private {
    use std::fs::{DirBuilder, File, Metadata};
    use std::io;
    use std::path::Path;

    /// One that is there keeps its permissions.
    pub fn create_folder(path: &Path) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path)
    }

    pub fn open_or_create(path: &Path) -> io::Result<File> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.read(true).write(true).create(true).truncate(false).open(path)
    }

    /// Takes away the rights of others, if the file is this user's.
    #[cfg(unix)]
    pub fn restrict(path: &Path, metadata: &Metadata) {
        use std::os::unix::fs::PermissionsExt;
        if metadata.permissions().mode() & 0o077 != 0 {
            let _ = std::fs::set_permissions(path, PermissionsExt::from_mode(0o600));
        }
    }

    #[cfg(not(unix))]
    pub fn restrict(_: &Path, _: &Metadata) {}
}
