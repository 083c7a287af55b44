//! Images that the user's code hands over, many at a time.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use dataloader::Coming;
use dataloader::sampler::fingerprint;
use recordio::{Header, Label, ListEntry};
use twox_hash::XxHash3_64;

use super::Source;
use super::files::{are_exact, read_image_file, warn_of_inexact};
use crate::{BoxError, Error, Result};

/// Enough to hide the cost of a call, and few enough that several workers fetch at once.
const GROUP_LEN: usize = 32;

/// One image of a [`Sequence`], with its labels.
#[non_exhaustive]
pub enum SequenceItem {
    /// The encoded image.
    Bytes(Box<dyn AsRef<[u8]> + Send + Sync>, Vec<f64>),
    /// Its file.
    Path(PathBuf, Vec<f64>),
}

type Fetch = dyn Fn(&[usize]) -> Result<Vec<SequenceItem>, BoxError> + Send + Sync;

/// Images from a place where each visit has a cost, such as a database or an interpreter. An image's id is its index.
///
/// ```
/// use imageiter::{ImageLoader, SequenceItem, Preset, Sequence};
///
/// # let photo = imageiter::Image::new(imageiter::Size::square(8), 1, vec![0; 64])?.encode(imageiter::Encoding::Jpeg(90))?;
/// let rows = vec![(photo, 7.0)];
/// let sequence = Sequence::new(rows.len(), move |indices| {
///     Ok(indices.iter().map(|&index| SequenceItem::Bytes(Box::new(rows[index].0.clone()), vec![rows[index].1])).collect())
/// });
/// let mut loader = ImageLoader::builder(sequence).preset(Preset::Val).build()?;
/// assert_eq!(loader.iter().next().unwrap()?.labels()[[0, 0]], 7.0);
/// # Ok::<(), imageiter::Error>(())
/// ```
pub struct Sequence {
    len: usize,
    fetch: Box<Fetch>,
    classes: Vec<String>,
    fingerprint: OnceLock<u64>,
    announced: Arc<Announced>,
    has_told_of_rounding: AtomicBool,
}

#[derive(Default)]
struct Announced(Mutex<HashMap<usize, Weak<Group>>>);

/// The first worker that needs one of its items fetches them all.
struct Group {
    indices: Vec<usize>,
    /// After a failure, each item is fetched alone, so that only the bad one fails.
    items: OnceLock<Option<Vec<SequenceItem>>>,
}

struct Groups(Vec<Arc<Group>>, Arc<Announced>);

impl Announced {
    fn lock(&self) -> MutexGuard<'_, HashMap<usize, Weak<Group>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Nothing is fetched before a worker asks, so nothing takes memory beyond the batches that are being made.
impl Coming for Groups {
    fn bytes(&self) -> u64 {
        0
    }

    fn start(&self) {}
}

impl Drop for Groups {
    fn drop(&mut self) {
        let mut announced = self.1.lock();
        for group in &self.0 {
            for index in &group.indices {
                if announced.get(index).is_some_and(|known| known.as_ptr() == Arc::as_ptr(group)) {
                    announced.remove(index);
                }
            }
        }
    }
}

impl Sequence {
    /// `fetch` gives the item of each index, in their order. A loader's workers call it, with up to 32 indices.
    pub fn new(
        len: usize,
        fetch: impl Fn(&[usize]) -> Result<Vec<SequenceItem>, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self {
            len,
            fetch: Box::new(fetch),
            classes: Vec::new(),
            fingerprint: OnceLock::new(),
            announced: Arc::default(),
            has_told_of_rounding: AtomicBool::new(false),
        }
    }

    /// Names the classes, by label.
    pub fn with_classes(self, classes: Vec<String>) -> Self {
        Self { classes, ..self }
    }

    fn fetch_all(&self, indices: &[usize]) -> Result<Vec<SequenceItem>, BoxError> {
        match (self.fetch)(indices)? {
            items if items.len() == indices.len() => Ok(items),
            items => Err(format!("{} items were asked for, but {} were given", indices.len(), items.len()).into()),
        }
    }

    fn with_item<T>(
        &self,
        index: usize,
        work: impl FnOnce(&SequenceItem) -> Result<T, BoxError>,
    ) -> Result<T, BoxError> {
        if index >= self.len {
            return Err(recordio::Error::OutOfRange { index, len: self.len }.into());
        }
        let group = self.announced.lock().get(&index).and_then(Weak::upgrade);
        if let Some(group) = &group
            && let Some(items) = group.items.get_or_init(|| self.fetch_all(&group.indices).ok())
            && let Some(place) = group.indices.iter().position(|&other| other == index)
        {
            return work(&items[place]);
        }
        work(&self.fetch_all(&[index])?[0])
    }

    fn header_of(
        &self,
        index: usize,
        (SequenceItem::Bytes(_, labels) | SequenceItem::Path(_, labels)): &SequenceItem,
    ) -> Header {
        if !are_exact(labels) && !self.has_told_of_rounding.swap(true, Ordering::Relaxed) {
            let entry = ListEntry { id: index as u64, labels: labels.clone(), path: String::new() };
            warn_of_inexact(&self.describe(index), &entry);
        }
        Header::new(index as u64, Label::rounded(labels))
    }

    /// Folders are left out, so that files can move.
    fn hash_of(&self, index: usize) -> u64 {
        let hash = |item: &SequenceItem| match item {
            SequenceItem::Bytes(image, _) => Ok(XxHash3_64::oneshot((**image).as_ref())),
            SequenceItem::Path(path, _) => {
                Ok(XxHash3_64::oneshot(path.file_name().unwrap_or_default().as_encoded_bytes()))
            }
        };
        self.with_item(index, hash).unwrap_or(0)
    }
}

impl Source for Sequence {
    fn len(&self) -> usize {
        self.len
    }

    fn read<'a>(&'a self, index: usize, header: &mut Header, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], BoxError> {
        self.with_item(index, |item| {
            *header = self.header_of(index, item);
            match item {
                SequenceItem::Bytes(image, _) => (**image).as_ref().clone_into(buffer),
                SequenceItem::Path(path, _) => read_image_file(path, buffer).map_err(Error::io(path))?,
            }
            Ok(())
        })?;
        Ok(buffer)
    }

    fn header(&self, index: usize) -> Result<Header, BoxError> {
        self.with_item(index, |item| Ok(self.header_of(index, item)))
    }

    fn describe(&self, index: usize) -> String {
        format!("item {index}")
    }

    /// Of the first, the middle and the last image.
    fn fingerprint(&self) -> u64 {
        let sampled = [0, self.len / 2, self.len.saturating_sub(1)];
        *self.fingerprint.get_or_init(|| fingerprint(sampled.map(|index| self.hash_of(index))))
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        let group = |indices: &[usize]| Arc::new(Group { indices: indices.to_vec(), items: OnceLock::new() });
        let (groups, mut announced): (Vec<_>, _) =
            (indices.chunks(GROUP_LEN).map(group).collect(), self.announced.lock());
        for group in &groups {
            for &index in &group.indices {
                // An earlier batch has the first claim, or a later one's items would be held for long.
                announced.entry(index).or_insert_with(|| Arc::downgrade(group));
            }
        }
        Some(Box::new(Groups(groups, Arc::clone(&self.announced))))
    }

    fn classes(&self) -> &[String] {
        &self.classes
    }
}
