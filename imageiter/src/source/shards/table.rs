//! Where the samples of one shard lie: found by a scan, or read from the `.tidx` file that docs/formats.md describes.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::hash::Hasher;
use std::io::{self, BufReader, Read, Write};

use recordio::{ForeignKind, MAX_RECORD_LEN};
use storage::Object;
use twox_hash::XxHash3_64;

use super::members::{self, BLOCK_LEN, MAX_CLASS_LEN, MAX_FIELDS, Member, Run, invalid};

const MAGIC: [u8; 8] = *b"rectidx\n";
const VERSION: u64 = 1;
const PLACE_LEN: u64 = 16;
const MAX_NAMES_LEN: u64 = 1 << 20;

/// The headers and small fields around one image nearly always fit.
const SCAN_BUFFER_LEN: usize = 8192;

/// The label of a sample whose `cls` is no class.
pub(super) const BAD_LABEL: f32 = f32::INFINITY;

#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub start: u64,
    pub len: u32,
    /// NaN for a sample without `cls`.
    pub label: f32,
}

/// What ties a stored table to its shard, wherever the two are copied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Identity {
    size: u64,
    /// Of the first 4,096 bytes, which hold a name and a time.
    hash: u64,
}

impl Identity {
    /// It refuses a file of another kind.
    pub fn of(shard: &Object) -> io::Result<Self> {
        let mut start = vec![0; shard.size().min(4096) as usize];
        shard.read_exact_at(&mut start, 0)?;
        let is_tar = start.get(257..262) == Some(b"ustar");
        if let Some(ForeignKind { name, advice, .. }) = ForeignKind::of(shard.name(), &start).filter(|_| !is_tar) {
            return Err(invalid(format!("it is no tar shard, but {name}; {advice}")));
        }
        Ok(Self { size: shard.size(), hash: XxHash3_64::oneshot(&start) })
    }

    pub fn number(self) -> u64 {
        XxHash3_64::oneshot_with_seed(self.hash, &self.size.to_le_bytes())
    }
}

#[derive(Debug, Default)]
pub(super) struct Table {
    pub places: Vec<Place>,
    /// Those of all shards are kept in one place, so this is empty once they are open.
    pub fields: BTreeSet<String>,
    /// The number of samples that were left out for having no image.
    pub imageless: u64,
}

impl Table {
    /// `goes_on` is asked at each sample. Stopping is an error of the kind `Interrupted`.
    pub fn scan(shard: &Object, goes_on: &dyn Fn() -> bool) -> io::Result<Self> {
        let (mut table, label) = (Self::default(), Cell::new(f32::NAN));
        let peek = |member: &Member, content: &mut dyn Read| {
            if member.field == "cls" {
                let mut text = Vec::new();
                content.take(MAX_CLASS_LEN as u64 + 1).read_to_end(&mut text)?;
                label.set(members::class(&text).unwrap_or(BAD_LABEL));
            }
            Ok(())
        };
        let take = |run: Run| match goes_on() {
            true => table.add(run, label.replace(f32::NAN)),
            false => Err(io::ErrorKind::Interrupted.into()),
        };
        let end = members::walk(shard.reader(0), shard.size(), SCAN_BUFFER_LEN, peek, take)?;
        // Only its end marker tells a whole shard from one that was cut between two members.
        if shard.size() < end + BLOCK_LEN {
            return Err(members::cut());
        }
        table.places.shrink_to_fit();
        Ok(table)
    }

    fn add(&mut self, run: Run, label: f32) -> io::Result<()> {
        if run.image()?.is_none() {
            self.imageless += 1;
            return Ok(());
        }
        let len = run.span.end - run.span.start;
        if len > MAX_RECORD_LEN as u64 {
            return Err(invalid(format!("the sample {:?} has {len} bytes, but the limit is 512 MiB", run.key())));
        }
        self.places.push(Place { start: run.span.start, len: len as u32, label });
        for member in run.members.into_iter().filter(|member| member.field.len() < 256 && !member.field.contains('\0'))
        {
            if self.fields.len() < MAX_FIELDS {
                self.fields.insert(member.field);
            }
        }
        Ok(())
    }

    pub fn write(&self, identity: Identity, fields: &BTreeSet<String>, mut sink: impl Write) -> io::Result<()> {
        let names: Vec<u8> = fields.iter().flat_map(|field| field.bytes().chain([0])).collect();
        let numbers =
            [VERSION, identity.size, identity.hash, self.places.len() as u64, self.imageless, names.len() as u64];
        let mut bytes = [&MAGIC, numbers.map(u64::to_le_bytes).as_flattened(), &names].concat();
        for Place { start, len, label } in &self.places {
            bytes.extend(start.to_le_bytes().into_iter().chain(len.to_le_bytes()).chain(label.to_le_bytes()));
        }
        bytes.extend(XxHash3_64::oneshot(&bytes).to_le_bytes());
        sink.write_all(&bytes)
    }

    /// Reads a stored table of `len` bytes. One that cannot be used gives an error of the kind `InvalidData`.
    pub fn read(source: impl Read, len: u64, identity: Identity) -> io::Result<Self> {
        let damaged = || invalid("it is cut or damaged".to_owned());
        let mut source =
            Hashed { source: BufReader::with_capacity(len.min(1 << 20) as usize, source), hasher: XxHash3_64::new() };
        let mut head = [[0; 8]; 7];
        let body_len = len.checked_sub(size_of_val(&head) as u64 + 8).ok_or_else(damaged)?;
        source.fill(head.as_flattened_mut())?;
        let [_, version, size, hash, count, imageless, names_len] = head.map(u64::from_le_bytes);
        if head[0] != MAGIC {
            return Err(invalid("it is no .tidx file".to_owned()));
        } else if version != VERSION {
            return Err(invalid(format!("it has version {version}, and this release reads {VERSION}")));
        } else if (Identity { size, hash }) != identity {
            return Err(invalid("it is of another shard, or this one was changed or cut".to_owned()));
        } else if names_len > MAX_NAMES_LEN || count > size / BLOCK_LEN || count * PLACE_LEN + names_len != body_len {
            return Err(damaged());
        }
        let mut names = vec![0; names_len as usize];
        source.fill(&mut names)?;
        let fields =
            String::from_utf8(names).map_err(|_| damaged())?.split_terminator('\0').map(str::to_owned).collect();

        let (mut places, mut end, mut chunk) = (Vec::with_capacity(count as usize), 0, [[[0; 8]; 2]; 256]);
        while places.len() < count as usize {
            let chunk = &mut chunk[..(count as usize - places.len()).min(256)];
            source.fill(chunk.as_flattened_mut().as_flattened_mut())?;
            for [start, rest] in chunk.iter().map(|place| place.map(u64::from_le_bytes)) {
                let place = Place { start, len: rest as u32, label: f32::from_bits((rest >> 32) as u32) };
                if start < end || place.len as usize > MAX_RECORD_LEN || start.saturating_add(place.len.into()) > size {
                    return Err(damaged());
                }
                end = start + u64::from(place.len);
                places.push(place);
            }
        }
        let (checksum, mut stored) = (source.hasher.finish(), [0; 8]);
        source.fill(&mut stored)?;
        if checksum != u64::from_le_bytes(stored) {
            return Err(damaged());
        }
        Ok(Self { places, fields, imageless })
    }
}

struct Hashed<R> {
    source: R,
    hasher: XxHash3_64,
}

impl<R: Read> Hashed<R> {
    fn fill(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        self.source.read_exact(buffer)?;
        self.hasher.write(buffer);
        Ok(())
    }
}
