//! The files of one data set, from the paths that the user gave.

mod held_out;
mod shards;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::expand::names_in_braces;
use crate::secrets::shown;
use crate::store::Storage;

/// Collects the files that paths stand for. What a folder or a glob finds is checked, and what is named is meant.
pub struct FileSet<'a> {
    storage: &'a Storage,
    extensions: &'a [&'a str],
    files: Vec<PathBuf>,
    /// Each path without braces, and which of the files it stands for.
    origins: Vec<(PathBuf, Range<usize>)>,
}

/// Those of some files that a search has found which are not held out of others among them.
pub fn without_held_out(found: &[PathBuf]) -> Vec<PathBuf> {
    held_out::split(found).1.into_iter().map(Path::to_owned).collect()
}

/// A file, and the folder or glob that found it unless it was named.
#[derive(Clone, Copy)]
struct Member<'a> {
    file: &'a Path,
    search: Option<&'a Path>,
}

impl<'a> FileSet<'a> {
    /// An empty set. The `extensions` are those of [`Storage::expand`].
    pub fn new(storage: &'a Storage, extensions: &'a [&'a str]) -> Self {
        Self { storage, extensions, files: Vec::new(), origins: Vec::new() }
    }

    /// Adds the files that a path [stands for](Storage::expand), and gives those.
    pub fn add(&mut self, path: &Path) -> io::Result<&[PathBuf]> {
        let len_before = self.files.len();
        for name in names_in_braces(path)? {
            let start = self.files.len();
            self.files.extend(self.storage.expand_one(&name, self.extensions)?);
            self.origins.push((name, start..self.files.len()));
        }
        Ok(&self.files[len_before..])
    }

    /// All that was added, for tools that work on each file by itself.
    pub fn every_file(&self) -> &[PathBuf] {
        &self.files
    }

    /// The files to load, which leaves out a held-out part that was found together with its training part.
    ///
    /// The error is a message: a folder or a glob lacks a shard, or has found two sets of one name.
    pub fn to_load(&self) -> Result<Vec<PathBuf>, String> {
        let mut members = Vec::new();
        let mut left_out = None;
        for (path, places) in &self.origins {
            let found = &self.files[places.clone()];
            let search = (found != std::slice::from_ref(path)).then_some(path.as_path());
            let (held_out, kept) = held_out::split(found);
            left_out = left_out.or(held_out.first().copied());
            members.extend(kept.into_iter().map(|file| Member { file, search }));
        }
        shards::check(self.storage, &members)?;
        if let Some(file) = left_out {
            log::warn!("a held-out part, such as {}, is read only if it is named", shown(file).display());
        }
        Ok(members.iter().map(|member| member.file.to_owned()).collect())
    }
}
