//! The `.classes` file, as packing writes it or people save it: one name to a line.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use storage::Storage;

use crate::error::{Error, Result};

/// Starts a line that holds its name with `%` escapes. No folder's name has a slash, so no plain line starts so.
const ESCAPED: &str = "/%/";

/// What a plain line would lose, after the sign that escapes it.
const ESCAPES: [(&str, &str); 4] = [("%", "%25"), ("\n", "%0A"), ("\r", "%0D"), ("\u{feff}", "%EF%BB%BF")];

/// A first line of just one of these is more likely a column's title than a class.
const TITLES: [&str; 9] =
    ["class", "classes", "class_name", "class name", "classname", "name", "names", "label", "labels"];

/// Writes the content of a `.classes` file.
pub fn write(names: &[String], mut sink: impl Write) -> io::Result<()> {
    let text_with = |is_escaped: fn(&str) -> bool| -> String {
        names.iter().map(|name| if is_escaped(name) { escaped(name) + "\n" } else { format!("{name}\n") }).collect()
    };
    let text = text_with(|name| name.contains(['\n', '\r']) || name.starts_with('\u{feff}'));
    // Reading would tidy some names up, such as a first one that looks like a title.
    let is_read_back = parse(text.as_bytes()).is_ok_and(|read| read == names);
    sink.write_all(if is_read_back { text } else { text_with(|_| true) }.as_bytes())
}

fn escaped(name: &str) -> String {
    let text = ESCAPES.iter().fold(name.to_owned(), |text, (plain, escape)| text.replace(plain, escape));
    format!("{ESCAPED}{text}")
}

fn name_in(line: &str) -> String {
    let Some(escaped) = line.strip_prefix(ESCAPED) else { return line.to_owned() };
    ESCAPES.iter().rev().fold(escaped.to_owned(), |text, (plain, escape)| text.replace(escape, plain))
}

/// The names, if the file is as packing writes it. Then a space at the end of a name is the folder's own.
fn as_packed(bytes: &[u8]) -> Option<Vec<String>> {
    let text = str::from_utf8(bytes).ok()?.strip_suffix('\n')?;
    if text.contains(['\r', '\0']) || text.starts_with('\u{feff}') {
        return None;
    }
    let lines: Vec<_> = text.split('\n').collect();
    let names: Vec<_> = lines.iter().map(|line| name_in(line)).collect();
    let is_decorated = |line: &&str| line.trim() != *line || unquoted(line) != *line;
    let is_by_hand = lines.contains(&"") || lines.iter().all(is_decorated) || lines[0].starts_with("# ");
    let are_folders = names.is_sorted_by(|before, after| before < after) && !is_by_hand;
    (are_folders || lines.iter().all(|line| line.starts_with(ESCAPED))).then_some(names)
}

fn unquoted(line: &str) -> &str {
    line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(line)
}

/// An error has the number of its line, and the reason.
fn parse(bytes: &[u8]) -> Result<Vec<String>, (usize, String)> {
    if let Some(names) = as_packed(bytes) {
        return Ok(names);
    }
    let text = recordio::read_text(bytes, Path::new("")).map_err(|error| match error {
        recordio::Error::Line { line, reason, .. } => (line, reason),
        other => (1, other.to_string()),
    })?;
    let mut names = Vec::new();
    for (line, number) in text.trim_end().lines().zip(1..) {
        let name = unquoted(line.trim());
        let doubt =
            |what: &str| (number, format!("{what}; delete the line, or put {ESCAPED} before it if it is a class"));
        if line.starts_with(ESCAPED) {
            names.push(name_in(line));
        } else if line.is_empty() || (names.is_empty() && line.starts_with("# ")) {
            continue;
        } else if name.is_empty() {
            return Err(doubt("the line is blank, but not empty"));
        } else if names.is_empty() && TITLES.iter().any(|title| title.eq_ignore_ascii_case(name)) {
            return Err(doubt(&format!("{name:?} may be a title")));
        } else {
            names.push(name.to_owned());
        }
    }
    Ok(names)
}

/// The file of the set that a shard or a validation part belongs to.
pub(crate) fn path_for_set(data: &Path) -> Option<PathBuf> {
    let shown = storage::shown(data);
    let stem = shown.file_stem().unwrap_or_default().to_string_lossy();
    let set_of_shard = || Some(stem.rsplit_once("-of-")?.0.rsplit_once('-')?.0);
    stem.strip_suffix("_val").or_else(set_of_shard).map(|set| storage::sibling(data, &format!("{set}.classes")))
}

/// Whether these files of one set hold all that it trains on.
pub(crate) fn are_whole_set(files: &[&Path]) -> bool {
    let stem = |file: &&Path| storage::shown(file).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let for_training: Vec<_> = files.iter().map(stem).filter(|stem| !stem.ends_with("_val")).collect();
    let shard_count = |stem: &String| stem.rsplit_once("-of-").and_then(|(_, count)| count.parse().ok());
    for_training.len() >= for_training.first().and_then(shard_count).unwrap_or(1)
}

/// The file that goes with a `.rec` or a `.lst`: its own, or else that of its set.
pub(crate) fn path_for(storage: &Storage, data: &Path) -> PathBuf {
    let own = storage::beside(data, "classes");
    path_for_set(data).filter(|_| matches!(storage.open_if_there(&own), Ok(None))).unwrap_or(own)
}

/// Reads a `.classes` file. It may be missing, and then there are no names.
pub fn read(storage: &Storage, path: &Path) -> Result<Vec<String>> {
    let Some(file) = storage.open_if_there(path).map_err(Error::io(path))? else { return Ok(Vec::new()) };
    let mut bytes = Vec::new();
    file.reader(0).read_to_end(&mut bytes).map_err(Error::io(path))?;
    parse(&bytes)
        .map_err(|(line, reason)| Error::Invalid(format!("{}, line {line}: {reason}", storage::shown(path).display())))
}
