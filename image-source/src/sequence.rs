//! Images that the user's code hands over, many at a time.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use dataloader::Coming;
use dataloader::sampler::fingerprint;
use twox_hash::XxHash3_64;

use crate::error::{Error, Result};
use crate::files::{read_image_file, read_start_of_file, stamp};
use crate::image_files::name_of;
use crate::label::{EncodedImage, Label, LabelKind};
use crate::source::{ExtraForm, Source, extra_of};

/// Enough to hide the cost of a call, and few enough that several workers fetch at once.
const GROUP_LEN: usize = 32;

/// The image of a [`SequenceItem`].
#[non_exhaustive]
pub enum SequenceImage {
    /// The encoded image.
    Bytes(Box<dyn AsRef<[u8]> + Send + Sync>),
    /// Its file.
    Path(PathBuf),
}

impl SequenceImage {
    fn read(&self, buffer: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Bytes(image) => (**image).as_ref().clone_into(buffer),
            Self::Path(path) => read_image_file(path, buffer).map_err(Error::io(path))?,
        }
        Ok(())
    }
}

/// One image of a [`Sequence`], and its label if it has one.
pub type SequenceItem = (SequenceImage, Option<Label>);

/// What a [`Sequence`] reads. A function of some indices is one.
pub trait Items: Send + Sync + 'static {
    /// The item of each index, in their order. A loader's workers call it, with up to 32 indices.
    fn fetch(&self, indices: &[usize]) -> Result<Vec<SequenceItem>>;

    /// The labels alone. Override it if that is cheaper.
    fn labels(&self, indices: &[usize]) -> Result<Vec<Option<Label>>> {
        let mut labels = Vec::with_capacity(indices.len());
        for group in indices.chunks(GROUP_LEN) {
            labels.extend(self.fetch(group)?.into_iter().map(|(_, label)| label));
        }
        Ok(labels)
    }

    /// The path of each image's file, if all have one. Masks are paired with their images by it.
    fn paths(&self) -> Result<Option<Vec<PathBuf>>> {
        Ok(None)
    }

    /// One of the [columns](Sequence::with_columns) for some items, each cell as JSON.
    fn cells(&self, column: &str, _indices: &[usize]) -> Result<Vec<Vec<u8>>> {
        Err(format!("the items have no column {column:?}").into())
    }

    /// The mask in one of those columns.
    fn mask(&self, column: &str, _index: usize) -> Result<SequenceImage> {
        Err(format!("the items have no column {column:?}").into())
    }
}

impl<F: Fn(&[usize]) -> Result<Vec<SequenceItem>> + Send + Sync + 'static> Items for F {
    fn fetch(&self, indices: &[usize]) -> Result<Vec<SequenceItem>> {
        self(indices)
    }
}

/// Images from a place where each visit has a cost, such as a database or an interpreter. An image's id is its index.
///
/// ```
/// use image_source::{Label, Sequence, SequenceImage, Source};
///
/// let rows = vec![(b"an encoded image".to_vec(), 7)];
/// let sequence = Sequence::new(rows.len(), move |indices: &[usize]| {
///     let item = |(photo, class): (Vec<u8>, i64)| (SequenceImage::Bytes(Box::new(photo)), Some(Label::Whole(class)));
///     Ok(indices.iter().map(|&index| item(rows[index].clone())).collect())
/// });
/// assert_eq!(sequence.label(0)?, Some(Label::Whole(7)));
/// # Ok::<(), image_source::Error>(())
/// ```
pub struct Sequence {
    len: usize,
    items: Box<dyn Items>,
    kind: LabelKind,
    classes: Vec<String>,
    columns: Vec<String>,
    fingerprint: OnceLock<u64>,
    announced: Arc<Announced>,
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
    /// Its labels may be any numbers, until it is told more.
    pub fn new(len: usize, items: impl Items) -> Self {
        Self {
            len,
            items: Box::new(items),
            kind: LabelKind::Numbers,
            classes: Vec::new(),
            columns: Vec::new(),
            fingerprint: OnceLock::new(),
            announced: Arc::default(),
        }
    }

    /// Says what its labels are.
    pub fn with_label_kind(self, kind: LabelKind) -> Self {
        Self { kind, ..self }
    }

    /// Says that its labels are classes, and names them by label.
    pub fn with_classes(self, classes: Vec<String>) -> Self {
        Self { classes, kind: LabelKind::Classes, ..self }
    }

    /// Names what else its items have, which are its [extras](Source::extras).
    pub fn with_columns(self, columns: Vec<String>) -> Self {
        Self { columns, ..self }
    }

    fn fetch_all(&self, indices: &[usize]) -> Result<Vec<SequenceItem>> {
        match self.items.fetch(indices)? {
            items if items.len() == indices.len() => Ok(items),
            items => Err(format!("{} items were asked for, but {} were given", indices.len(), items.len()).into()),
        }
    }

    fn with_item<T>(&self, index: usize, work: impl FnOnce(&SequenceItem) -> Result<T>) -> Result<T> {
        if index >= self.len {
            return Err(Error::out_of_range(index, self.len));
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

    /// Folders are left out, so that files can move.
    fn hash_of(&self, index: usize) -> u64 {
        let hash = |(image, _): &SequenceItem| match image {
            SequenceImage::Bytes(image) => Ok(XxHash3_64::oneshot((**image).as_ref())),
            SequenceImage::Path(path) => {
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

    fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> Result<EncodedImage<'a>> {
        let label = self.with_item(index, |(image, label)| {
            image.read(buffer)?;
            Ok(label.clone())
        })?;
        Ok(EncodedImage { id: index as u64, label, bytes: buffer })
    }

    fn read_start<'a>(&'a self, index: usize, len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        self.with_item(index, |(image, _)| match image {
            SequenceImage::Bytes(image) => {
                let image = (**image).as_ref();
                image[..len.min(image.len())].clone_into(buffer);
                Ok(())
            }
            SequenceImage::Path(path) => read_start_of_file(path, len, buffer).map_err(Error::io(path)),
        })?;
        Ok(buffer)
    }

    /// Images in memory have none, and their headers are at hand.
    fn images_key(&self, indices: Range<usize>) -> Option<u64> {
        let of_file = |(image, _): &SequenceItem| {
            Ok(if let SequenceImage::Path(path) = image { Some(stamp(path)) } else { None })
        };
        let stamps: Option<Vec<_>> = indices.map(|index| self.with_item(index, of_file).ok()?).collect();
        stamps.map(fingerprint)
    }

    fn extras(&self) -> Vec<String> {
        self.columns.clone()
    }

    fn extra_form(&self, _: &str) -> ExtraForm {
        ExtraForm::Json
    }

    fn extra(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<()> {
        out.extend(self.items.cells(name, &[index])?.concat());
        Ok(())
    }

    fn extra_image(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<()> {
        self.items.mask(name, index)?.read(out)
    }

    fn extra_of_each(&self, indices: Range<usize>, name: &str) -> Vec<Result<Vec<u8>>> {
        match self.items.cells(name, &Vec::from_iter(indices.clone())) {
            Ok(cells) if cells.len() == indices.len() => cells.into_iter().map(Ok).collect(),
            _ => indices.map(|index| extra_of(self, index, name)).collect(),
        }
    }

    fn label(&self, index: usize) -> Result<Option<Label>> {
        if index >= self.len {
            return Err(Error::out_of_range(index, self.len));
        }
        self.items.labels(&[index])?.pop().ok_or_else(|| "a label was asked for, but none was given".to_owned().into())
    }

    fn labels(&self, indices: Range<usize>) -> Vec<Result<Option<Label>>> {
        match self.items.labels(&Vec::from_iter(indices.clone())) {
            Ok(labels) if labels.len() == indices.len() => labels.into_iter().map(Ok).collect(),
            // Each is asked for alone, so that only the bad one fails.
            _ => indices.map(|index| self.label(index)).collect(),
        }
    }

    fn may_change(&self) -> bool {
        true
    }

    fn label_kind(&self) -> LabelKind {
        self.kind.clone()
    }

    fn names(&self) -> Result<Option<Vec<String>>> {
        let paths = self.items.paths()?;
        Ok(paths.map(|paths| paths.iter().map(|path| name_of(&path.to_string_lossy())).collect()))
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
