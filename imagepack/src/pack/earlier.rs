//! What an earlier run under the same name wrote, and this one does not write again.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use image_decode::SeekFile;
use image_source::{Files, Result, class_names};
use recordio::{Index, Label, ListEntry, Reader, index_path};
use storage::{Overwrite, is_same_file};

use super::division::{PlannedRec, validation_path};
use super::options::Options;
use crate::error::require;

#[derive(Default)]
pub(super) struct Earlier {
    /// Plainly its outputs. They go when the new files come.
    pub obsolete: Vec<PathBuf>,
    /// They may be the user's own, or may not be replaced, so they stay.
    doubtful: Vec<PathBuf>,
}

impl Earlier {
    pub fn find(rec: &Path, planned: &[PlannedRec], files: &Files, options: &Options) -> Result<Self> {
        let mut found = Self::default();
        let is_planned = |path: &Path| planned.iter().any(|planned| planned.rec.file_name() == path.file_name());
        let training = training_files(rec);
        training.iter().filter(|old| !is_planned(old)).for_each(|old| found.add_with_companions(old));

        let validation = validation_path(rec);
        let classes = rec.with_extension("classes");
        if options.records_only {
            // Each list has a name of its own there, so a similar name tells nothing.
            found.doubtful.append(&mut found.obsolete);
        } else if !training.is_empty() {
            // With classes of its own, it was packed by itself.
            if validation.is_file() && !is_planned(&validation) && !validation.with_extension("classes").exists() {
                match was_held_out(&validation, &training, files) {
                    true => found.add_with_companions(&validation),
                    false => found.doubtful.push(validation),
                }
            }
            found.add_classes(classes, &training, files)?;
        }
        if !options.writes_seek() {
            let replaced = planned.iter().filter(|planned| planned.rec.is_file());
            found
                .obsolete
                .extend(replaced.map(|planned| SeekFile::path_for(&planned.rec)).filter(|seek| seek.is_file()));
        }
        found.spare_inputs(files);
        if options.overwrite == Overwrite::No {
            found.doubtful.append(&mut found.obsolete);
        }
        Ok(found)
    }

    /// The names of the old records' classes would be taken for those of the new ones.
    fn add_classes(&mut self, path: PathBuf, training: &[PathBuf], files: &Files) -> Result<()> {
        if !files.classes().is_empty() || !path.is_file() {
            return Ok(());
        }
        let names = class_names::read(&Default::default(), &path).unwrap_or_default();
        let lies_in_its_folder = |entry: &ListEntry| {
            let name = entry.labels.first().and_then(|&label| names.get(label as usize));
            name.is_some_and(|name| Path::new(&entry.path).iter().any(|folder| folder == name.as_str()))
        };
        let came_from_folders = written_list(&training[0]).is_some_and(|list| list.iter().all(lies_in_its_folder));
        require(came_from_folders || files.list_path().is_none(), || {
            format!(
                "{} names the classes of the records that would be replaced; delete it, or move it beside the list \
                 and give it the list's name if it fits that too",
                path.display()
            )
        })?;
        self.obsolete.push(path);
        Ok(())
    }

    fn add_with_companions(&mut self, rec: &Path) {
        let list = written_list(rec).map(|_| rec.with_extension("lst"));
        let all = [rec.to_owned(), index_path(rec), SeekFile::path_for(rec)].into_iter().chain(list);
        self.obsolete.extend(all.filter(|path| path.is_file()));
    }

    fn spare_inputs(&mut self, files: &Files) {
        let extensions: HashSet<_> = self.obsolete.iter().filter_map(|path| path.extension()).collect();
        let listed = files.entries().iter().map(|entry| Path::new(&entry.path));
        let alike = listed.filter(|path| path.extension().is_some_and(|extension| extensions.contains(extension)));
        let inputs: Vec<_> =
            alike.map(|path| files.root().join(path)).chain(files.list_path().map(Path::to_owned)).collect();
        self.obsolete.retain(|path| !inputs.iter().any(|input| is_same_file(path, input)));
    }

    /// Says what has been removed, and what has not.
    pub fn tell(&self) {
        let names = |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>();
        if !self.obsolete.is_empty() {
            log::warn!("removed what an earlier run wrote under this name: {}", names(&self.obsolete).join(", "));
        }
        if !self.doubtful.is_empty() {
            log::warn!(
                "these were not written now, and do not go with the new files if an earlier run left them: {}",
                names(&self.doubtful).join(", ")
            );
        }
    }
}

/// `NAME.rec`, and the shards of any count, as far as they exist.
fn training_files(rec: &Path) -> Vec<PathBuf> {
    let stem = rec.file_stem().unwrap_or_default().as_encoded_bytes();
    let is_count = |digits: &str| digits.len() >= 5 && digits.bytes().all(|digit| digit.is_ascii_digit());
    let is_ours = |name: &[u8]| {
        let suffix = str::from_utf8(name.strip_prefix(stem)?.strip_suffix(b".rec")?).ok()?;
        let shard = suffix.strip_prefix('-').and_then(|numbers| numbers.split_once("-of-"));
        Some(suffix.is_empty() || shard.is_some_and(|(number, count)| is_count(number) && is_count(count)))
    };
    let entries = fs::read_dir(Path::new(".").join(rec.with_file_name(""))).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name()).filter(|name| is_ours(name.as_encoded_bytes()) == Some(true));
    let mut found: Vec<_> = names.map(|name| rec.with_file_name(name)).filter(|path| path.is_file()).collect();
    found.sort();
    found
}

/// The list that packing wrote with these records. An older one was its input, and one that differs has been edited.
fn written_list(rec: &Path) -> Option<Vec<ListEntry>> {
    let list = rec.with_extension("lst");
    let modified = |path: &Path| path.metadata().ok()?.modified().ok();
    if modified(&list)? < modified(rec)? {
        return None;
    }
    let entries = recordio::read_list(list).ok()?;
    let reader = Reader::open(rec).ok()?;
    let is_stored = |(index, entry): (usize, &ListEntry)| {
        reader.header(index).is_ok_and(|header| header.id == entry.id && has_labels(&header.label, &entry.labels))
    };
    (entries.len() == reader.len() && entries.iter().enumerate().all(is_stored)).then_some(entries)
}

fn has_labels(stored: &Label, listed: &[f64]) -> bool {
    let is_same = |(&stored, &listed): (&f32, &f64)| stored == listed as f32 || (stored.is_nan() && listed.is_nan());
    stored.values().len() == listed.len() && stored.values().iter().zip(listed).all(is_same)
}

/// Whether it is the other part of the earlier training files, and holds images that are now packed for training.
fn was_held_out(validation: &Path, training: &[PathBuf], files: &Files) -> bool {
    let Some(held) = written_list(validation) else { return false };
    let shares_no_id = |rec: &PathBuf| {
        Index::read(index_path(rec)).is_ok_and(|index| held.iter().all(|entry| index.find(entry.id).is_none()))
    };
    let paths: HashSet<_> = held.iter().map(|entry| &entry.path).collect();
    training.iter().all(shares_no_id) && files.entries().iter().any(|entry| paths.contains(&entry.path))
}
