//! Reads one sample of a shard. Its headers are parsed again, so a wrong index gives no wrong data.

use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;

use storage::{Object, Progress};

use crate::grouping::{Archive, Group};
use crate::members::{self, Content, invalid};
use crate::shard::Shard;
use crate::subject::Subject;

/// The headers of a sample's members, and where their contents lie within the sample.
pub struct Sample {
    archive: Archive,
    group: Group,
}

impl Sample {
    /// The spans of a sample, end to end, are an archive of their own.
    fn parse(source: impl Read + Seek, len: u64, buffer_len: usize, subject: &'static Subject) -> io::Result<Self> {
        let (members, end) = members::walk(source, len, buffer_len, subject, Progress::NONE).map_err(changed)?;
        let archive = Archive::new(members, subject);
        let key = archive.members.first().filter(|_| end == len).ok_or_else(stale)?.key();
        let mut group = Vec::new();
        for (place, member) in archive.members.iter().enumerate() {
            if member.key() == key && !matches!(member.content, Content::Folder) {
                group.push(place);
            } else if archive.is_data(place) && !archive.is_target(place) {
                return Err(stale());
            }
        }
        Ok(Self { archive, group })
    }

    /// The key, as it is stored.
    pub fn key(&self) -> &[u8] {
        self.archive.members[0].key()
    }

    /// The key, as text.
    pub fn name(&self) -> String {
        self.archive.members[0].shown_key()
    }

    /// The names of its fields.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.group.iter().map(|&place| self.archive.members[place].field.as_str())
    }

    /// Where the content of a field lies, if the sample has it.
    pub fn field(&self, name: &str) -> io::Result<Option<Range<usize>>> {
        self.archive.field(&self.group, name).map(|place| self.data(place)).transpose()
    }

    /// Where the content of its subject lies.
    pub fn subject(&self) -> io::Result<Range<usize>> {
        self.data(self.archive.subject_of(&self.group)?.ok_or_else(stale)?)
    }

    fn data(&self, place: usize) -> io::Result<Range<usize>> {
        let path = || String::from_utf8_lossy(&self.archive.members[place].path);
        match self.archive.content(place) {
            Content::File { data, .. } => Ok(data.start as usize..data.end as usize),
            Content::Link(target) => Err(invalid(format!(
                "{:?} is a link to {:?}, which is not in the shard; `tar --dereference` stores the files themselves",
                path(),
                String::from_utf8_lossy(target)
            ))),
            Content::Folder => Err(stale()),
        }
    }
}

impl Shard {
    fn sample_reader(&self, sample: usize) -> (impl Read + Seek, u64) {
        let spans = self.table.spans(sample);
        let len = spans.clone().map(|span| span.end - span.start).sum();
        (Joined { object: &self.object, spans, position: 0 }, len)
    }

    /// Reads all of a sample into the start of `buffer`.
    pub fn read(&self, sample: usize, buffer: &mut Vec<u8>) -> io::Result<Sample> {
        let (mut reader, len) = self.sample_reader(sample);
        if buffer.len() < len as usize {
            buffer.reserve_exact(len as usize - buffer.len());
            buffer.resize(len as usize, 0);
        }
        let bytes = &mut buffer[..len as usize];
        reader.read_exact(bytes).map_err(changed)?;
        Sample::parse(Cursor::new(bytes), len, 0, self.subject)
    }

    /// Reads the headers of a sample, and not their contents.
    pub fn read_headers(&self, sample: usize) -> io::Result<Sample> {
        let (reader, len) = self.sample_reader(sample);
        Sample::parse(reader, len, 4096, self.subject)
    }

    /// The key of each sample. One pass over the shard takes far fewer requests than one for each sample would.
    pub fn keys(&self) -> io::Result<Vec<String>> {
        let (members, _) =
            members::walk(self.object.reader(0), self.object.size(), 8192, self.subject, Progress::NONE)?;
        let key_at = |start: u64| {
            let member =
                &members[members.binary_search_by_key(&start, |member| member.span.start).map_err(|_| stale())?];
            Ok(member.shown_key())
        };
        self.table.entries.iter().map(|entry| key_at(entry.start)).collect()
    }

    /// Appends a part of a sample to `out`.
    pub fn read_part(&self, sample: usize, part: Range<usize>, out: &mut Vec<u8>) -> io::Result<()> {
        let (mut reader, _) = self.sample_reader(sample);
        let start = out.len();
        out.resize(start + part.len(), 0);
        reader.seek_relative(part.start as i64)?;
        reader.read_exact(&mut out[start..]).map_err(changed)
    }
}

/// Some spans of an object, end to end.
struct Joined<'a, Spans> {
    object: &'a Object,
    spans: Spans,
    position: u64,
}

impl<Spans: Iterator<Item = Range<u64>> + Clone> Read for Joined<'_, Spans> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut skipped = self.position;
        for span in self.spans.clone() {
            let len = span.end - span.start;
            if skipped < len {
                let count = self.object.reader(span.start + skipped).take(len - skipped).read(buffer)?;
                self.position += count as u64;
                return Ok(count);
            }
            skipped -= len;
        }
        Ok(0)
    }
}

impl<Spans> Seek for Joined<'_, Spans> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Current(step) = to else { return Err(ErrorKind::Unsupported.into()) };
        self.position = self.position.checked_add_signed(step).ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

fn changed(error: io::Error) -> io::Error {
    let is_of_content = matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof);
    if is_of_content && !storage::is_failure(&error) { stale() } else { error }
}

/// The error for a sample that is not what the index says.
pub fn stale() -> io::Error {
    invalid(
        "the shard has changed since it was indexed; open it again, after `recfeed index --force` if it has a .tidx"
            .to_owned(),
    )
}
