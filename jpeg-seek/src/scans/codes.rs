//! Reading one symbol after the other, with tables that are quick to build: a progressive file has one for each scan.

use crate::stream::{BAD_CODE, Bits};
use crate::{Error, Result};

const LOOKUP_BITS: usize = 9;
const MAX_CODE_LEN: usize = 16;

#[derive(Clone, Copy, Default)]
#[repr(C, align(4))]
pub(super) struct Symbol {
    /// The zeros before a coefficient.
    pub run: u8,
    /// The bits of its magnitude.
    pub size: u8,
    pub code_len: u8,
    /// The bits of code and magnitude together. It is 0 where a look-up cannot tell the symbol.
    pub len: u8,
}

impl Symbol {
    fn new(byte: u8, code_len: usize) -> Self {
        let (size, code_len) = (byte & 15, code_len as u8);
        Self { run: byte >> 4, size, code_len, len: code_len + size }
    }

    /// Whether it ends the band of a block, and perhaps of some more.
    #[inline(always)]
    pub fn is_end(self) -> bool {
        self.size == 0 && self.run < 15
    }
}

pub(super) struct Codes {
    short: [Symbol; 1 << LOOKUP_BITS],
    /// For each length, from 1: the first code that is not in use, and what turns a code into the place of its symbol.
    lengths: [(usize, usize); MAX_CODE_LEN],
    symbols: [u8; 256],
}

impl Codes {
    /// From the counts and symbols of a table.
    #[inline(always)]
    pub fn new(source: &[u8]) -> Result<Self> {
        let (counts, symbols) = source.split_at(MAX_CODE_LEN);
        let mut codes = Self { short: [Symbol::default(); _], lengths: [(0, 0); _], symbols: [0; _] };
        codes.symbols[..symbols.len()].copy_from_slice(symbols);
        let (mut code, mut first_symbol) = (0_usize, 0_usize);
        for (code_len, count) in (1..).zip(counts.iter().map(|&count| usize::from(count))) {
            if code + count > 1 << code_len {
                return Err(Error::Damaged("a Huffman table has too many codes"));
            }
            codes.lengths[code_len - 1] = (code + count, first_symbol.wrapping_sub(code));
            if let Some(spare_bits) = LOOKUP_BITS.checked_sub(code_len) {
                for (code, &byte) in (code..).zip(&symbols[first_symbol..][..count]) {
                    codes.short[code << spare_bits..(code + 1) << spare_bits].fill(Symbol::new(byte, code_len));
                }
            }
            (code, first_symbol) = ((code + count) << 1, first_symbol + count);
        }
        Ok(codes)
    }

    #[cold]
    fn search(&self, bits: u64) -> Option<Symbol> {
        (LOOKUP_BITS + 1..=MAX_CODE_LEN).find_map(|code_len| {
            let (code, (end, to_symbol)) = ((bits >> (64 - code_len)) as usize, self.lengths[code_len - 1]);
            (code < end).then(|| Symbol::new(self.symbols[code.wrapping_add(to_symbol) % 256], code_len))
        })
    }
}

pub(super) struct Reader<'a> {
    bits: Bits<'a>,
    pub bit: usize,
    ahead: u64,
    /// What was left of the read before. It is enough for a code, and is there sooner than `ahead`.
    leftover: u64,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn new(bits: Bits<'a>, bit: usize) -> Self {
        Self { bits, bit, ahead: bits.at(bit), leftover: bits.at(bit) }
    }

    /// The next symbol, which stays where it is.
    #[inline(always)]
    pub fn symbol(&self, codes: &Codes) -> Result<Symbol> {
        let symbol = codes.short[(self.leftover >> (64 - LOOKUP_BITS)) as usize];
        if symbol.len > 0 { Ok(symbol) } else { codes.search(self.ahead).ok_or(BAD_CODE) }
    }

    /// `len` bits, which follow the next `skipped`. Together they are at most [`Bits::VALID`].
    #[inline(always)]
    pub fn number(&self, skipped: u8, len: u8) -> u32 {
        (self.ahead << skipped >> 1 >> (63 - len)) as u32
    }

    /// The coefficient of the next symbol.
    #[inline(always)]
    pub fn value(&self, symbol: Symbol) -> i16 {
        let magnitude = self.number(symbol.code_len, symbol.size) as i32;
        let if_negative = !((self.ahead << symbol.code_len) as i64 >> 63) as i32;
        (magnitude - (if_negative & ((1 << symbol.size) - 1))) as i16
    }

    /// The 64 bits that follow the next `skipped`.
    #[inline(always)]
    pub fn all_after(&self, skipped: u8) -> u64 {
        let bit = self.bit + usize::from(skipped);
        self.bits.at(bit) & !0xFF | self.bits.at(bit + 56) >> 56
    }

    /// Goes on by at most 32 bits.
    #[inline(always)]
    pub fn skip_few(&mut self, len: u8) {
        self.leftover = self.ahead << len;
        self.bit += usize::from(len);
        self.ahead = self.bits.at(self.bit);
    }

    #[inline(always)]
    pub fn skip(&mut self, len: usize) {
        if len <= 32 {
            self.skip_few(len as u8);
        } else {
            *self = Self::new(self.bits, self.bit + len);
        }
    }
}
