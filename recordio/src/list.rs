//! `.lst` files: an id, labels and a path on each line.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use crate::text::{self, unquoted};
use crate::{Error, Result};

/// Starts a path whose `\` is part of a name. It leads nowhere else, so MXNet finds the file too.
const VERBATIM: &str = ".//";

/// One line of a `.lst` file.
#[derive(Clone, Debug, PartialEq)]
pub struct ListEntry {
    /// Becomes the record's key and the `id` of its header.
    pub id: u64,
    /// One or more. They are kept as `f64`, so that a label which float32 would round can be noticed.
    pub labels: Vec<f64>,
    /// The image, relative to a root that is given elsewhere, with `/` between folders.
    pub path: String,
}

/// Writes lines as `im2rec.py` does. A label that six decimals would change gets more, and a path that would lose its
/// first or last character is quoted. Outside Windows, a path with `\` in a name gets `.//` in front.
pub fn write_list<'a>(mut sink: impl Write, entries: impl IntoIterator<Item = &'a ListEntry>) -> io::Result<()> {
    for ListEntry { id, labels, path } in entries {
        if labels.is_empty() || path.is_empty() || path.contains(['\t', '\n', '\r', '\u{feff}', '\x1a']) {
            let path = storage::without_secrets(path);
            let reason = format!(
                "a .lst line needs a label, and a path without tabs, line breaks or marks of a file's ends: {path:?}"
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        write!(sink, "{id}\t")?;
        for label in labels {
            let usual = format!("{label:.6}");
            if usual.parse() == Ok(*label) { write!(sink, "{usual}\t") } else { write!(sink, "{label}\t") }?;
        }
        let path = &*written_path(path);
        if unquoted(path.trim()) == path { writeln!(sink, "{path}") } else { writeln!(sink, "\"{path}\"") }?;
    }
    Ok(())
}

fn written_path(path: &str) -> Cow<'_, str> {
    match path.strip_prefix('/') {
        _ if !path.contains('\\') || std::path::is_separator('\\') => path.into(),
        Some(below_root) => format!("/{VERBATIM}{below_root}").into(),
        None => format!("{VERBATIM}{path}").into(),
    }
}

fn read_path(field: &str) -> String {
    match field.split_once(VERBATIM) {
        Some((root @ ("" | "/"), rest)) if rest.contains('\\') => format!("{root}{rest}"),
        _ => field.replace('\\', "/"),
    }
}

/// Reads a whole `.lst` file.
///
/// It accepts UTF-8 and UTF-16, any line ends, blank lines, a header row, spaces for tabs, quoted fields, `3.0` as an id
/// and `\` between folders, unless the path starts with `.//`. A line that could be read in two ways is an error.
pub fn read_list(path: impl AsRef<Path>) -> Result<Vec<ListEntry>> {
    let file = storage::Storage::default().stream(&path);
    let path = &*storage::shown(path.as_ref());
    let text = text::read(file.map_err(Error::io(path))?, path)?;
    let lines = text.lines().zip(1..).map(|(line, number)| (line.trim(), number)).filter(|(line, _)| !line.is_empty());
    let mut entries: Vec<ListEntry> = Vec::new();
    for (row, (line, number)) in lines.enumerate() {
        let parsed = if line.contains('\t') { tabbed(line) } else { spaced(line, entries.first()) };
        match parsed {
            Ok(entry) => entries.push(entry),
            Err(_) if row == 0 && is_header_row(line) => {}
            Err(reason) => return Err(Error::Line { path: path.to_owned(), line: number, reason }),
        }
    }
    Ok(entries)
}

/// Column names hold no number, and no file name either.
fn is_header_row(line: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().collect();
    words.len() >= 3 && !line.contains(['.', '/', '\\']) && words.iter().all(|word| label(unquoted(word)).is_err())
}

fn label(field: &str) -> Result<f64, String> {
    field.parse().map_err(|_| format!("the label {} is not a number", text::quoted(field)))
}

fn entry(id: &str, labels: Vec<f64>, path: &str) -> Result<ListEntry, String> {
    let id =
        text::whole_number(id).ok_or_else(|| format!("the id {} is not a whole number from 0", text::quoted(id)))?;
    if path.is_empty() {
        return Err("the path is empty".to_owned());
    }
    Ok(ListEntry { id, labels, path: read_path(path) })
}

fn too_few_fields(line: &str) -> String {
    format!("expected an id, labels and a path with tabs between them, found {}", text::quoted(line))
}

fn tabbed(line: &str) -> Result<ListEntry, String> {
    let fields: Vec<&str> = line.split('\t').map(|field| unquoted(field.trim())).collect();
    match &fields[..] {
        [id, labels @ .., path] if !labels.is_empty() => {
            entry(id, labels.iter().map(|field| label(field)).collect::<Result<_, _>>()?, path)
        }
        _ => Err(too_few_fields(line)),
    }
}

/// Without tabs, the path starts at the first word that is no number.
fn spaced(line: &str, first: Option<&ListEntry>) -> Result<ListEntry, String> {
    let (id, mut rest) = line.split_once(' ').ok_or_else(|| too_few_fields(line))?;
    let mut labels = Vec::new();
    while let Some((word, after)) = rest.trim_start().split_once(' ')
        && let Ok(label) = label(word)
    {
        labels.push(label);
        rest = after;
    }
    if labels.is_empty() {
        return Err(too_few_fields(line));
    }
    // Detection labels vary in length, and say themselves where they end.
    let is_detection = |labels: &[f64]| match labels {
        &[header, object, ..] => header >= 2.0 && object >= 5.0 && (labels.len() as f64 - header) % object == 0.0,
        _ => false,
    };
    if let Some(first) = first
        && first.labels.len() != labels.len()
        && !(is_detection(&first.labels) && is_detection(&labels))
    {
        return Err(format!(
            "the line has no tabs and starts with {} labels where the first line has {}, so it is unclear where the \
             path begins; put tabs between the fields",
            labels.len(),
            first.labels.len()
        ));
    }
    entry(id, labels, unquoted(rest.trim_start()))
}
