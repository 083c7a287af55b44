//! Where a JPEG's checkpoints come from: a `.seek` file, the cache, or a survey of the image.
//!
//! Both stores are tied to a hash of the image's bytes, so they can be missing or stale but never wrong.

mod cache;
mod hash;
mod seek_file;

use std::sync::atomic::{AtomicBool, Ordering};

use cache::Cache;
use hash::content_hash;
use seek_file::Miss;
pub use seek_file::{SeekEntry, SeekFile, SeekWriter};

/// One loader's knowledge of checkpoints.
pub struct Checkpoints {
    cache: Cache,
    has_warned: AtomicBool,
    has_hinted: AtomicBool,
}

/// One image's way to its checkpoints.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Lookup<'a> {
    pub checkpoints: &'a Checkpoints,
    pub file: Option<&'a SeekFile>,
    pub index: usize,
}

impl Checkpoints {
    /// Keeps at most so many bytes.
    pub fn new(cache_bytes: usize) -> Self {
        Self {
            cache: Cache::new(cache_bytes),
            has_warned: AtomicBool::new(false),
            has_hinted: AtomicBool::new(cache_bytes == 0),
        }
    }
}

impl Lookup<'_> {
    /// Calls `decode` with the image's checkpoints. If none are known it gets none, and those that it makes are kept.
    pub(crate) fn decode(
        self,
        image: &[u8],
        is_progressive: bool,
        checkpoints: &mut Vec<u8>,
        decode: impl FnOnce(&mut Vec<u8>) -> jpeg_seek::Result<()>,
    ) -> jpeg_seek::Result<()> {
        let Self { checkpoints: known, file, index } = self;
        let hash = content_hash(image);
        let stored = file.map(|file| file.get(hash, checkpoints));
        if stored == Some(Ok(())) || known.cache.get(index, hash, checkpoints) {
            return decode(checkpoints);
        }
        checkpoints.clear();
        decode(checkpoints)?;
        // A sound file may lack progressive images, since not every release has stored their checkpoints.
        let file = file.filter(|_| !is_progressive);
        if let (Some(file), Some(Err(Miss::Absent))) = (file, stored)
            && is_first_time(&known.has_warned)
        {
            log::warn!(
                "{}; loading is slower until `recfeed index FILE --seek --force` writes it again",
                file.complaint()
            );
        }
        if !known.cache.admit(index, hash, checkpoints) && file.is_none() && is_first_time(&known.has_hinted) {
            log::warn!(
                "the cache of JPEG checkpoints is full, so some images stay slower; `recfeed index FILE --seek --force` stores them all"
            );
        }
        Ok(())
    }
}

fn is_first_time(has_happened: &AtomicBool) -> bool {
    !has_happened.load(Ordering::Relaxed) && !has_happened.swap(true, Ordering::Relaxed)
}
