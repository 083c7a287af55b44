//! The stored class of every image, read before the first batch.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use dataloader::sampler::fingerprint;
use disk_cache::DiskCache;
use storage::Progress;

use crate::error::{Error, Result};
use crate::label::Label;
use crate::source::Source;
use crate::stretches::Stretches;

const LABELS_AT_ONCE: usize = 1024;

/// The images that one thread counts at a time, and that one entry of the store holds.
const STRETCH_LEN: usize = 8 * LABELS_AT_ONCE;

/// Keeps these keys apart from others in the store. A change to what is stored needs another.
const IN_STORE: u64 = u64::from_le_bytes(*b"classes1");

/// Stands for an image that is bad, or whose label is no class.
const NO_CLASS: u32 = u32::MAX;

/// The stored class of every image of a source.
#[derive(Debug)]
pub struct Census {
    classes: Vec<u32>,
    /// Why the first image that has no class has none.
    pub first_failure: Option<Error>,
}

impl Census {
    /// Reads all labels, those of local files on several threads. Through a `store`, the processes of a machine share
    /// that work, and a later run finds it done.
    pub fn take(source: &dyn Source, store: Option<&DiskCache>) -> Result<Self> {
        let mut classes = Vec::new();
        classes.try_reserve_exact(source.len()).map_err(|_| Error::Memory(source.len()))?;
        classes.resize(source.len(), NO_CLASS);
        let counting = Counting { source, store: store.zip(source.labels_key()), first_failure: Mutex::default() };
        // The user's code may be bound to its thread, and a server is fastest when it is read in order.
        let is_serial = source.may_change() || source.announce(&[]).is_some();
        let threads = if is_serial { 1 } else { dataloader::default_threads().unwrap_or(1) };
        let stretches = Stretches { len: STRETCH_LEN, threads, are_shared: counting.store.is_some() };
        stretches.fill(&mut classes, Progress::NONE, |start, classes| counting.count_stretch(start, classes))?;
        let first_failure = counting.first_failure.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Self { classes, first_failure: first_failure.map(|(index, cause)| cause.at(|| source.describe(index))) })
    }

    /// `None` for an image that is bad, or whose label is no class.
    pub fn class(&self, index: usize) -> Option<u32> {
        Some(self.classes[index]).filter(|&class| class != NO_CLASS)
    }

    /// The number of such images.
    pub fn failures(&self) -> usize {
        self.classes.iter().filter(|&&class| class == NO_CLASS).count()
    }

    /// One more than the highest class of some images.
    pub(crate) fn count(&self, indices: Range<usize>) -> u32 {
        indices.filter_map(|index| self.class(index)).max().map_or(0, |highest| highest + 1)
    }
}

struct Counting<'a> {
    source: &'a dyn Source,
    /// With the source's key.
    store: Option<(&'a DiskCache, u64)>,
    first_failure: Mutex<Option<(usize, Error)>>,
}

impl Counting<'_> {
    fn count_stretch(&self, start: usize, classes: &mut [u32]) -> Result<()> {
        let Some((store, source_key)) = self.store.filter(|_| classes.len() == STRETCH_LEN) else {
            return self.read(start, classes);
        };
        let mut stored = Vec::new();
        match store.get(fingerprint([IN_STORE, source_key, start as u64]), &mut stored) {
            Ok(()) => {
                for (class, &bytes) in classes.iter_mut().zip(stored.as_chunks().0) {
                    *class = u32::from_le_bytes(bytes);
                }
            }
            Err(vacancy) => {
                self.read(start, classes)?;
                // A failure is read again, for its message and because it may pass.
                if !classes.contains(&NO_CLASS) {
                    stored.extend(classes.iter().flat_map(|class| class.to_le_bytes()));
                    let _ = vacancy.fill(&stored);
                }
            }
        }
        Ok(())
    }

    fn read(&self, start: usize, classes: &mut [u32]) -> Result<()> {
        let end = start + classes.len();
        let starts = (start..end).step_by(LABELS_AT_ONCE);
        let labels = starts.flat_map(|first| self.source.labels(first..end.min(first + LABELS_AT_ONCE)));
        for ((index, class), label) in (start..end).zip(classes).zip(labels) {
            match label.and_then(|label| Ok(first_class(label.as_ref())?)) {
                Ok(found) => *class = found,
                Err(outage) if outage.is_outage() => return Err(outage),
                Err(cause) => {
                    let mut first = self.first_failure.lock().unwrap_or_else(PoisonError::into_inner);
                    if first.as_ref().is_none_or(|&(earliest, _)| index < earliest) {
                        *first = Some((index, cause));
                    }
                }
            }
        }
        Ok(())
    }
}

fn first_class(label: Option<&Label>) -> Result<u32, String> {
    as_class(label.ok_or("it has no label")?.first().as_whole()?)
}

pub(crate) fn as_class(label: i64) -> Result<u32, String> {
    let class = u32::try_from(label).ok().filter(|&class| class != NO_CLASS);
    class.ok_or_else(|| format!("its label is {label}, but a class to count or keep is from 0 to {}", NO_CLASS - 1))
}
