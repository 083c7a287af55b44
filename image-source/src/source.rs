//! What every source does.

use std::any::Any;
use std::ops::Range;
use std::path::PathBuf;

use dataloader::Coming;
use storage::Storage;

use crate::error::{Result, require};
use crate::label::{EncodedImage, Label, LabelKind};

/// The extra that is the path of an image's file.
pub(crate) const PATH: &str = "path";

/// The extra that names an image within its source.
pub const KEY: &str = "key";

/// Encoded images with their labels, if they have any, by index.
#[allow(clippy::len_without_is_empty)]
pub trait Source: Any + Send + Sync {
    /// The number of images.
    fn len(&self) -> usize;

    /// One image, whose bytes lie in `buffer` or in the source's own memory. The buffer arrives as an earlier call left
    /// it. An error should name its place.
    fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> Result<EncodedImage<'a>>;

    /// At least `len` bytes from the start of an image, or all of a shorter one. Override it if that is cheaper than `read`.
    fn read_start<'a>(&'a self, index: usize, _len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        Ok(self.read(index, buffer)?.bytes)
    }

    /// The label alone. Override it if that is cheaper than reading the image.
    fn label(&self, index: usize) -> Result<Option<Label>> {
        Ok(self.read(index, &mut Vec::new())?.label)
    }

    /// The labels of some images in a row. Override it if that is cheaper than asking for each.
    fn labels(&self, indices: Range<usize>) -> Vec<Result<Option<Label>>> {
        indices.map(|index| self.label(index)).collect()
    }

    /// As [`label`](Self::label), with the numbers that the source usually leaves out, as records do of faces.
    /// It is asked when more labels are wanted than `read` gave.
    #[doc(hidden)]
    fn whole_label(&self, index: usize) -> Result<Option<Label>> {
        self.label(index)
    }

    /// What it knows of its labels. By default they are classes if it [names](Self::classes) any.
    fn label_kind(&self) -> LabelKind {
        if self.classes().is_empty() { LabelKind::Numbers } else { LabelKind::Classes }
    }

    /// The name of each image, if they have names: a path without its extension, with `/` between folders.
    /// Masks are paired with their images by it.
    fn names(&self) -> Result<Option<Vec<String>>> {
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

    /// A hash that no source with other labels has, if that can be known without reading them. Processes then share
    /// the work of counting its classes.
    fn labels_key(&self) -> Option<u64> {
        None
    }

    /// A hash that no other images have, if that can be known without reading them. Their sizes are kept under it.
    fn images_key(&self, _indices: Range<usize>) -> Option<u64> {
        None
    }

    /// Where the checkpoints of its JPEGs may be stored.
    fn seek_paths(&self) -> SeekPaths {
        SeekPaths::default()
    }

    /// Which of its files holds an image, and so which of the [`seek_paths`](Self::seek_paths) goes with it.
    fn file_of(&self, _index: usize) -> Option<usize> {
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

    /// The runs of images that are stored together, if reading one of them costs as much as reading all.
    fn blocks(&self) -> Option<Blocks> {
        None
    }

    /// The names of the classes, by label, if the source knows them.
    fn classes(&self) -> &[String] {
        &[]
    }

    /// The names of what else it has for each image. Files have `path`, and `key`, which is the path under the root
    /// without its extension, and the files beside them. Records have `key`, and shards their fields too.
    fn extras(&self) -> Vec<String> {
        Vec::new()
    }

    /// Refuses the name of an extra that it does not have.
    fn check_extra(&self, name: &str) -> Result<()> {
        let offered = self.extras();
        require(offered.iter().any(|one| one == name), || {
            format!("there is no {name:?}; the source offers {offered:?}")
        })
    }

    /// What the bytes of an extra are.
    fn extra_form(&self, _name: &str) -> ExtraForm {
        ExtraForm::AsNamed
    }

    /// Appends one of an image's [`extras`](Self::extras) to `out`.
    fn extra(&self, _index: usize, name: &str, _out: &mut Vec<u8>) -> Result<()> {
        Err(format!("the source has no {name:?}").into())
    }

    /// One extra of some images in a row. Override it if that is cheaper than asking for each.
    fn extra_of_each(&self, indices: Range<usize>, name: &str) -> Vec<Result<Vec<u8>>> {
        indices.map(|index| extra_of(self, index, name)).collect()
    }

    /// As [`extra`](Self::extra), for one that is an encoded image. `out` arrives empty.
    fn extra_image(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<()> {
        self.extra(index, name, out)
    }
}

pub(crate) fn extra_of(source: &(impl Source + ?Sized), index: usize, name: &str) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    source.extra(index, name, &mut content).map(|()| content)
}

/// See [`Source::extra_form`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtraForm {
    /// What a file with its name as the extension holds, such as text in `txt`.
    AsNamed,
    /// UTF-8.
    Text,
    /// JSON, as the cells of a table are.
    Json,
}

/// See [`Source::blocks`].
#[derive(Clone, Debug)]
pub struct Blocks {
    /// The first index of each, ascending from 0.
    pub starts: Vec<usize>,
    /// When the blocks are read one after another, so many images in a row can come in any order at no cost.
    pub mixed_len: usize,
    /// Whether they come from a server.
    pub are_remote: bool,
    /// Whether the source keeps all of them in memory.
    pub are_all_kept: bool,
}

/// Where the `.seek` files of a source would be.
#[derive(Clone, Debug, Default)]
pub struct SeekPaths {
    /// What they are read through.
    pub storage: Storage,
    /// One for each of the source's files.
    pub paths: Vec<PathBuf>,
}

/// A path that still leads to its file after the working folder has changed.
pub(crate) fn anchored(path: PathBuf) -> PathBuf {
    if storage::is_remote(&path) { path } else { std::path::absolute(&path).unwrap_or(path) }
}
