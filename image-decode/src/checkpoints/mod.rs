//! Where a JPEG's checkpoints come from: a `.seek` file, the store on disk, or a survey of the image.
//!
//! The first two go by a hash of the image's bytes, so they can be missing or stale but never wrong.

mod hash;
mod seek_file;

use std::sync::atomic::{AtomicBool, Ordering};

use disk_cache::{DiskCache, Refusal, Vacancy};
use jpeg_seek::Scan;

use hash::content_hash;
use seek_file::Miss;
pub use seek_file::{SeekEntry, SeekFile, SeekWriter};

/// The last byte of an entry in the store.
const FLAWED: u8 = 0;
const FLAWLESS: u8 = 1;

/// One loader's way to the store of checkpoints.
#[derive(Debug)]
pub struct Checkpoints {
    store: Option<DiskCache>,
    has_warned: AtomicBool,
    has_hinted: AtomicBool,
}

/// One image's way to its checkpoints.
#[derive(Clone, Copy, Debug)]
pub struct Lookup<'a> {
    /// Where they are kept once they are learned.
    pub checkpoints: &'a Checkpoints,
    /// It is asked first.
    pub file: Option<&'a SeekFile>,
}

impl Checkpoints {
    /// Without a store, every visit to an image is a first one.
    pub fn new(store: Option<DiskCache>) -> Self {
        Self { store, has_warned: AtomicBool::new(false), has_hinted: AtomicBool::new(false) }
    }

    /// Gives an image's checkpoints and whether it is flawless, or else the place for them.
    fn get(&self, hash: u64, checkpoints: &mut Vec<u8>) -> Result<bool, Option<Vacancy<'_>>> {
        checkpoints.clear();
        self.store.as_ref().ok_or(None)?.get(hash, checkpoints)?;
        Ok(checkpoints.pop() == Some(FLAWLESS))
    }

    /// Gives an image's checkpoints, and tells whether it is flawless. `survey` does the same, if they are not stored.
    pub(crate) fn survey(
        &self,
        image: &[u8],
        checkpoints: &mut Vec<u8>,
        survey: impl FnOnce(&mut Vec<u8>) -> jpeg_seek::Result<bool>,
    ) -> bool {
        self.get(content_hash(image), checkpoints).unwrap_or_else(|vacancy| {
            let Ok(is_flawless) = survey(checkpoints) else { return false };
            self.keep(vacancy, checkpoints, is_flawless);
            is_flawless
        })
    }

    fn keep(&self, vacancy: Option<Vacancy<'_>>, checkpoints: &mut Vec<u8>, is_flawless: bool) {
        let Some(vacancy) = vacancy else { return };
        checkpoints.push(if is_flawless { FLAWLESS } else { FLAWED });
        if vacancy.fill(checkpoints) == Err(Refusal::Full) && is_first_time(&self.has_hinted) {
            log::warn!(
                "the store of JPEG checkpoints is full, so some images stay slower; `recfeed cache` shows where it is, \
                 and checkpoint_cache sets its size"
            );
        }
        checkpoints.pop();
    }
}

impl Lookup<'_> {
    /// Calls `decode` with the image's checkpoints. If none are known it gets none, and those that it makes are kept.
    pub(crate) fn decode(
        self,
        image: &[u8],
        is_progressive: bool,
        scan: &mut Scan<'_>,
        checkpoints: &mut Vec<u8>,
        decode: impl FnOnce(&mut Scan<'_>, &mut Vec<u8>) -> jpeg_seek::Result<()>,
    ) -> jpeg_seek::Result<()> {
        let hash = content_hash(image);
        let in_file = self.file.map(|file| file.get(hash, checkpoints));
        if in_file == Some(Ok(())) {
            return decode(scan, checkpoints);
        }
        let Err(vacancy) = self.checkpoints.get(hash, checkpoints) else { return decode(scan, checkpoints) };
        decode(scan, checkpoints)?;
        self.checkpoints.keep(vacancy, checkpoints, scan.is_flawless());
        // A sound file may lack progressive images, since not every release has stored their checkpoints.
        if let (Some(file), Some(Err(Miss::Absent)), false) = (self.file, in_file, is_progressive)
            && is_first_time(&self.checkpoints.has_warned)
        {
            log::warn!(
                "{}; loading is slower until `recfeed index FILE --seek --force` writes it again",
                file.complaint()
            );
        }
        Ok(())
    }
}

fn is_first_time(has_happened: &AtomicBool) -> bool {
    !has_happened.load(Ordering::Relaxed) && !has_happened.swap(true, Ordering::Relaxed)
}
