//! Whether files make whole sets of shards.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::Member;
use crate::address::sibling;
use crate::expand::would_find;
use crate::secrets::shown;
use crate::store::Storage;

/// A file named `NAME-00002-of-00008.rec`.
struct Shard {
    /// The path that the set would have as one file, `NAME.rec`.
    set: PathBuf,
    number: u64,
    count: u64,
    /// What stands before and after the number, and its width.
    spelling: (String, String, usize),
}

impl Shard {
    fn of(file: &Path) -> Option<Self> {
        let file = shown(file);
        let (start, end) = file.file_name()?.to_str()?.rsplit_once("-of-")?;
        let (name, number) = start.rsplit_once(['-', '_', '.'])?;
        let (count, extension) = end.split_once('.')?;
        Some(Self {
            set: sibling(&file, &format!("{name}.{extension}")),
            number: number.parse().ok()?,
            count: count.parse().ok()?,
            spelling: (start[..=name.len()].to_owned(), format!("-of-{end}"), number.len()),
        })
    }

    fn name_with(&self, number: u64) -> String {
        let (before, after, width) = &self.spelling;
        format!("{before}{number:0width$}{after}")
    }
}

/// A fault in what a folder or a glob has found is an error. Files that are named are meant, but a shell may have
/// named them, so they get a warning.
pub(super) fn check(storage: &Storage, members: &[Member<'_>]) -> Result<(), String> {
    let mut sets = BTreeMap::<PathBuf, Vec<(Shard, Member<'_>)>>::new();
    let mut found_whole = HashSet::new();
    let mut numbers_in_all_folders = BTreeMap::<String, Vec<u64>>::new();
    for &member in members {
        match Shard::of(member.file) {
            Some(shard) => {
                numbers_in_all_folders.entry(shard.name_with(0)).or_default().push(shard.number);
                sets.entry(shard.set.clone()).or_default().push((shard, member));
            }
            None => found_whole.extend(member.search.map(|_| shown(member.file))),
        }
    }
    for (set, shards) in &sets {
        let (first, member) = &shards[0];
        let was_searched = shards.iter().any(|(_, member)| member.search.is_some());
        let other_set = match shards.iter().find(|(shard, _)| shard.count != first.count) {
            Some((_, other)) => Some(shown(other.file)),
            None => found_whole.get(set).cloned(),
        };
        let fault = if let Some(other) = other_set {
            format!(
                "{} and {} are of two sets of shards with one name, so samples would come twice; delete the older set, \
                 or name the files that are meant",
                shown(member.file).display(),
                other.display()
            )
        } else if members.len() == 1 && !was_searched
            || is_whole(&numbers_in_all_folders[&first.name_with(0)], first.count)
        {
            continue;
        } else if let Some(missing) = missing_shard(storage, shards) {
            format!(
                "{} is missing, so the set lacks some of its {} shards; put it there, or name the shards that are meant \
                 in a list or with braces",
                shown(&missing).display(),
                first.count
            )
        } else {
            continue;
        };
        if was_searched {
            return Err(fault);
        }
        log::warn!("{fault}");
    }
    Ok(())
}

/// Shards of one name may be spread over several folders. If a number repeats, each folder has a set of its own.
fn is_whole(numbers: &[u64], count: u64) -> bool {
    let distinct: BTreeSet<u64> = numbers.iter().copied().collect();
    distinct.len() == numbers.len() && absent_numbers(&distinct, count).next().is_none()
}

/// Most tools count from 0. Some count from 1, and some give the last number in place of the count.
fn absent_numbers(present: &BTreeSet<u64>, count: u64) -> impl Iterator<Item = u64> {
    let first = u64::from(present.contains(&count) && !present.contains(&0));
    (first..count).filter(|number| !present.contains(number))
}

/// One that is not in the folder, and would have been taken if it were.
fn missing_shard(storage: &Storage, shards: &[(Shard, Member<'_>)]) -> Option<PathBuf> {
    /// A name may claim any count.
    const MAX_TRIED: usize = 1_000_000;

    let (first, member) = &shards[0];
    let taken = shards.iter().map(|(shard, _)| shard.number).collect();
    absent_numbers(&taken, first.count).next()?;
    let in_folder = storage.files_beside(member.file)?;
    let of_set = in_folder.iter().filter_map(|file| Shard::of(file));
    let of_set = of_set.filter(|shard| shard.set.file_name() == first.set.file_name() && shard.count == first.count);
    let present = of_set.map(|shard| shard.number).collect();

    let searches: BTreeSet<&Path> = shards.iter().filter_map(|(_, member)| member.search).collect();
    let absent = absent_numbers(&present, first.count).take(MAX_TRIED);
    let mut absent = absent.map(|number| sibling(member.file, &first.name_with(number)));
    absent.find(|file| searches.is_empty() || searches.iter().any(|search| would_find(search, file)))
}
