//! Whether paths stand for tar shards.

use std::path::{Path, PathBuf};

use storage::{Error, FileSet, Result, has_extension};

use crate::options::Options;

impl Options {
    /// The `.tar` files that some paths stand for, or `None` if they stand for records, or for a folder with
    /// neither.
    ///
    /// A path may be a folder or a glob, have braces, or join several with `::`, as in WebDataset.
    /// It is an error if a folder or a glob lacks a shard, or finds two sets of one name. Held-out shards, such as
    /// `val-000.tar`, are left out if it finds their training part too.
    pub fn find(&self, paths: &[PathBuf]) -> Result<Option<Vec<PathBuf>>> {
        self.collect(paths)?.map(|set| set.to_load().map_err(Error::Invalid)).transpose()
    }

    /// As [`find`](Self::find), with all that is there. It is for tools that work on each shard by itself.
    pub fn find_every(&self, paths: &[PathBuf]) -> Result<Option<Vec<PathBuf>>> {
        Ok(self.collect(paths)?.map(|set| set.every_file().to_vec()))
    }

    /// The shards of a folder, whatever else it holds.
    pub fn find_in_folder(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut set = FileSet::new(&self.storage, &["tar"]);
        set.add(folder).map_err(Error::io(folder))?;
        set.to_load().map_err(Error::Invalid)
    }

    fn collect(&self, paths: &[PathBuf]) -> Result<Option<FileSet<'_>>> {
        let mut set = FileSet::new(&self.storage, &["rec", "tar"]);
        for path in paths.iter().flat_map(|path| split(path)) {
            let is_first = set.every_file().is_empty();
            match set.add(&path) {
                Ok(_) => {}
                Err(_) if path.is_dir() && is_first => return Ok(None),
                Err(cause) => return Err(Error::io(&path)(cause)),
            }
        }
        let files = set.every_file();
        let is_tar = |file: &&PathBuf| has_extension(file, "tar");
        match (files.iter().find(is_tar), files.iter().find(|file| !is_tar(file))) {
            (None, _) => Ok(None),
            (Some(_), None) => Ok(Some(set)),
            (Some(tar), Some(other)) => Err(Error::Invalid(format!(
                "{} is a tar shard and {} is none, but a source is of one kind",
                storage::shown(tar).display(),
                storage::shown(other).display()
            ))),
        }
    }
}

/// An address of IPv6 has two colons too.
fn split(path: &Path) -> Vec<PathBuf> {
    match path.to_str().filter(|text| text.contains(".tar::") && !path.exists()) {
        Some(text) => text.split_inclusive(".tar::").map(|part| part.trim_end_matches("::").into()).collect(),
        None => vec![path.to_owned()],
    }
}
