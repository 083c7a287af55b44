//! The files that a folder, a glob or braces stand for.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::address::{Url, check_scheme, sibling};
use crate::braces;
use crate::store::Storage;

const WILDCARDS: [char; 3] = ['*', '?', '['];

const LITTER: [&str; 10] = [
    "__MACOSX",
    "Icon\r",
    "Thumbs.db",
    "desktop.ini",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
    "@eaDir",
    "#recycle",
    "__pycache__",
];

/// Whether a file or folder of this name is hidden, or is what systems and archivers leave among the user's own.
pub fn is_litter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || LITTER.iter().any(|litter| name.eq_ignore_ascii_case(litter))
}

/// Whether a path or a URL has this extension, in any letter case.
pub fn has_extension(path: &Path, wanted: &str) -> bool {
    let name = Url::of(path).map_or(path, |url| Path::new(url.place));
    name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn nothing(why: String) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, why)
}

/// Those that have the first of the extensions which any has.
fn of_one_kind(files: &[PathBuf], extensions: &[&str]) -> Option<Vec<PathBuf>> {
    let extension = extensions.iter().find(|wanted| files.iter().any(|file| has_extension(file, wanted)))?;
    Some(files.iter().filter(|file| has_extension(file, extension)).cloned().collect())
}

impl Storage {
    /// The path itself, or the files that it stands for. Finding none is an error.
    ///
    /// Braces expand as in a shell, in their order. A folder gives its files with the first of the `extensions` that any
    /// has, and so does a glob if it can, each sorted by name. In a bucket, a path with no extension is a folder.
    pub fn expand(&self, path: &Path, extensions: &[&str]) -> io::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for name in names_in_braces(path)? {
            files.extend(self.expand_one(&name, extensions)?);
        }
        Ok(files)
    }

    /// All in the folder of a file, if that can be listed, which a web server's cannot.
    pub(crate) fn files_beside(&self, file: &Path) -> Option<Vec<PathBuf>> {
        match Url::of(file) {
            Some(url) if url.is_bucket() => self.folder_in_bucket(Url::of(&sibling(file, ""))?).ok(),
            Some(_) => None,
            None => local_folder(&Path::new(".").join(file.parent()?)).ok(),
        }
    }

    pub(crate) fn expand_one(&self, path: &Path, extensions: &[&str]) -> io::Result<Vec<PathBuf>> {
        check_scheme(path)?;
        let pattern = path.to_str().filter(|text| text.contains(WILDCARDS));
        let (mut files, is_folder) = match (Url::of(path), pattern) {
            (Some(url), Some(_)) if url.is_bucket() => (self.glob_in_bucket(url)?, false),
            (Some(url), None) if url.is_bucket() && is_folder_key(url.split().1) => (self.folder_in_bucket(url)?, true),
            (None, _) if path.is_dir() => (local_folder(path)?, true),
            (None, Some(pattern)) if !path.exists() => (local_glob(pattern)?, false),
            _ => return Ok(vec![path.to_owned()]),
        };
        // A name that the path spells out is meant.
        files.retain(|file| file.iter().all(|name| !is_litter(name) || path.iter().any(|spelled| spelled == name)));
        files.sort();
        // `train*` also matches the files that lie beside each one that is wanted.
        match of_one_kind(&files, extensions) {
            Some(wanted) => Ok(wanted),
            None if is_folder => Err(nothing(format!("the folder holds no .{} file", extensions.join(" or .")))),
            None if files.is_empty() => Err(nothing("no file matches the pattern".to_owned())),
            None => Ok(files),
        }
    }

    fn folder_in_bucket(&self, url: Url<'_>) -> io::Result<Vec<PathBuf>> {
        let folder = url.split().1.trim_end_matches('/');
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        Ok(self.remote.list(url, &prefix, false)?.iter().map(|key| url.with_key(key)).collect())
    }

    fn glob_in_bucket(&self, url: Url<'_>) -> io::Result<Vec<PathBuf>> {
        let key = url.split().1;
        let pattern = glob::Pattern::new(key).map_err(|error| nothing(error.to_string()))?;
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let (prefix, rest) = key.split_at(key.find(WILDCARDS).unwrap_or(key.len()));
        let keys = self.remote.list(url, prefix, rest.contains('/'))?;
        let matches = keys.iter().filter(|found| *found == key || pattern.matches_with(found, options));
        Ok(matches.map(|key| url.with_key(key)).collect())
    }
}

pub(crate) fn names_in_braces(path: &Path) -> io::Result<Vec<PathBuf>> {
    match path.to_str().filter(|text| text.contains('{') && !path.exists()) {
        Some(pattern) => Ok(braces::expand(pattern)?.into_iter().map(PathBuf::from).collect()),
        None => Ok(vec![path.to_owned()]),
    }
}

/// Whether a folder or a glob that has found a file would find this neighbour of it too.
pub(crate) fn would_find(search: &Path, neighbour: &Path) -> bool {
    let last_name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let pattern = last_name(search);
    let is_glob = pattern.contains(WILDCARDS) && !search.is_dir();
    !is_glob || glob::Pattern::new(&pattern).is_ok_and(|pattern| pattern.matches(&last_name(neighbour)))
}

fn is_folder_key(key: &str) -> bool {
    key.ends_with('/') || Path::new(key).extension().is_none()
}

fn local_folder(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

fn local_glob(pattern: &str) -> io::Result<Vec<PathBuf>> {
    let located = |error: glob::GlobError| io::Error::new(error.error().kind(), error.to_string());
    glob::glob(pattern).map_err(|error| nothing(error.to_string()))?.map(|file| file.map_err(located)).collect()
}
