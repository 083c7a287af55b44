//! The `.seek` files of a source.

use std::convert::Infallible;

use image_decode::SeekFile;
use image_source::{SeekPaths, Source};

#[derive(Default)]
pub(crate) struct SeekFiles(Vec<Option<SeekFile>>);

impl SeekFiles {
    pub fn of(source: &dyn Source) -> Self {
        let SeekPaths { storage, paths } = source.seek_paths();
        let Ok(files) = storage::for_each_path(&paths, |path| Ok::<_, Infallible>(SeekFile::open(&storage, path)));
        Self(files)
    }

    /// The one that should hold the checkpoints of an image.
    pub fn of_image(&self, source: &dyn Source, index: usize) -> Option<&SeekFile> {
        self.0.get(source.file_of(index)?)?.as_ref()
    }
}
