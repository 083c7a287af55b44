//! The `.seek` file, which docs/formats.md describes: a hash table on disk, from an image's content to its checkpoints.
//! A reader keeps none of it in memory, so all ranks of a machine share it through the page cache.

use std::cell::RefCell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jpeg_seek::Jpeg;
use storage::{Error, Object, Output, Overwrite, Result, Storage};
use twox_hash::XxHash3_64;

use super::hash::content_hash;
use crate::memory::MAX_PIXELS;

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
/// A stale, cut or damaged one costs speed and gives one warning.
#[derive(Debug)]
pub struct SeekFile {
    path: PathBuf,
    /// Or why it cannot be used.
    contents: Result<(Table, Object), String>,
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
    /// Where the file of a `.rec` or a tar shard is.
    pub fn path_for(rec: impl AsRef<Path>) -> PathBuf {
        storage::beside(rec.as_ref(), "seek")
    }

    /// Opens a file, or gives `None` if there is none. One that cannot be used opens too, and holds nothing.
    pub fn open(storage: &Storage, path: &Path) -> Option<Self> {
        if !storage::is_remote(path) && !path.is_file() {
            return None;
        }
        let contents = storage.open_if_there(path).transpose()?.and_then(|file| Ok((read_table(&file)?, file)));
        Some(Self { contents: contents.map_err(|error| error.to_string()), path: storage::shown(path) })
    }

    pub(super) fn complaint(&self) -> String {
        format!(
            "{}: {}",
            self.path.display(),
            self.contents.as_ref().err().map_or("it is stale or damaged", String::as_str)
        )
    }

    pub(super) fn get(&self, hash: u64, checkpoints: &mut Vec<u8>) -> Result<(), Miss> {
        let Ok((table, file)) = &self.contents else { return Err(Miss::Absent) };
        table.get(file, hash, checkpoints)
    }
}

/// Why a file gave no checkpoints.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Miss {
    Absent,
    /// A survey is faster than waiting for the server.
    NotYetFetched,
}

fn read_at_hand(file: &Object, buffer: &mut [u8], offset: u64) -> Result<(), Miss> {
    match file.read_if_at_hand(buffer, offset) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Miss::NotYetFetched),
        Err(_) => Err(Miss::Absent),
    }
}

fn read_table(file: &Object) -> io::Result<Table> {
    let len = file.size();
    let mut head = [[0; 8]; 2];
    let mut foot = [[0; 8]; 3];
    let end = len.checked_sub(FOOT_LEN).filter(|&end| end >= HEAD_LEN).ok_or_else(|| io::Error::other("it is cut"))?;
    file.read_exact_at(head.as_flattened_mut(), 0)?;
    file.read_exact_at(foot.as_flattened_mut(), end)?;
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
    fn get(&self, file: &Object, hash: u64, checkpoints: &mut Vec<u8>) -> Result<(), Miss> {
        let mut slots = [[[0; 8]; 2]; PROBE];
        let first = self.start.saturating_add(home(hash, self.homes).saturating_mul(SLOT_LEN));
        for offset in (first..self.end).step_by(size_of_val(&slots)).take(MAX_PROBES) {
            read_at_hand(file, slots.as_flattened_mut().as_flattened_mut(), offset)?;
            let Some([found, place]) =
                slots.iter().map(|slot| slot.map(u64::from_le_bytes)).find(|&[found, _]| found == 0 || found >= hash)
            else {
                continue;
            };
            let start = place >> LEN_BITS;
            let len = (place % (1 << LEN_BITS)) as usize;
            if found != hash || start + len as u64 + 8 > self.start {
                break;
            }
            checkpoints.resize(len + 8, 0);
            read_at_hand(file, checkpoints, start)?;
            let is_sound = checkpoints[len..] == XxHash3_64::oneshot_with_seed(hash, &checkpoints[..len]).to_le_bytes();
            checkpoints.truncate(len);
            return if is_sound { Ok(()) } else { Err(Miss::Absent) };
        }
        Err(Miss::Absent)
    }
}

/// One image's part of a [`SeekFile`].
#[derive(Debug)]
pub struct SeekEntry {
    hash: u64,
    checkpoints: Vec<u8>,
}

impl SeekEntry {
    /// `None` unless the image is a sound JPEG of a kind that has checkpoints, and within the default pixel limit.
    pub fn of(image: &[u8]) -> Option<Self> {
        thread_local!(static DECODER: RefCell<jpeg_seek::Decoder> = RefCell::default());
        let jpeg = Jpeg::parse(image).ok().filter(|jpeg| jpeg.rect().width * jpeg.rect().height <= MAX_PIXELS)?;
        let mut checkpoints = Vec::new();
        DECODER.with_borrow_mut(|decoder| decoder.open(&jpeg)?.survey(&mut checkpoints)).ok()?;
        Some(Self { hash: content_hash(image), checkpoints })
    }
}

/// Writes a [`SeekFile`]. It keeps 16 bytes for each image until the end.
#[derive(Debug)]
pub struct SeekWriter {
    output: Output,
    len: u64,
    slots: Vec<[u64; 2]>,
}

impl SeekWriter {
    /// Starts a file that will be called `path`.
    pub fn create(path: &Path, overwrite: Overwrite) -> Result<Self> {
        let mut writer = Self { output: Output::create(path, overwrite)?, len: 0, slots: Vec::new() };
        writer.put([MAGIC, VERSION.to_le_bytes()].as_flattened()).map(|()| writer)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        self.output.write_all(bytes).map_err(|cause| Error::io(self.output.path())(cause))
    }

    /// Adds an image.
    pub fn add(&mut self, SeekEntry { hash, checkpoints }: &SeekEntry) -> Result<()> {
        // What a slot cannot address is left out, and is then learned while loading.
        if checkpoints.len() >> LEN_BITS == 0 && self.len >> (64 - LEN_BITS) == 0 {
            self.slots.push([*hash, self.len << LEN_BITS | checkpoints.len() as u64]);
            self.put(checkpoints)?;
            self.put(&XxHash3_64::oneshot_with_seed(*hash, checkpoints).to_le_bytes())?;
        }
        Ok(())
    }

    /// Puts the file on disk, to be named by [`Output::commit`].
    pub fn finish(mut self) -> Result<Output> {
        // Slots are written by ascending hash, each at its home or right after the one before.
        let mut slots = std::mem::take(&mut self.slots);
        let start = self.len;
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
