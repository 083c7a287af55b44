//! Huffman tables in which one look-up gives a whole coefficient, and often two.
//!
//! Their size is a trade: the loop waits for every look-up that misses the first-level cache.

use crate::boxed::boxed_array;
use crate::stream::Bits;
use crate::{Error, Result};

/// The bits of a look-up in a table of single symbols, which serves a block's first and last place, and in one of pairs.
const SINGLE_BITS: usize = 8;
const PAIR_BITS: usize = 11;

/// How many look-ups follow one read of the stream.
pub(crate) const LOOKUPS_PER_READ: usize = 3;
const MAX_FAST_LEN: usize = Bits::VALID / LOOKUPS_PER_READ;

/// Bits that the look-up cannot tell add this to a lane's place, and it waits there until the loop has stopped.
/// As an `i16` it is negative, so the end of the block does not hold it back.
pub(crate) const TRAP: u16 = 0xC000;

/// Four for DC and four for AC. Each has room for a table of single symbols, and then for one of pairs.
const SLOTS: usize = 8;
const SLOT_LEN: usize = 4096;
const PAIRS_START: usize = 512;

/// What the first bits of a code and its magnitude mean.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub(crate) struct Entry {
    /// The zeros before the coefficient. The end of a block is a run that overshoots it.
    pub run: i16,
    /// Added to the entry's `len` bits, it gives the coefficient. The magnitude's first bit, its sign, is part of the look-up.
    bias: i16,
    /// In a table of pairs, a short coefficient with no zeros may come before that one, and is counted in `len` and `run`.
    /// Otherwise this is a 0, which is harmless to store.
    pub lead: i16,
    /// The bits of code and magnitude together.
    pub len: u8,
    /// The rest of 64 bits. Loading it is quicker than working it out.
    unused_len: u8,
}

impl Entry {
    /// Ends the block, in place of bits that are no code.
    pub const FAULT: Self = Self { run: 63, bias: 0, lead: 0, len: 1, unused_len: 63 };

    /// Consumes nothing, and stays at its place.
    const WAIT: Self = Self { run: -1, len: 0, ..Self::FAULT };

    /// For the bits that the look-up cannot tell.
    const UNKNOWN: Self = Self { run: TRAP as i16 - 1, ..Self::WAIT };

    /// `bits` starts with a code of `code_len` bits that stands for `symbol`.
    #[inline(always)]
    fn new(symbol: u8, is_dc: bool, code_len: usize, bits: u64) -> Self {
        let size = usize::from(symbol & 15);
        let run = if !is_dc && size == 0 && symbol != 0xF0 { 63 } else { symbol >> 4 };
        let code_part = (bits >> (64 - code_len)) << size;
        let is_negative = (bits << code_len) >> 63 == 0;
        let bias = code_part.wrapping_neg().wrapping_sub(u64::from(is_negative) * ((1 << size) - 1));
        let len = (code_len + size) as u8;
        Self { run: run.into(), bias: bias as i16, lead: 0, len, unused_len: 64 - len }
    }

    #[inline(always)]
    pub fn value(&self, bits: u64) -> i16 {
        (bits.wrapping_shr(self.unused_len.into()) as i16).wrapping_add(self.bias)
    }
}

/// Names a table by the place of its first entry. That is chosen so that its low 6 bits are also the look-up's shift.
pub(crate) type TableId = u16;

const fn table_id(start: usize, bits: usize) -> TableId {
    (start + 64 - bits) as TableId
}

/// Any `u16` is in range, so that the hot loops need no check. Most of it is never touched.
pub(crate) type Entries = [Entry; 1 << TableId::BITS];

#[inline(always)]
pub(crate) fn look_up(entries: &Entries, table: TableId, bits: u64) -> &Entry {
    &entries[usize::from(table.wrapping_add(bits.wrapping_shr(table.into()) as u16))]
}

/// The first bits of a symbol, as far as they settle its entry: the code, and the sign if there is one.
#[derive(Clone, Copy)]
struct Prefix {
    bits: usize,
    len: usize,
    entry: Entry,
}

impl Prefix {
    /// Its entries, in a table with a look-up of so many bits.
    #[inline(always)]
    fn entries(self, table: &mut [Entry], lookup_bits: usize) -> &mut [Entry] {
        &mut table[self.bits << (lookup_bits - self.len)..][..1 << (lookup_bits - self.len)]
    }
}

/// All tables of a file. One that the file before had too is not built again.
pub(crate) struct Tables {
    pub entries: Box<Entries>,
    /// The counts and symbols that each slot was built from.
    sources: [Vec<u8>; SLOTS],
    /// For each length, from 1: the first 16-bit code that is longer, and what turns a code into the place of its symbol.
    long_codes: [[(i32, i32); 16]; SLOTS],
    /// The short ones of the table that is being built, in the order of their codes.
    prefixes: Vec<Prefix>,
}

impl Tables {
    /// The table of a lane that is idle or trapped.
    pub const WAIT: TableId = table_id(SLOTS * SLOT_LEN, 1);

    /// From an AC table, its table of pairs.
    pub const fn with_pairs(table: TableId) -> TableId {
        table - table_id(0, SINGLE_BITS) + table_id(PAIRS_START, PAIR_BITS)
    }

    pub fn new() -> Self {
        let mut entries: Box<Entries> = boxed_array();
        entries[Self::WAIT.into()..][..2].fill(Entry::WAIT);
        Self { entries, sources: Default::default(), long_codes: Default::default(), prefixes: Vec::new() }
    }

    /// `class` is 0 for DC and 1 for AC.
    #[inline(always)]
    pub fn load(&mut self, class: usize, number: usize, source: &[u8]) -> Result<TableId> {
        let slot = 4 * class + number;
        let table = table_id(slot * SLOT_LEN, SINGLE_BITS);
        if self.sources[slot] != source {
            self.sources[slot].clear();
            self.list_prefixes(slot, source)?;
            self.sources[slot].extend_from_slice(source);
            self.fill(table, SINGLE_BITS);
            if class == 1 {
                self.fill(Self::with_pairs(table), PAIR_BITS);
                self.add_pairs(Self::with_pairs(table));
            }
        }
        Ok(table)
    }

    #[inline(always)]
    fn list_prefixes(&mut self, slot: usize, source: &[u8]) -> Result<()> {
        let (is_dc, (counts, symbols)) = (slot < 4, source.split_at(16));
        if is_dc && symbols.iter().any(|&size| size > 15) {
            return Err(Error::Damaged("a DC table has an invalid symbol"));
        }
        self.prefixes.clear();
        let (mut code, mut first_symbol) = (0, 0);
        for (code_len, count) in (1..17).zip(counts.iter().map(|&count| usize::from(count))) {
            // The code of all ones is reserved, since the padding looks like it.
            if count > 0 && code + count >= 1 << code_len {
                return Err(Error::Damaged("a Huffman table has too many codes"));
            }
            self.long_codes[slot][code_len - 1] =
                (((code + count) << (16 - code_len)) as i32, first_symbol as i32 - code as i32);
            for (code, &symbol) in (code..).zip(&symbols[first_symbol..][..count]).filter(|_| code_len <= PAIR_BITS) {
                let sign_bits = usize::from(symbol & 15 > 0);
                for bits in code << sign_bits..(code + 1) << sign_bits {
                    let len = code_len + sign_bits;
                    let entry = Entry::new(symbol, is_dc, code_len, (bits as u64) << (64 - len));
                    if usize::from(entry.len) <= MAX_FAST_LEN {
                        self.prefixes.push(Prefix { bits, len, entry });
                    }
                }
            }
            (code, first_symbol) = ((code + count) << 1, first_symbol + count);
        }
        Ok(())
    }

    #[inline(always)]
    fn fill(&mut self, table: TableId, lookup_bits: usize) {
        let table = &mut self.entries[table.into()..][..1 << lookup_bits];
        table.fill(Entry::UNKNOWN);
        for prefix in self.prefixes.iter().filter(|prefix| prefix.len <= lookup_bits) {
            prefix.entries(table, lookup_bits).fill(prefix.entry);
        }
    }

    /// Where a whole symbol leaves enough of the look-up to tell the next one too, one entry stands for both.
    #[inline(always)]
    fn add_pairs(&mut self, table: TableId) {
        let table = &mut self.entries[table.into()..][..1 << PAIR_BITS];
        for first in
            self.prefixes.iter().filter(|first| first.entry.run == 0 && usize::from(first.entry.len) < PAIR_BITS)
        {
            let len = usize::from(first.entry.len);
            // Each magnitude of that sign.
            for bits in first.bits << (len - first.len)..(first.bits + 1) << (len - first.len) {
                let lead = first.entry.value((bits as u64) << (64 - len));
                // The codes grow longer, so once one does not fit even without a sign, no other does.
                for second in self.prefixes.iter().take_while(|second| len + second.len <= PAIR_BITS + 1) {
                    let total = first.entry.len + second.entry.len;
                    if len + second.len <= PAIR_BITS && usize::from(total) <= MAX_FAST_LEN {
                        let bias = second.entry.bias.wrapping_sub((bits << second.entry.len) as i16);
                        let entry = Entry { run: 1 + second.entry.run, bias, lead, len: total, unused_len: 64 - total };
                        let pair = Prefix { bits: bits << second.len | second.bits, len: len + second.len, entry };
                        pair.entries(table, PAIR_BITS).fill(entry);
                    }
                }
            }
        }
    }

    /// One symbol, without a look-up. It is `None` if the bits start with no code.
    #[inline(always)]
    pub fn search(&self, table: TableId, bits: u64) -> Option<Entry> {
        let (slot, first_16) = (usize::from(table) / SLOT_LEN, (bits >> 48) as i32);
        let codes = self.long_codes.get(slot)?;
        // A binary search that does not branch.
        let shorter = [8, 4, 2, 1]
            .iter()
            .fold(0, |found, step| found + step * usize::from(first_16 >= codes[found + step - 1].0));
        let place = (first_16 < codes[shorter].0).then(|| (first_16 >> (15 - shorter)) + codes[shorter].1)?;
        Some(Entry::new(*self.sources[slot].get(16 + place as usize)?, slot < 4, shorter + 1, bits))
    }
}
