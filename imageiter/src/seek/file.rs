//! The `.seek` file, which docs/formats.md describes: a hash table on disk, from an image's content to its checkpoints.
//! A reader keeps none of it in memory, so all ranks of a machine share it through the page cache.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jpeg_seek::Jpeg;
use recordio::{Header, OpenedFile, Output, Overwrite, Reader, read_exact_at};
use twox_hash::XxHash3_64;

use super::content_hash;
use crate::error::{Error, Result, require};
use crate::limits::MAX_PIXELS;
use crate::parallel::for_each_record;

const MAGIC: [u8; 8] = *b"recseek\n";
const VERSION: u64 = 1;
const HEAD_LEN: u64 = 16;
const FOOT_LEN: u64 = 24;
const SLOT_LEN: u64 = 16;
const LEN_BITS: u32 = 24;

/// The slots of one read. At four fifths full, one read nearly always settles a lookup.
const PROBE: usize = 16;
const MAX_PROBES: usize = 64;

/// Stored checkpoints, which make the first epoch as fast as the later ones.
///
/// [`Records`](crate::Records) finds the file beside each `.rec` by itself. A stale, cut or damaged one costs speed and
/// gives one warning.
#[derive(Debug)]
pub struct SeekFile {
    path: PathBuf,
    /// Or why it cannot be used.
    contents: Result<(Table, OpenedFile), String>,
}

#[derive(Clone, Copy, Debug)]
struct Table {
    start: u64,
    end: u64,
    /// The number of slots that a hash can call its home.
    homes: u64,
}

fn home(hash: u64, homes: u64) -> u64 {
    ((u128::from(hash) * u128::from(homes)) >> 64) as u64
}

fn footer(start: u64, homes: u64, file_len: u64) -> [u64; 3] {
    [start, homes, XxHash3_64::oneshot([start, homes, file_len].map(u64::to_le_bytes).as_flattened())]
}

impl SeekFile {
    /// Where the file of a `.rec` is.
    pub fn path_for(rec: impl AsRef<Path>) -> PathBuf {
        rec.as_ref().with_extension("seek")
    }

    /// Opens a file, or gives `None` if there is none. One that cannot be used opens too, and holds nothing.
    pub fn open(path: impl AsRef<Path>) -> Option<Self> {
        let path = std::path::absolute(path).ok().filter(|path| path.is_file())?;
        let open = || {
            let file = OpenedFile::open(&path)?;
            io::Result::Ok((read_table(&*file.handle()?)?, file))
        };
        Some(Self { contents: open().map_err(|error| error.to_string()), path })
    }

    /// Surveys the JPEGs of a `.rec` on all cores, writes its `.seek` file, and gives the number of images in that.
    ///
    /// `progress` gets the records done and their total, and stops the work by returning `false`.
    pub fn write(
        rec: impl AsRef<Path>,
        overwrite: Overwrite,
        mut progress: impl FnMut(usize, usize) -> bool,
    ) -> Result<usize> {
        let (rec, path) = (rec.as_ref(), Self::path_for(&rec));
        require(rec.is_file() && path != rec, || format!("{} is not one .rec file", rec.display()))?;
        let (mut writer, reader, mut count) =
            (SeekWriter::create(&path, overwrite)?, Arc::new(Reader::options().ignore_index().open([rec])?), 0);
        let total = reader.len();
        let entry = |record: &[u8]| Ok(Header::unpack(record).ok().and_then(|(_, image)| Entry::of(image)));
        for_each_record(reader, entry, |index, entry| {
            if let Some(entry) = entry {
                writer.add(&entry)?;
                count += 1;
            }
            Ok(progress(index, total))
        })?;
        Output::commit([writer.finish()?])?;
        Ok(count)
    }

    pub(super) fn complaint(&self) -> String {
        format!(
            "{}: {}",
            self.path.display(),
            self.contents.as_ref().err().map_or("it is stale or damaged", String::as_str)
        )
    }

    /// Tells whether it has sound checkpoints for this content.
    pub(super) fn get(&self, hash: u64, checkpoints: &mut Vec<u8>) -> bool {
        let Ok((table, file)) = &self.contents else { return false };
        file.handle().is_ok_and(|file| table.get(&file, hash, checkpoints).is_some())
    }
}

fn read_table(file: &File) -> io::Result<Table> {
    let (len, mut head, mut foot) = (file.metadata()?.len(), [[0; 8]; 2], [[0; 8]; 3]);
    let end = len.checked_sub(FOOT_LEN).filter(|&end| end >= HEAD_LEN).ok_or_else(|| io::Error::other("it is cut"))?;
    read_exact_at(file, head.as_flattened_mut(), 0)?;
    read_exact_at(file, foot.as_flattened_mut(), end)?;
    match (head[0], u64::from_le_bytes(head[1]), foot.map(u64::from_le_bytes)) {
        (MAGIC, VERSION, found @ [start, homes, _])
            if found == footer(start, homes, len) && start <= end && homes <= len =>
        {
            Ok(Table { start, end, homes })
        }
        (MAGIC, VERSION, _) => Err(io::Error::other("it is cut or damaged")),
        (MAGIC, version, _) => {
            Err(io::Error::other(format!("it has version {version}, and this release reads {VERSION}")))
        }
        _ => Err(io::Error::other("it is no .seek file")),
    }
}

impl Table {
    fn get(&self, file: &File, hash: u64, checkpoints: &mut Vec<u8>) -> Option<()> {
        let (mut slots, first) =
            ([[[0; 8]; 2]; PROBE], self.start.checked_add(home(hash, self.homes).checked_mul(SLOT_LEN)?)?);
        for offset in (first..self.end).step_by(size_of_val(&slots)).take(MAX_PROBES) {
            read_exact_at(file, slots.as_flattened_mut().as_flattened_mut(), offset).ok()?;
            let Some([found, place]) =
                slots.iter().map(|slot| slot.map(u64::from_le_bytes)).find(|&[found, _]| found == 0 || found >= hash)
            else {
                continue;
            };
            let (start, len) = (place >> LEN_BITS, place % (1 << LEN_BITS));
            if found != hash || start + len + 8 > self.start {
                return None;
            }
            checkpoints.resize(len as usize + 8, 0);
            read_exact_at(file, checkpoints, start).ok()?;
            let checksum = u64::from_le_bytes(*checkpoints.last_chunk()?);
            checkpoints.truncate(len as usize);
            return (checksum == XxHash3_64::oneshot_with_seed(hash, checkpoints)).then_some(());
        }
        None
    }
}

/// One image's part of a file.
pub(crate) struct Entry {
    hash: u64,
    checkpoints: Vec<u8>,
}

impl Entry {
    /// `None` unless the image is a sound JPEG of a kind that has checkpoints, and within the default pixel limit.
    pub fn of(image: &[u8]) -> Option<Self> {
        thread_local!(static DECODER: RefCell<jpeg_seek::Decoder> = RefCell::default());
        let jpeg = Jpeg::parse(image).ok().filter(|jpeg| jpeg.rect().width * jpeg.rect().height <= MAX_PIXELS)?;
        let mut checkpoints = Vec::new();
        DECODER.with_borrow_mut(|decoder| decoder.open(&jpeg)?.survey(&mut checkpoints)).ok()?;
        Some(Self { hash: content_hash(image), checkpoints })
    }
}

/// It keeps 16 bytes for each image until the end.
pub(crate) struct SeekWriter {
    output: Output,
    len: u64,
    slots: Vec<[u64; 2]>,
}

impl SeekWriter {
    pub fn create(path: &Path, overwrite: Overwrite) -> Result<Self> {
        let mut writer = Self { output: Output::create(path, overwrite)?, len: 0, slots: Vec::new() };
        writer.put([MAGIC, VERSION.to_le_bytes()].as_flattened()).map(|()| writer)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        self.output.write_all(bytes).map_err(|cause| Error::io(self.output.path())(cause))
    }

    pub fn add(&mut self, Entry { hash, checkpoints }: &Entry) -> Result<()> {
        // What a slot cannot address is left out, and is then learned while loading.
        if checkpoints.len() >> LEN_BITS == 0 && self.len >> (64 - LEN_BITS) == 0 {
            self.slots.push([*hash, self.len << LEN_BITS | checkpoints.len() as u64]);
            self.put(checkpoints)?;
            self.put(&XxHash3_64::oneshot_with_seed(*hash, checkpoints).to_le_bytes())?;
        }
        Ok(())
    }

    /// Slots are written by ascending hash, each at its home or right after the one before.
    pub fn finish(mut self) -> Result<Output> {
        let (mut slots, start) = (std::mem::take(&mut self.slots), self.len);
        slots.sort_unstable();
        slots.dedup_by_key(|[hash, _]| *hash);
        let homes = slots.len() as u64 * 5 / 4;
        let pad_to = |writer: &mut Self, slot: u64| {
            (writer.len..start + slot * SLOT_LEN)
                .step_by(SLOT_LEN as usize)
                .try_for_each(|_| writer.put(&[0; SLOT_LEN as usize]))
        };
        for slot in slots {
            pad_to(&mut self, home(slot[0], homes))?;
            self.put(slot.map(u64::to_le_bytes).as_flattened())?;
        }
        let used = (self.len - start) / SLOT_LEN;
        pad_to(&mut self, used.max(homes) + PROBE as u64)?;
        self.put(footer(start, homes, self.len + FOOT_LEN).map(u64::to_le_bytes).as_flattened())?;
        self.output.close()?;
        Ok(self.output)
    }
}
