//! The files that a path stands for, and whether they make a whole set.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::{Error, Result};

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
/// It is no part of the API.
#[doc(hidden)]
pub fn is_litter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || LITTER.iter().any(|litter| name.eq_ignore_ascii_case(litter))
}

pub(crate) fn is_rec(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rec"))
}

/// The path itself, the `.rec` files of a folder, or the matches of a glob, sorted.
pub(crate) fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    let none = |why: &str| Error::io(path)(io::Error::new(io::ErrorKind::NotFound, why));
    let mut files = Vec::new();
    if path.is_dir() {
        for entry in fs::read_dir(path).map_err(Error::io(path))? {
            files.push(entry.map_err(Error::io(path))?.path());
        }
        files.retain(|file| is_rec(file) && !file.file_name().is_some_and(is_litter));
        if files.is_empty() {
            return Err(none("the folder holds no .rec file"));
        }
    } else if let Some(pattern) = path.to_str().filter(|text| !path.exists() && text.contains(['*', '?', '['])) {
        for file in glob::glob(pattern).map_err(|error| none(&error.to_string()))? {
            files.push(file.map_err(|error| Error::Io { path: error.path().to_owned(), cause: error.into() })?);
        }
        // A name that the pattern spells out is meant.
        files.retain(|file| file.iter().all(|name| !is_litter(name) || path.iter().any(|spelled| spelled == name)));
        // `train*` also matches the files that lie beside each `.rec`.
        if files.iter().any(|file| is_rec(file)) {
            files.retain(|file| is_rec(file));
        }
        if files.is_empty() {
            return Err(none("no file matches the pattern"));
        }
    } else {
        files.push(path.to_owned());
    }
    files.sort();
    Ok(files)
}

/// A file named `NAME-00002-of-00008.rec`.
struct Shard<'a> {
    name: &'a str,
    number: u64,
    count: u64,
}

impl<'a> Shard<'a> {
    fn of(file: &'a Path) -> Option<Self> {
        let (start, count) = file.file_stem()?.to_str()?.rsplit_once("-of-")?;
        let (name, number) = start.rsplit_once(['-', '_', '.'])?;
        Some(Self { name, number: number.parse().ok()?, count: count.parse().ok()? })
    }
}

/// Taking some shards of a set may be meant. Shards that are not there at all, or two sets of one name, hardly are.
pub(crate) fn warn_of_broken_sets<'a>(files: impl Iterator<Item = &'a Path>) {
    let mut sets = BTreeMap::<_, BTreeMap<_, BTreeSet<_>>>::new();
    for file in files {
        if let Some(Shard { name, number, count }) = Shard::of(file) {
            sets.entry((file.parent().unwrap_or(file), name)).or_default().entry(count).or_default().insert(number);
        }
    }
    for ((folder, name), counts) in sets {
        let set = folder.join(name);
        if counts.len() > 1 {
            let counts: Vec<_> = counts.keys().collect();
            log::warn!("{}: these shards are of sets of {counts:?} files, so records may come twice", set.display());
        }
        for (count, _) in counts.into_iter().filter(|(count, taken)| (taken.len() as u64) < *count) {
            let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
            let is_of_set = |file: &PathBuf| {
                is_rec(file) && Shard::of(file).is_some_and(|shard| (shard.name, shard.count) == (name, count))
            };
            let present = entries.map(|entry| entry.path()).filter(is_of_set).count();
            if (present as u64) < count {
                log::warn!("{}: only {present} of its {count} shards are there, so records are missing", set.display());
            }
        }
    }
}
