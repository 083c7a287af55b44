//! A file as a row of segments, and the tables that they define.

use crate::{Error, Result, standard};

pub(crate) const HUFFMAN_TABLES: u8 = 0xC4;
pub(crate) const END_OF_IMAGE: u8 = 0xD9;
pub(crate) const START_OF_SCAN: u8 = 0xDA;
pub(crate) const QUANTIZATION_TABLES: u8 = 0xDB;
pub(crate) const RESTART_INTERVAL: u8 = 0xDD;
pub(crate) const JFIF: u8 = 0xE0;
pub(crate) const EXIF: u8 = 0xE1;
pub(crate) const ADOBE: u8 = 0xEE;

pub(crate) const BAD_LENGTH: Error = Error::Damaged("a segment has the wrong length");

#[derive(Clone, Copy)]
pub(crate) struct Segment<'a> {
    pub marker: u8,
    pub body: &'a [u8],
}

impl<'a> Segment<'a> {
    /// Takes the next one off. As libjpeg does, it passes over fill bytes, stray bytes and markers that have no body.
    pub fn next(rest: &mut &'a [u8]) -> Result<Self> {
        loop {
            match **rest {
                [0xFF, 0x00 | 0x01 | 0xD0..=0xD7 | 0xFF, ..] | [0x00..=0xFE, _, ..] => *rest = &rest[1..],
                [0xFF, 0xD8, ..] => return Err(Error::Damaged("another picture starts within it")),
                [0xFF, END_OF_IMAGE, ..] => return Ok(Self { marker: END_OF_IMAGE, body: &[] }),
                [0xFF, marker, high, low, ref after @ ..] => {
                    let len = usize::from(u16::from_be_bytes([high, low])).saturating_sub(2);
                    let (body, after) = after.split_at_checked(len).ok_or(Error::Cut)?;
                    *rest = after;
                    return Ok(Self { marker, body });
                }
                _ => return Err(Error::Cut),
            }
        }
    }

    /// Whether the bytes start with a segment of a kind that may stand before any scan, with nothing stray before it.
    pub fn is_next_and_ordinary(bytes: &[u8]) -> bool {
        matches!(
            *bytes,
            [0xFF, HUFFMAN_TABLES | START_OF_SCAN | QUANTIZATION_TABLES | RESTART_INTERVAL | 0xE0..=0xEF | 0xFE, ..]
        )
    }

    pub fn append_to(self, file: &mut Vec<u8>) {
        file.extend([0xFF, self.marker]);
        file.extend((self.body.len() as u16 + 2).to_be_bytes());
        file.extend_from_slice(self.body);
    }
}

/// What is in force at some point of a file.
#[derive(Clone, Copy, Default)]
pub(crate) struct Definitions<'a> {
    quantization: [Option<&'a [u8]>; 4],
    huffman: [[Option<&'a [u8]>; 4]; 2],
    /// MCUs from one restart marker to the next, or 0.
    pub restart_interval: usize,
}

impl<'a> Definitions<'a> {
    /// Other segments than those of tables and of the restart interval change nothing.
    pub fn read(&mut self, Segment { marker, body }: Segment<'a>) -> Result<()> {
        match marker {
            HUFFMAN_TABLES => self.read_huffman(body),
            QUANTIZATION_TABLES => self.read_quantization(body),
            RESTART_INTERVAL => {
                self.restart_interval = u16::from_be_bytes(body.try_into().map_err(|_| BAD_LENGTH)?).into();
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn read_quantization(&mut self, mut body: &'a [u8]) -> Result<()> {
        while let Some(&name) = body.split_off_first() {
            let slot = self.quantization.get_mut(usize::from(name & 15)).filter(|_| name >> 4 <= 1);
            let table = body.split_off(..if name >> 4 == 0 { 64 } else { 128 }).ok_or(BAD_LENGTH)?;
            *slot.ok_or(Error::Damaged("a quantization table has an invalid number"))? = Some(table);
        }
        Ok(())
    }

    fn read_huffman(&mut self, mut body: &'a [u8]) -> Result<()> {
        while let Some(&name) = body.split_off_first() {
            let slot =
                self.huffman.get_mut(usize::from(name >> 4)).and_then(|class| class.get_mut(usize::from(name & 15)));
            let symbols: usize = body.get(..16).ok_or(BAD_LENGTH)?.iter().map(|&count| usize::from(count)).sum();
            let table = body.split_off(..16 + symbols).filter(|_| symbols <= 256).ok_or(BAD_LENGTH)?;
            *slot.ok_or(Error::Damaged("a Huffman table has an invalid number"))? = Some(table);
        }
        Ok(())
    }

    /// 64 values in zigzag order, of one byte each or two.
    pub fn quantization(&self, number: usize) -> Result<&'a [u8]> {
        self.quantization.get(number).copied().flatten().ok_or(Error::Damaged("a quantization table is missing"))
    }

    /// The counts and symbols of a table that the file holds. `class` is 0 for DC and 1 for AC.
    pub fn stated_huffman(&self, class: usize, number: usize) -> Option<&'a [u8]> {
        self.huffman[class].get(number).copied().flatten()
    }

    pub fn huffman(&self, class: usize, number: usize) -> Result<&'a [u8]> {
        let implied = standard::HUFFMAN[class].get(number).copied();
        self.stated_huffman(class, number).or(implied).ok_or(Error::Damaged("a Huffman table is missing"))
    }
}

/// The body of a segment that starts a scan.
#[derive(Clone, Copy)]
pub(crate) struct ScanHeader<'a> {
    /// The name of each component, and the numbers of its DC and AC table in one byte.
    pub components: &'a [[u8; 2]],
    /// The first and the last coefficient.
    pub band: [u8; 2],
    /// The lowest bit of the scan before, and of this one, in one byte.
    pub approximation: u8,
}

impl<'a> ScanHeader<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self> {
        match *body {
            [count @ 1..=4, ref components @ .., first, last, approximation]
                if components.len() == 2 * usize::from(count) =>
            {
                Ok(Self { components: components.as_chunks().0, band: [first, last], approximation })
            }
            _ => Err(BAD_LENGTH),
        }
    }
}

/// The two numbers that share a byte, the high one first.
pub(crate) fn nibbles(byte: u8) -> [usize; 2] {
    [byte >> 4, byte & 15].map(usize::from)
}
