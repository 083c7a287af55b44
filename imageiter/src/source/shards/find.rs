//! Whether paths stand for tar shards.

use std::path::{Path, PathBuf};

use storage::has_extension;

use super::ShardOptions;
use crate::source::folder::has_images;
use crate::{Error, Result};

impl ShardOptions {
    /// The `.tar` files that some paths stand for, or `None` if they stand for records or a folder of images.
    ///
    /// A path may be a folder or a glob, have braces, or join several with `::`, as in WebDataset.
    pub fn find(&self, paths: &[PathBuf]) -> Result<Option<Vec<PathBuf>>> {
        let mut files = Vec::new();
        for path in paths.iter().flat_map(|path| split(path)) {
            match self.storage.expand(&path, &["rec", "tar"]) {
                // Archives are often left beside what was unpacked from them.
                Ok(found) if path.is_dir() && has_extension(&found[0], "tar") && has_images(&path) => return Ok(None),
                Ok(found) => files.extend(found),
                Err(_) if path.is_dir() && files.is_empty() => return Ok(None),
                Err(cause) => return Err(Error::io(&path)(cause)),
            }
        }
        let is_tar = |file: &&PathBuf| has_extension(file, "tar");
        match (files.iter().find(is_tar), files.iter().find(|file| !is_tar(file))) {
            (None, _) => Ok(None),
            (Some(_), None) => Ok(Some(files)),
            (Some(tar), Some(other)) => Err(Error::Invalid(format!(
                "{} is a tar shard and {} is none, but a source is of one kind",
                storage::shown(tar).display(),
                storage::shown(other).display()
            ))),
        }
    }
}

impl ShardOptions {
    pub(crate) fn find_in_folder(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        self.storage.expand(folder, &["tar"]).map_err(Error::io(folder))
    }
}

/// An address of IPv6 has two colons too.
fn split(path: &Path) -> Vec<PathBuf> {
    match path.to_str().filter(|text| text.contains(".tar::") && !path.exists()) {
        Some(text) => text.split_inclusive(".tar::").map(|part| part.trim_end_matches("::").into()).collect(),
        None => vec![path.to_owned()],
    }
}
