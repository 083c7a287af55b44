//! Gives finished files their names, so that a set is never half old and half new, wherever the process is killed.
//!
//! The old files move aside, the `.rec` files first, and then the new ones move in, the `.rec` files last. So a `.rec`
//! that is there has its own `.idx`. Meanwhile a marker keeps the folder from opening with some of them missing.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{durable, parts};
use crate::error::{Error, Result};

const MARKER_TEXT: &str = "recfeed was stopped while it gave the files beside this one their names, so some are \
                           missing. Write them again, and delete this file if it is still here.\n";

/// Whether a file that is already there may be replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overwrite {
    /// An existing file is an error.
    #[default]
    No,
    /// An existing file is replaced once the new one is whole.
    Yes,
}

/// A hidden file, and the absolute path that it is to have.
#[derive(Debug)]
pub(crate) struct Destination {
    pub part: TempPath,
    pub path: PathBuf,
    pub overwrite: Overwrite,
}

struct Move {
    from: PathBuf,
    to: PathBuf,
    overwrite: Overwrite,
    /// The one of the two names that the user knows.
    known_as: PathBuf,
}

pub(crate) fn publish(mut files: Vec<Destination>, obsolete: &[PathBuf]) -> Result<()> {
    files.sort_by_key(|file| is_rec(&file.path));
    // The work is done, and no failure from here on may delete it.
    files.iter_mut().for_each(|file| file.part.disable_cleanup(true));
    let Some(last) = files.last() else { return Ok(()) };
    let failure = |path: &Path, cause: io::Error| {
        let others = if files.len() > 1 { ", and the other files likewise beside it" } else { "" };
        let kept = format!("{cause}; the finished {} is kept as {}{others}", last.path.display(), last.part.display());
        Error::io(path)(io::Error::new(cause.kind(), kept))
    };

    // One rename replaces one file at once.
    let is_set = files.len() + obsolete.len() > 1;
    let mut moves = if is_set { moves_aside(&files, obsolete, &last.part) } else { Vec::new() };
    let old_count = moves.len();
    moves.extend(files.iter().map(|Destination { part, path, overwrite }| Move {
        from: part.to_path_buf(),
        to: path.clone(),
        overwrite: *overwrite,
        known_as: path.clone(),
    }));
    let first_rec = files.iter().find(|file| is_set && is_rec(&file.path));
    let marker = first_rec.map(|file| file.path.with_extension("unfinished.rec"));
    // An earlier run's marker stays until its files have been replaced.
    let was_marked = marker.as_ref().is_some_and(|marker| marker.exists());
    if let Some(marker) = marker.as_ref().filter(|_| !was_marked) {
        // The order of the moves protects each file without it, so a full disk or a long name need not stop them.
        let _ = fs::write(marker, MARKER_TEXT);
    }

    for (done, step) in moves.iter().enumerate() {
        if let Err(cause) = step.make() {
            let is_undone = moves[..done].iter().rev().all(|step| fs::rename(&step.to, &step.from).is_ok());
            marker.iter().filter(|_| is_undone && !was_marked).for_each(|marker| remove_marker(marker));
            return Err(failure(&step.known_as, cause));
        }
    }
    marker.iter().for_each(|marker| remove_marker(marker));
    let mut folders: Vec<_> = files.iter().filter_map(|file| file.path.parent()).collect();
    folders.dedup();
    folders.into_iter().for_each(durable::sync_folder);
    moves[..old_count].iter().for_each(|old| remove(&old.to));
    Ok(())
}

fn moves_aside(files: &[Destination], obsolete: &[PathBuf], part: &Path) -> Vec<Move> {
    let replaced = files.iter().filter(|file| file.overwrite == Overwrite::Yes).map(|file| &file.path);
    let mut old: Vec<_> = obsolete.iter().chain(replaced).collect();
    old.retain(|path| path.symlink_metadata().is_ok_and(|found| !found.is_dir()));
    old.sort_by_key(|path| is_rec(path));
    let aside = |(number, path): (usize, &PathBuf)| Move {
        from: path.clone(),
        to: parts::aside(path, part, number),
        overwrite: Overwrite::Yes,
        known_as: path.clone(),
    };
    old.into_iter().rev().enumerate().map(aside).collect()
}

impl Move {
    fn make(&self) -> io::Result<()> {
        if self.overwrite == Overwrite::No {
            // A link takes a free name in one step. Bucket mounts and FAT have none, so there we look and then rename.
            if fs::hard_link(&self.from, &self.to).is_ok() {
                remove(&self.from);
                return Ok(());
            }
            if self.to.symlink_metadata().is_ok() {
                return Err(io::Error::new(io::ErrorKind::AlreadyExists, "it already exists"));
            }
        }
        fs::rename(&self.from, &self.to)
    }
}

fn is_rec(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rec"))
}

/// A file of the user's that happens to have the name stays.
fn remove_marker(marker: &Path) {
    let is_short = marker.metadata().is_ok_and(|found| found.len() <= MARKER_TEXT.len() as u64);
    if is_short && fs::read(marker).is_ok_and(|text| MARKER_TEXT.as_bytes().starts_with(&text)) {
        remove(marker);
    }
}

fn remove(path: &Path) {
    if let Err(cause) = fs::remove_file(path) {
        log::warn!("{} is no longer needed, but cannot be deleted: {cause}", path.display());
    }
}
