//! Putting a file on disk, as far as its file system can.

use std::fs::File;
use std::io::{self, ErrorKind};

/// `ENOTTY` and `ENOTSUP`, with which SMB shares and other volumes on macOS answer the `F_FULLFSYNC` of `sync_all`.
const APPLE_REFUSALS: [i32; 2] = [25, 45];

/// A file system that has no such call is no failure. One that could not write the data is.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    file.sync_all().or_else(|error| {
        let is_refusal = matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput)
            || cfg!(target_vendor = "apple") && error.raw_os_error().is_some_and(|code| APPLE_REFUSALS.contains(&code));
        if is_refusal { Ok(()) } else { Err(error) }
    })
}
