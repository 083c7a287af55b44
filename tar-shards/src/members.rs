//! The members of a tar archive, with the keys and fields that WebDataset reads in their names.

use std::ffi::OsStr;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;

use storage::{Progress, Result};

use crate::subject::{ByName, Subject};

pub(crate) const BLOCK_LEN: u64 = 512;

/// The crate reads long names and PAX records whole, whatever length their header claims.
const MAX_HEADERS_LEN: u64 = 4 << 20;

const MAX_CLASS_LEN: u64 = 256;

/// A file, a link or a folder. Its offsets count from where the walk began.
pub(crate) struct Member {
    pub path: Vec<u8>,
    /// Where the first dot of its last name is, or else the end.
    key_len: usize,
    /// What follows that dot, in lower case.
    pub field: String,
    /// What the last extension of that says.
    pub by_name: ByName,
    /// From its first header to the end of its last block.
    pub span: Range<u64>,
    pub content: Content,
}

pub(crate) enum Content {
    File {
        data: Range<u64>,
        /// Whether its name says nothing, and its bytes are those of the subject.
        is_unnamed_subject: bool,
        /// The number in it, if it is a plain `cls` field that holds one.
        class: Option<i64>,
    },
    /// To the member of this [plain path](plain_path).
    Link(Vec<u8>),
    Folder,
}

impl Member {
    pub fn key(&self) -> &[u8] {
        &self.path[..self.key_len]
    }

    pub fn shown_key(&self) -> String {
        String::from_utf8_lossy(self.key()).into_owned()
    }

    /// Whether it is hidden, or what archivers and systems add.
    pub fn is_litter(&self) -> bool {
        let is_litter = |name| str::from_utf8(name).is_ok_and(|name| storage::is_litter(OsStr::new(name)));
        let is_meta = |name: &[u8]| name.len() >= 4 && name.starts_with(b"__") && name.ends_with(b"__");
        // A hidden folder may well hold the data, as `.cache` does.
        let is_hidden = |name: &[u8]| name.starts_with(b".");
        names(&self.path).next().is_none_or(is_meta)
            || names(&self.path).next_back().is_some_and(is_litter)
            || names(&self.path).any(|name| !is_hidden(name) && is_litter(name))
    }

    /// The folder that it is, or else the one that it lies in.
    pub fn folder(&self) -> String {
        let mut names: Vec<_> = names(&self.path).collect();
        if !matches!(self.content, Content::Folder) {
            names.pop();
        }
        String::from_utf8_lossy(&names.join(&b'/')).into_owned()
    }
}

/// The `png` of the field `seg.png`, which tells what the field holds.
pub fn last_extension(field: &str) -> &str {
    field.rsplit('.').next().unwrap_or(field)
}

fn names(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !matches!(*name, [] | b"." | b".."))
}

/// A path without `.`, `..` and needless slashes.
pub(crate) fn plain_path(path: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    for name in path.split(|&byte| byte == b'/') {
        match name {
            b"" | b"." => {}
            b".." if kept.last().is_some_and(|&last| last != b"..") => drop(kept.pop()),
            _ => kept.push(name),
        }
    }
    kept.join(&b'/')
}

pub(crate) fn invalid(reason: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, reason)
}

/// Lists the members in the `len` bytes that follow in `source`, and gives the end of the last entry of any kind.
///
/// Stopping is an error of the kind `Interrupted`.
pub(crate) fn walk(
    source: impl Read + Seek,
    len: u64,
    buffer_len: usize,
    subject: &Subject,
    progress: Progress<'_>,
) -> io::Result<(Vec<Member>, u64)> {
    let allowance = std::cell::Cell::new(MAX_HEADERS_LEN);
    let source = BufReader::with_capacity(buffer_len, source);
    let mut archive = tar::Archive::new(Stretch { source, position: 0, len, allowance: &allowance });
    // Shards that were joined with `cat` have end markers between them.
    archive.set_ignore_zeros(true);
    let mut members = Vec::new();
    let mut end = 0;
    for entry in archive.entries_with_seek()? {
        progress.report(end, len).map_err(|_| ErrorKind::Interrupted)?;
        let mut entry = entry.map_err(|error| at_header(error, end, len))?;
        let data = entry.raw_file_position()..entry.raw_file_position().saturating_add(entry.size());
        if data.end > len {
            return Err(cut());
        }
        let span = end..data.end.next_multiple_of(BLOCK_LEN);
        end = span.end;
        allowance.set(MAX_HEADERS_LEN);

        let path = entry.path_bytes().into_owned();
        let name_start = path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
        let dot = path[name_start..].iter().position(|&byte| byte == b'.');
        let key_len = dot.map_or(path.len(), |dot| name_start + dot);
        let field = String::from_utf8_lossy(path.get(key_len + 1..).unwrap_or_default()).to_lowercase();
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let content = match entry.header().entry_type() {
            tar::EntryType::Regular | tar::EntryType::Continuous => file(&field, subject, data, &mut entry)?,
            tar::EntryType::Link => Content::Link(plain_path(&target)),
            tar::EntryType::Symlink if target.starts_with(b"/") => Content::Link(plain_path(&target)),
            tar::EntryType::Symlink => Content::Link(plain_path(&[&path[..name_start], &target].concat())),
            tar::EntryType::Directory => Content::Folder,
            _ => continue,
        };
        let by_name = subject.by_name(last_extension(&field));
        members.push(Member { path, key_len, field, by_name, span, content });
    }
    Ok((members, end))
}

/// It reads the start of the few files whose names do not say enough.
fn file(field: &str, subject: &Subject, data: Range<u64>, content: impl Read) -> io::Result<Content> {
    let is_unknown = subject.by_name(last_extension(field)) == ByName::Unknown;
    let mut start = Vec::new();
    if field == "cls" || is_unknown {
        content.take(MAX_CLASS_LEN + 1).read_to_end(&mut start)?;
    }
    let class = if field == "cls" { whole_number(field, &start).ok() } else { None };
    Ok(Content::File { data, is_unnamed_subject: is_unknown && (subject.starts_as_one)(&start), class })
}

pub(crate) fn cut() -> io::Error {
    invalid("the shard is cut; copy or download it again".to_owned())
}

/// The crate's own errors are of the kind `Other`, and may quote any bytes.
fn at_header(error: io::Error, offset: u64, len: u64) -> io::Error {
    match error.kind() {
        _ if storage::is_failure(&error) || error.raw_os_error().is_some() => error,
        _ if len.saturating_sub(offset) < 3 * BLOCK_LEN || !len.is_multiple_of(BLOCK_LEN) => cut(),
        _ => invalid(format!("no sound tar header follows offset {offset}: {}", error.to_string().escape_debug())),
    }
}

/// So many bytes of a source, as a file of their own. It keeps its buffer when it skips.
struct Stretch<'a, R> {
    source: BufReader<R>,
    position: u64,
    len: u64,
    /// What may still be read before the next member.
    allowance: &'a std::cell::Cell<u64>,
}

impl<R: Read> Read for Stretch<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.by_ref().take(self.len.saturating_sub(self.position)).read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("over 4 MiB of zeros or of headers"))?);
        self.position += count as u64;
        Ok(count)
    }
}

impl<R: Read + Seek> Seek for Stretch<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Current(step @ 0..) = to else { return Err(ErrorKind::Unsupported.into()) };
        self.source.seek_relative(step)?;
        self.position = self.position.saturating_add(step as u64);
        Ok(self.position)
    }
}

/// The whole number in a field such as `cls`, or why it holds none.
pub fn whole_number(field: &str, content: &[u8]) -> Result<i64, String> {
    let text = str::from_utf8(content).ok().filter(|text| text.len() as u64 <= MAX_CLASS_LEN).unwrap_or_default();
    let text = text.trim_start_matches('\u{feff}').trim();
    let is_exactly_whole = |number: &f64| number.fract() == 0.0 && number.abs() < (1_u64 << 53) as f64;
    let as_float = || text.parse().ok().filter(is_exactly_whole).map(|number| number as i64);
    text.parse().ok().or_else(as_float).ok_or_else(|| {
        let start = String::from_utf8_lossy(&content[..content.len().min(40)]);
        format!("its {field} is {start:?}, but must be a whole number")
    })
}
