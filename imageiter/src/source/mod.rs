//! Where encoded images come from.

mod class_sets;
pub(crate) mod classes;
mod files;
mod folder;
mod image_files;
mod label;
mod open;
mod probing;
mod records;
mod remote;
mod sequence;
mod shards;
mod splits;

use std::ops::Range;

use dataloader::Coming;

use crate::{BoxError, SeekFile};
pub(crate) use class_sets::Stretch;
pub use files::Files;
pub(crate) use folder::as_listed;
pub(crate) use label::fits_float32;
pub use label::{EncodedImage, Label, LabelKind};
pub use open::Unpacked;
pub(crate) use open::open;
pub(crate) use probing::{first_labels, label_counts, label_kind, spread_over, unless_bad};
pub use records::Records;
pub(crate) use remote::{in_loader, indices};
pub use sequence::{Items, Sequence, SequenceImage, SequenceItem};
pub use shards::{ShardOptions, Shards};

/// The extra that is the path of an image's file.
pub(crate) const PATH: &str = "path";

/// The extra that names an image within its source.
pub(crate) const KEY: &str = "key";

/// Encoded images with their labels, if they have any, by index.
#[allow(clippy::len_without_is_empty)]
pub trait Source: Send + Sync + 'static {
    /// The number of images.
    fn len(&self) -> usize;

    /// One image, whose bytes lie in `buffer` or in the source's own memory. The buffer arrives as an earlier call left
    /// it. An error should name its place.
    fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> Result<EncodedImage<'a>, BoxError>;

    /// The label alone. Override it if that is cheaper than reading the image.
    fn label(&self, index: usize) -> Result<Option<Label>, BoxError> {
        Ok(self.read(index, &mut Vec::new())?.label)
    }

    /// The labels of some images in a row. Override it if that is cheaper than asking for each.
    fn labels(&self, indices: Range<usize>) -> Vec<Result<Option<Label>, BoxError>> {
        indices.map(|index| self.label(index)).collect()
    }

    /// As [`label`](Self::label), with the numbers that the source usually leaves out, as [`Records`] do of faces.
    /// It is asked when [more labels](crate::Labels::Exactly) are wanted than `read` gave.
    #[doc(hidden)]
    fn whole_label(&self, index: usize) -> Result<Option<Label>, BoxError> {
        self.label(index)
    }

    /// What it knows of its labels. By default they are classes if it [names](Self::classes) any.
    fn label_kind(&self) -> LabelKind {
        if self.classes().is_empty() { LabelKind::Numbers } else { LabelKind::Classes }
    }

    /// The name of each image, if they have names: a path without its extension, with `/` between folders.
    /// [Masks](crate::Builder::masks) are paired with their images by it.
    fn names(&self) -> Result<Option<Vec<String>>, BoxError> {
        Ok(None)
    }

    /// Names an image in messages.
    fn describe(&self, index: usize) -> String {
        format!("image {index}")
    }

    /// Tells this source from others of the same length, so that a state of another one is refused.
    fn fingerprint(&self) -> u64 {
        0
    }

    /// Changes when the data is written anew. A worker process that replaces another must find the same.
    fn revision(&self) -> u64 {
        0
    }

    /// The stored checkpoints that should hold an image's.
    fn seek_file(&self, _index: usize) -> Option<&SeekFile> {
        None
    }

    /// Whether it may hold other images or labels in the next epoch, so that none of that may be made ahead.
    fn may_change(&self) -> bool {
        false
    }

    /// Is told that an image will be read soon. It must not wait.
    fn will_need(&self, _index: usize) {}

    /// Is told of the images of a batch [far ahead](dataloader::Fill::announce), if they take long to come.
    fn announce(&self, _indices: &[usize]) -> Option<Box<dyn Coming>> {
        None
    }

    /// The names of the classes, by label, if the source knows them.
    fn classes(&self) -> &[String] {
        &[]
    }

    /// Itself, if it is [`Records`], whose files can [number their classes apart](crate::Builder::offset_labels).
    #[doc(hidden)]
    fn records(&self) -> Option<&Records> {
        None
    }

    /// The names of what else it has for each image. [`Files`] have `path`, and `key`, which is the path under the root
    /// without its extension. [`Records`] have `key`, and [`Shards`] their fields too.
    fn extras(&self) -> Vec<String> {
        Vec::new()
    }

    /// Appends one of an image's [`extras`](Self::extras) to `out`.
    fn extra(&self, _index: usize, name: &str, _out: &mut Vec<u8>) -> Result<(), BoxError> {
        Err(format!("the source has no {name:?}").into())
    }
}

/// Runs `work` on one image, and adds the image's place to an error or a panic.
pub(crate) fn located<T>(
    source: &dyn Source,
    index: usize,
    work: impl FnOnce() -> crate::Result<T>,
) -> crate::Result<T> {
    dataloader::catch_panic(|| Ok(work()?))
        .map_err(|cause| crate::Error::Image { place: source.describe(index), cause })
}
