//! One file's bytes.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::UNIX_EPOCH;

use dataloader::sampler::fingerprint;
use twox_hash::XxHash3_64;

pub(crate) fn read_image_file(path: &Path, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.clear();
    open(path)?.read_to_end(buffer).map(drop)
}

pub(crate) fn read_start_of_file(path: &Path, len: usize, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.clear();
    buffer.reserve(len);
    open(path)?.take(len as u64).read_to_end(buffer).map(drop)
}

pub(super) fn open(path: &Path) -> io::Result<File> {
    if storage::is_remote(path) {
        let reason = "it is an address, and images are not read from addresses one by one; download or unpack them";
        return Err(io::Error::new(io::ErrorKind::Unsupported, reason));
    }
    let metadata = fs::metadata(path)?;
    // Also keeps a pipe or a device from being read for ever.
    if !metadata.is_file() || metadata.len() > recordio::MAX_RECORD_LEN as u64 {
        return Err(io::Error::other("not a regular file of less than 512 MiB"));
    }
    File::open(path)
}

/// Changes when the file is written anew.
pub(crate) fn stamp(path: &Path) -> u64 {
    let metadata = fs::metadata(path).ok();
    let time = metadata.as_ref().and_then(|metadata| metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok());
    let name = XxHash3_64::oneshot(path.as_os_str().as_encoded_bytes());
    fingerprint([name, metadata.map_or(0, |metadata| metadata.len()), time.map_or(0, |time| time.as_nanos() as u64)])
}
