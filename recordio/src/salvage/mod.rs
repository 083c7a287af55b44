//! Finding the damage in a file, and saving the rest.

mod walk;

use std::fmt;
use std::io::Write;
use std::path::Path;

use crate::files::RecFile;
use crate::index::{self, Index};
use crate::window::Window;
use crate::{Error, Key, Reader, Result, StreamWriter, index_path};
use storage::{Output, Overwrite, Progress, is_same_file};
use walk::Walk;

/// One thing that is wrong with a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The key of the record, where the index tells it.
    pub key: Option<Key>,
    /// The place in the `.rec`, unless the problem is an index line that cannot be read.
    pub offset: Option<u64>,
    /// What is wrong.
    pub reason: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.key, self.offset) {
            (Some(key), Some(offset)) => write!(f, "record {key} at offset {offset}: {}", self.reason),
            (None, Some(offset)) => write!(f, "offset {offset}: {}", self.reason),
            (_, None) => f.write_str(&self.reason),
        }
    }
}

/// What [`verify`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Verification {
    /// The records whose framing is whole.
    pub intact: usize,
    /// How many of those an existing `.idx` does not list. That is no problem, since a [`Reader`] finds them.
    pub unlisted: usize,
    /// The bytes that belong to no intact record.
    pub lost_bytes: u64,
    /// Broken records and wrong index lines, by offset.
    pub problems: Vec<Problem>,
    reader: Reader,
    /// The start of each intact record, and the bytes that it takes.
    records: Vec<(u64, u32)>,
}

impl Verification {
    /// A reader of the intact records, less those of an InsightFace file that are not images.
    pub fn into_images(self) -> Reader {
        self.reader.into_images()
    }
}

/// Reads all of a file, and the `.idx` beside it if there is one, and lists what is wrong.
///
/// The format has no checksum, so bytes that changed inside a record go unnoticed. It takes about 30 bytes a record.
/// `progress` counts bytes.
pub fn verify(rec: impl AsRef<Path>, progress: Progress<'_>) -> Result<Verification> {
    let storage = storage::Storage::default();
    let file = RecFile::open(&storage, rec.as_ref())?;
    let idx = file.idx(&storage)?;
    let Walk { records, losses } = Walk::over(&file, progress)?;
    let has_index = idx.is_some();
    let mut problems = Vec::new();
    let mut note_line = |error: Error| {
        problems.push(Problem { key: None, offset: None, reason: error.to_string() });
        Ok(())
    };
    let mut lines = Index::default();
    if let Some(idx) = idx {
        match index::read_lines(idx.reader(0), idx.name(), &mut note_line) {
            Err(error @ Error::Line { .. }) => note_line(error)?,
            read => lines = read?,
        }
    }

    let mut good = Index::default();
    let mut is_listed = vec![false; records.len()];
    let mut is_explained = vec![false; losses.len()];
    for (line, (key, offset)) in lines.iter().enumerate() {
        let loss = losses.partition_point(|loss| loss.bytes.end <= offset);
        let reason = match (records.binary_search_by_key(&offset, |record| record.0), losses.get(loss)) {
            (Ok(_), _) if lines.find(&key) != Some(line) => "a later index line has the same key".to_owned(),
            (Ok(record), _) => {
                is_listed[record] = true;
                good.push(key, offset);
                continue;
            }
            (_, Some(found)) if found.bytes.contains(&offset) => {
                is_explained[loss] |= found.bytes.start == offset;
                found.to_string()
            }
            _ if offset >= file.len => {
                format!("the index points past the end of the file, which has {} bytes", file.len)
            }
            _ => "the index points into the middle of a record".to_owned(),
        };
        problems.push(Problem { key: Some(key), offset: Some(offset), reason });
    }
    let unexplained = losses.iter().zip(is_explained).filter(|(_, is_explained)| !is_explained);
    problems.extend(unexplained.map(|(loss, _)| Problem {
        key: None,
        offset: Some(loss.bytes.start),
        reason: loss.to_string(),
    }));
    problems.sort_by_key(|problem| problem.offset);

    let unlisted: Vec<u64> =
        records.iter().zip(is_listed).filter(|(_, is_listed)| !is_listed).map(|(record, _)| record.0).collect();
    index::add_keys(&mut good, &unlisted, &file);
    Ok(Verification {
        intact: records.len(),
        unlisted: if has_index { unlisted.len() } else { 0 },
        lost_bytes: losses.iter().map(|loss| loss.bytes.end - loss.bytes.start).sum(),
        problems,
        reader: Reader::new(&storage, vec![file], good),
        records,
    })
}

/// What [`repair`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Repair {
    /// The records that were saved.
    pub saved: usize,
    /// How many of those the old `.idx` did not list, and the new one does.
    pub newly_listed: usize,
    /// The bytes that belonged to no intact record.
    pub lost_bytes: u64,
    /// What was lost or wrong.
    pub problems: Vec<Problem>,
}

/// Copies every intact record of `rec` to `output`, and writes the `.idx` beside that.
///
/// Records keep the keys and the order of the old index. One that it does not list gets its header's id, if the ids
/// are the keys, and otherwise the next free number.
pub fn repair(
    rec: impl AsRef<Path>,
    output: impl AsRef<Path>,
    overwrite: Overwrite,
    progress: Progress<'_>,
) -> Result<Repair> {
    let rec = rec.as_ref();
    let output = output.as_ref();
    let output_idx = index_path(output);
    if output == output_idx
        || [output, &output_idx].iter().any(|new| is_same_file(new, rec) || is_same_file(new, index_path(rec)))
    {
        return Err(Error::Invalid(format!(
            "{} or its index would replace the input; choose another name",
            storage::shown(output).display()
        )));
    }
    let mut writer = StreamWriter::new(Output::create(output, overwrite)?);
    let mut idx = Output::create(&output_idx, overwrite)?;
    writer.path = Some(output.to_owned());
    let Verification { intact, unlisted, lost_bytes, problems, reader, records } =
        progress.part(0, 2, |progress| verify(rec, progress))?;

    let file = &reader.files[0];
    let mut record = Vec::new();
    let mut window = Window::new(file);
    let mut new_offsets = Vec::with_capacity(records.len());
    for &(offset, len) in &records {
        progress.part(1, 2, |progress| progress.report(offset, file.len))?;
        walk::read(&mut window, offset, len, &mut record).map_err(|fault| fault.at(file.location(offset, None)))?;
        new_offsets.push(writer.write(&record)?);
    }
    for (key, offset) in reader.index().iter() {
        let new_offset = new_offsets[records.partition_point(|record| record.0 < offset)];
        writeln!(idx, "{key}\t{new_offset}").map_err(Error::io(&output_idx))?;
    }
    Output::commit([writer.into_inner(), idx])?;
    Ok(Repair { saved: intact, newly_listed: unlisted, lost_bytes, problems })
}
