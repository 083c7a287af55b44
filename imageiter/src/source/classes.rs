//! The `.classes` file that packing writes: one name to a line.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use storage::Storage;

/// Starts a line that holds its name with `%` escapes. No folder's name has a slash, so no plain line starts so.
const ESCAPED: &str = "/%/";

/// What a plain line would lose, after the sign that escapes it.
const ESCAPES: [(&str, &str); 4] = [("%", "%25"), ("\n", "%0A"), ("\r", "%0D"), ("\u{feff}", "%EF%BB%BF")];

pub(crate) fn write(names: &[String], mut sink: impl Write) -> io::Result<()> {
    names.iter().try_for_each(|name| {
        if !name.contains(['\n', '\r']) && !name.starts_with('\u{feff}') {
            return writeln!(sink, "{name}");
        }
        let escaped = ESCAPES.iter().fold(name.clone(), |text, (plain, escape)| text.replace(plain, escape));
        writeln!(sink, "{ESCAPED}{escaped}")
    })
}

fn name_in(line: &str) -> String {
    let Some(escaped) = line.strip_prefix(ESCAPED) else { return line.to_owned() };
    ESCAPES.iter().rev().fold(escaped.to_owned(), |text, (plain, escape)| text.replace(escape, plain))
}

/// The file of the set that a shard or a validation part belongs to.
pub(super) fn path_for_set(data: &Path) -> Option<PathBuf> {
    let shown = storage::shown(data);
    let stem = shown.file_stem().unwrap_or_default().to_string_lossy();
    let set_of_shard = || Some(stem.rsplit_once("-of-")?.0.rsplit_once('-')?.0);
    stem.strip_suffix("_val").or_else(set_of_shard).map(|set| storage::sibling(data, &format!("{set}.classes")))
}

/// Whether these files of one set hold all that it trains on.
pub(super) fn are_whole_set(files: &[&Path]) -> bool {
    let stem = |file: &&Path| storage::shown(file).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let for_training: Vec<_> = files.iter().map(stem).filter(|stem| !stem.ends_with("_val")).collect();
    let shard_count = |stem: &String| stem.rsplit_once("-of-").and_then(|(_, count)| count.parse().ok());
    for_training.len() >= for_training.first().and_then(shard_count).unwrap_or(1)
}

/// The file that goes with a `.rec` or a `.lst`: its own, or else that of its set.
pub(super) fn path_for(storage: &Storage, data: &Path) -> PathBuf {
    let own = storage::beside(data, "classes");
    path_for_set(data).filter(|_| matches!(storage.open_if_there(&own), Ok(None))).unwrap_or(own)
}

/// The file is no part of the data, so it may be missing, and one that cannot be read is a warning.
pub(super) fn read(storage: &Storage, path: &Path) -> Vec<String> {
    let text =
        storage.open_if_there(path).and_then(|file| file.map(|file| io::read_to_string(file.reader(0))).transpose());
    let text = text.unwrap_or_else(|error| {
        log::warn!("{}: {error}; the classes have no names", storage::shown(path).display());
        None
    });
    text.unwrap_or_default()
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\r', '\n'])
        .lines()
        .map(name_in)
        .collect()
}
