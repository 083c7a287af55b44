//! Where encoded images come from.

pub(crate) mod classes;
mod files;
mod folder;
mod headers;
mod open;
mod records;
mod remote;
mod sequence;
mod shards;

use dataloader::Coming;
use recordio::Header;

use crate::{BoxError, SeekFile};
pub use files::Files;
pub(crate) use files::{are_exact, warn_of_inexact};
pub(crate) use folder::as_listed;
pub(crate) use headers::{label_counts, unless_bad};
pub(crate) use open::open;
pub use records::Records;
pub(crate) use records::Stretch;
pub(crate) use remote::{in_loader, indices};
pub use sequence::{Sequence, SequenceItem};
pub use shards::{ShardOptions, Shards};

/// The extra that is the path of an image's file.
pub(crate) const PATH: &str = "path";

/// The extra that names an image within its source.
pub(crate) const KEY: &str = "key";

/// Encoded images with their labels, by index.
#[allow(clippy::len_without_is_empty)]
pub trait Source: Send + Sync + 'static {
    /// The number of images.
    fn len(&self) -> usize;

    /// Sets `header` to the id and labels of an image, and returns its bytes, from `buffer` or from the source's own
    /// memory. Both arguments arrive as an earlier call left them. An error should name its place.
    fn read<'a>(&'a self, index: usize, header: &mut Header, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], BoxError>;

    /// The id and labels alone. Override it if that is cheaper than reading the image.
    fn header(&self, index: usize) -> Result<Header, BoxError> {
        let mut header = Header::default();
        self.read(index, &mut header, &mut Vec::new())?;
        Ok(header)
    }

    /// As [`header`](Self::header), with the labels that the source usually leaves out, as [`Records`] do of faces.
    /// It is asked when [more labels](crate::Labels::Exactly) are wanted than `read` gave.
    #[doc(hidden)]
    fn stored_header(&self, index: usize) -> Result<Header, BoxError> {
        self.header(index)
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
