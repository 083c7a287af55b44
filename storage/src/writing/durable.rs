//! Putting a file on disk, as far as its file system can.

use std::fs::File;
use std::io::{self, ErrorKind};

/// A file system that has no such call is no failure. One that could not write the data is.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    match sync_as_supported(file) {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => Ok(()),
        result => result,
    }
}

/// There `sync_all` is `F_FULLFSYNC`, which SMB shares and other volumes refuse. They take a plain `fsync`.
#[cfg(target_vendor = "apple")]
fn sync_as_supported(file: &File) -> io::Result<()> {
    use rustix::io::Errno;
    match file.sync_all() {
        Err(error) if matches!(Errno::from_io_error(&error), Some(Errno::NOTTY | Errno::NOTSUP | Errno::INVAL)) => {
            rustix::fs::fsync(file).or_else(|errno| if errno == Errno::NOTSUP { Ok(()) } else { Err(errno.into()) })
        }
        result => result,
    }
}

#[cfg(not(target_vendor = "apple"))]
fn sync_as_supported(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// Makes the renames in a folder last through a power cut. Windows has no such call, and some file systems refuse it.
pub(crate) fn sync_folder(folder: &std::path::Path) {
    if cfg!(unix) {
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
}
