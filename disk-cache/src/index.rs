//! From a key to the place of its value. The index grows by levels, each eight times the one before, so nothing is moved.
//!
//! A slot is only a hint. Writers may overwrite each other's, since a value's checksum tells whether it is the right one.

use std::fs::File;
use std::io;

use crate::portable;

pub(crate) const LEVELS: u32 = 6;
pub(crate) const MAX_VALUE_LEN: usize = (1 << LEN_BITS) - 1;

const LEN_BITS: u32 = 24;
const SLOT_LEN: u64 = 16;
const SLOTS: usize = 16;
const BUCKET_LEN: u64 = SLOT_LEN * SLOTS as u64;

/// Where a value lies.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    tag: u64,
    pub len: usize,
    /// It is 0 in an empty slot.
    pub segment: u32,
    pub offset: u32,
}

impl Slot {
    pub fn new(key: u64, len: usize, segment: u32, offset: u32) -> Self {
        Self { tag: key >> LEN_BITS, len, segment, offset }
    }

    pub fn may_hold(&self, key: u64) -> bool {
        self.tag == key >> LEN_BITS && self.segment != 0
    }

    fn from_bytes(bytes: [[u8; 8]; 2]) -> Self {
        let [what, place] = bytes.map(u64::from_le_bytes);
        Self::new(what, what as usize & MAX_VALUE_LEN, (place >> 32) as u32, place as u32)
    }

    fn to_bytes(self) -> [[u8; 8]; 2] {
        [self.tag << LEN_BITS | self.len as u64, u64::from(self.segment) << 32 | u64::from(self.offset)]
            .map(u64::to_le_bytes)
    }
}

pub(crate) struct Level {
    pub number: u32,
    pub file: File,
}

impl Level {
    /// The bytes of a level whose every bucket has been written.
    pub fn full_len(number: u32) -> u64 {
        BUCKET_LEN << (8 + 3 * number)
    }

    /// The slots that may hold a key, with their offsets. Each key starts at another, so that writers seldom meet.
    pub fn bucket(&self, key: u64) -> impl Iterator<Item = (u64, Slot)> {
        let start = key % (Self::full_len(self.number) / BUCKET_LEN) * BUCKET_LEN;
        let mut slots = [[[0; 8]; 2]; SLOTS];
        portable::read_at(&self.file, slots.as_flattened_mut().as_flattened_mut(), start);
        let first = (key >> 60) as usize;
        let places = (first..SLOTS).chain(0..first);
        places.map(move |place| (start + place as u64 * SLOT_LEN, Slot::from_bytes(slots[place])))
    }

    pub fn write(&self, offset: u64, slot: Slot) -> io::Result<()> {
        portable::write_at(&self.file, slot.to_bytes().as_flattened(), offset).map(drop)
    }
}
