//! Who may read a file that replaces another.

use std::fs::File;
use std::io;
use std::path::Path;

/// Makes a new file with the permissions, and if it can the owner and the group, of the one that it is to replace.
#[cfg(unix)]
pub(crate) fn create_successor(path: &Path, replaced: &Path) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;

    let Some(old) = replaced.metadata().ok().filter(|old| old.is_file()) else { return File::create_new(path) };
    // Private at first, since whoever opened it now could go on reading.
    let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(path)?;
    // Only root may give a file away, and others only to a group of their own.
    let _ = fchown(&file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&file, None, Some(old.gid())));
    let mut mode = old.mode() & 0o777;
    if file.metadata()?.gid() != old.gid() {
        // Another group gets no more than everybody had.
        mode &= !GROUP | (mode & OTHERS) << 3;
    }
    // FAT and bucket mounts have no permissions to set.
    let _ = file.set_permissions(PermissionsExt::from_mode(mode));
    Ok(file)
}

/// There a new file takes the rights of its folder.
#[cfg(not(unix))]
pub(crate) fn create_successor(path: &Path, _replaced: &Path) -> io::Result<File> {
    File::create_new(path)
}
