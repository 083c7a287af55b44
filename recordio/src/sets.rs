//! Whether files make a whole set of shards.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use storage::{Storage, has_extension};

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
pub(crate) fn warn_of_broken_sets<'a>(storage: &Storage, files: impl Iterator<Item = &'a Path>) {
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
            let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
            let Ok(entries) = storage.expand(listed, &["rec"]) else { continue };
            // A web server cannot be listed.
            if entries == [listed] {
                continue;
            }
            let is_of_set = |file: &&PathBuf| {
                has_extension(file, "rec")
                    && Shard::of(file).is_some_and(|shard| (shard.name, shard.count) == (name, count))
            };
            let present = entries.iter().filter(is_of_set).count();
            if (present as u64) < count {
                log::warn!("{}: only {present} of its {count} shards are there, so records are missing", set.display());
            }
        }
    }
}
