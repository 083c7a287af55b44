//! The calls that differ between systems.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;

/// Gives the number of bytes that were there. A failure counts as none.
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> usize {
    #[cfg(unix)]
    let count = std::os::unix::fs::FileExt::read_at(file, buffer, offset);
    #[cfg(windows)]
    let count = std::os::windows::fs::FileExt::seek_read(file, buffer, offset);
    count.unwrap_or(0)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::write_at(file, bytes, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_write(file, bytes, offset);
}

/// On Windows a folder takes the rights of the one above, and the temporary folder is the user's own.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

#[cfg(unix)]
pub(crate) fn folder_of_user() -> String {
    format!("recfeed-checkpoints-{}", rustix::process::geteuid().as_raw())
}

#[cfg(not(unix))]
pub(crate) fn folder_of_user() -> String {
    "recfeed-checkpoints".to_owned()
}

#[cfg(unix)]
pub(crate) fn only_user_can_write(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

#[cfg(not(unix))]
pub(crate) fn only_user_can_write(_: &Metadata) -> bool {
    true
}

/// A write past `ulimit -f` would end the process with a signal.
#[cfg(unix)]
pub(crate) fn has_limit_on_file_size() -> bool {
    rustix::process::getrlimit(rustix::process::Resource::Fsize).current.is_some()
}

#[cfg(not(unix))]
pub(crate) fn has_limit_on_file_size() -> bool {
    false
}

#[cfg(target_os = "linux")]
pub(crate) fn is_memory(folder: &Path) -> bool {
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58F6;
    rustix::fs::statfs(folder).is_ok_and(|system| [TMPFS, RAMFS].contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_memory(_: &Path) -> bool {
    false
}
