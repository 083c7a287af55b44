//! The samples of a tar archive, by WebDataset's rules: adjacent files with one key.

use std::ffi::OsStr;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::source::folder::IMAGES;

pub(super) const BLOCK_LEN: u64 = 512;

/// The crate reads long names and PAX records whole, whatever length their header claims.
const MAX_HEADERS_LEN: u64 = 4 << 20;

pub(super) const MAX_FIELDS: usize = 1024;
pub(super) const MAX_CLASS_LEN: usize = 256;

/// One file of a sample. Its offsets count from where the walk began.
pub(super) struct Member {
    /// What follows the first dot of its last name, in lower case.
    pub field: String,
    pub data: Range<u64>,
}

pub(super) struct Run {
    pub key: Vec<u8>,
    /// From its first header to the end of its last block.
    pub span: Range<u64>,
    pub members: Vec<Member>,
}

impl Run {
    pub fn key(&self) -> String {
        String::from_utf8_lossy(&self.key).into_owned()
    }

    pub fn field(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.field == name)
    }

    /// A field such as `jpg` goes before one such as `seg.png`, and JPEG before other formats.
    pub fn image(&self) -> io::Result<Option<&Member>> {
        if let Some(plain) = IMAGES.iter().find_map(|name| self.field(name)) {
            return Ok(Some(plain));
        }
        let is_image = |member: &&Member| member.field.rsplit('.').next().is_some_and(|last| IMAGES.contains(&last));
        let mut images = self.members.iter().filter(is_image);
        match (images.next(), images.next()) {
            (Some(first), Some(second)) => Err(invalid(format!(
                "the sample {:?} has the images {:?} and {:?}, and none with a plain field such as \"jpg\"; a key ends at \
                 the first dot of a name",
                self.key(),
                first.field,
                second.field
            ))),
            (only, _) => Ok(only),
        }
    }
}

pub(super) fn invalid(reason: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, reason)
}

fn key_and_field(path: &[u8]) -> Option<(&[u8], String)> {
    let names = || path.split(|&byte| byte == b'/').filter(|name| !matches!(*name, [] | b"." | b".."));
    let is_litter = |name| str::from_utf8(name).is_ok_and(|name| storage::is_litter(OsStr::new(name)));
    let is_meta =
        names().next().is_some_and(|first| first.len() >= 4 && first.starts_with(b"__") && first.ends_with(b"__"));
    // A hidden folder may well hold the data, as `.cache` does.
    let is_hidden_folder = |name: &[u8]| name.starts_with(b".");
    let last = names().next_back()?;
    if is_meta || is_litter(last) || names().any(|name| !is_hidden_folder(name) && is_litter(name)) {
        return None;
    }
    let start = path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
    let dot = start + path[start..].iter().position(|&byte| byte == b'.')?;
    Some((&path[..dot], String::from_utf8_lossy(&path[dot + 1..]).to_lowercase()))
}

/// Hands each run of the `len` bytes that follow in `source` to `take`, and gives the end of the last member of any kind.
///
/// `peek` sees the content of each member before that.
pub(super) fn walk(
    source: impl Read + Seek,
    len: u64,
    buffer_len: usize,
    mut peek: impl FnMut(&Member, &mut dyn Read) -> io::Result<()>,
    mut take: impl FnMut(Run) -> io::Result<()>,
) -> io::Result<u64> {
    let allowance = std::cell::Cell::new(MAX_HEADERS_LEN);
    let source = BufReader::with_capacity(buffer_len, source);
    let mut archive = tar::Archive::new(Stretch { source, position: 0, len, allowance: &allowance });
    // Shards that were joined with `cat` have end markers between them.
    archive.set_ignore_zeros(true);
    let (mut run, mut end): (Option<Run>, _) = (None, 0);
    for entry in archive.entries_with_seek()? {
        let mut entry = entry.map_err(|error| at_header(error, end, len))?;
        let data = entry.raw_file_position()..entry.raw_file_position().saturating_add(entry.size());
        if data.end > len {
            return Err(cut());
        }
        let start = std::mem::replace(&mut end, data.end.next_multiple_of(BLOCK_LEN));
        let kind = entry.header().entry_type();
        let path = entry.path_bytes().into_owned();
        if let Some((key, field)) = key_and_field(&path).filter(|_| kind.is_file() || kind.is_contiguous()) {
            if let Some(finished) = run.take_if(|run| run.key != key) {
                take(finished)?;
            }
            let run = run.get_or_insert_with(|| Run { key: key.to_owned(), span: start..end, members: Vec::new() });
            if run.field(&field).is_some() {
                return Err(invalid(format!("the sample {:?} has the field {field:?} twice", run.key())));
            }
            if run.members.len() == MAX_FIELDS {
                return Err(invalid(format!("the sample {:?} has more than {MAX_FIELDS} fields", run.key())));
            }
            let member = Member { field, data };
            allowance.set(u64::MAX);
            peek(&member, &mut entry)?;
            run.span.end = end;
            run.members.push(member);
        }
        allowance.set(MAX_HEADERS_LEN);
    }
    run.map_or(Ok(()), take)?;
    Ok(end)
}

pub(super) fn cut() -> io::Error {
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

/// The number in a `cls` field.
pub(super) fn class(text: &[u8]) -> Result<f32, String> {
    let quoted = || format!("{:?}", String::from_utf8_lossy(&text[..text.len().min(40)]));
    let number =
        str::from_utf8(text).ok().and_then(|text| text.trim_start_matches('\u{feff}').trim().parse::<f64>().ok());
    match number.filter(|_| text.len() <= MAX_CLASS_LEN) {
        Some(number) if number.fract() == 0.0 && f64::from(number as f32) == number => Ok(number as f32),
        Some(number) if number.fract() == 0.0 => {
            Err(format!("its cls is {}, but labels are exact only up to 16777216", quoted()))
        }
        _ => Err(format!("its cls is {}, but must be a whole number", quoted())),
    }
}
