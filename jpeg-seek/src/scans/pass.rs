//! One scan: what it holds, and decoding it a run of units at a time.

use std::ops::Range;

use super::band::{Band, Places};
use super::codes::{Codes, Reader};
use crate::kernels::{BLOCK_LEN, Block};
use crate::segments::{Definitions, ScanHeader, nibbles};
use crate::stream::{BAD_CODE, Stream};
use crate::{Error, Header, Result};

const BAD_PROGRESSION: Error = Error::Damaged("a scan has an invalid range of coefficients or bits");

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It is only checked.
    Sequential,
    FirstDc,
    FinerDc,
    FirstAc,
    FinerAc,
}

/// A component of a scan.
#[derive(Clone, Default)]
pub(super) struct Member {
    pub component: usize,
    /// Its blocks in a unit, by their places in an MCU.
    blocks: Range<usize>,
    /// The places of its DC and AC table in the file's list.
    codes: [usize; 2],
}

/// All that is needed to go on decoding.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    pub bit: usize,
    /// Coming blocks whose band has been ended already.
    pub ended: u32,
    /// One for each member.
    pub predictors: [i16; 4],
}

/// The coefficients of one row of MCUs.
pub(super) struct Row {
    pub blocks: Vec<Block>,
    /// For each block, which coefficients are not zero.
    pub nonzero: Vec<u64>,
    pub mcu_len: usize,
    zeros: Places,
}

impl Default for Row {
    fn default() -> Self {
        Self { blocks: Vec::new(), nonzero: Vec::new(), mcu_len: 0, zeros: [0; _] }
    }
}

/// A scan goes through *lines* of *units*. A unit is an MCU, or a block if the scan has only one component.
pub(super) struct Pass {
    pub kind: Kind,
    pub band: Band,
    members: [Member; 4],
    member_count: usize,
    /// Units in an MCU, and in the picture, across and down.
    pub in_mcu: [usize; 2],
    pub units: [usize; 2],
    /// Units from one restart marker to the next, or all of them.
    interval: usize,
    /// Where the stream's `starts` have its first.
    pub first_start: usize,
    /// Whether the file holds its Huffman tables, and does not rely on the standard's.
    pub has_stated_tables: bool,
}

impl Pass {
    /// Adds the tables that it needs to `all_codes`.
    #[inline(always)]
    pub fn new(
        header: &Header<'_>,
        scan: ScanHeader<'_>,
        definitions: &Definitions<'_>,
        all_codes: &mut Vec<Codes>,
    ) -> Result<Self> {
        let (kind, band) = kind_of(header, scan)?;
        let (components, mut members) = (header.components(), <[Member; 4]>::default());
        let mut has_stated_tables = true;
        for (place, &[name, tables]) in scan.components.iter().enumerate() {
            // Some programs give several components one name.
            let is_free = |component: &usize| members[..place].iter().all(|member| member.component != *component);
            let component = (0..components.len()).filter(is_free).find(|&one| components[one].name == name);
            let component = component.ok_or(Error::Damaged("a scan names a component that the picture lacks"))?;
            let first_block = |component| header.sampling().take(component).map(|[x, y]| x * y).sum();
            members[place] =
                Member { component, blocks: first_block(component)..first_block(component + 1), codes: [0; 2] };
            for (class, number) in nibbles(tables).into_iter().enumerate() {
                if matches!(
                    (kind, class),
                    (Kind::Sequential, _) | (Kind::FirstDc, 0) | (Kind::FirstAc | Kind::FinerAc, 1)
                ) {
                    members[place].codes[class] = all_codes.len();
                    has_stated_tables &= definitions.stated_huffman(class, number).is_some();
                    all_codes.push(Codes::new(definitions.huffman(class, number)?)?);
                }
            }
        }
        let (mut in_mcu, mut units) = ([1, 1], header.mcus());
        if scan.components.len() == 1 {
            in_mcu = components[members[0].component].sampling;
            let (pixels, mcu) = ([header.width, header.height], header.mcu_size());
            units = [0, 1].map(|axis| (pixels[axis] * in_mcu[axis]).div_ceil(8 * mcu[axis]));
            members[0].blocks.end = members[0].blocks.start + 1;
        }
        let interval = Some(definitions.restart_interval).filter(|&units| units > 0).unwrap_or(units[0] * units[1]);
        Ok(Self {
            kind,
            band,
            members,
            member_count: scan.components.len(),
            in_mcu,
            units,
            interval,
            first_start: 0,
            has_stated_tables,
        })
    }

    pub fn members(&self) -> &[Member] {
        &self.members[..self.member_count]
    }

    pub fn intervals(&self) -> usize {
        (self.units[0] * self.units[1]).div_ceil(self.interval)
    }

    pub fn block_count(&self) -> usize {
        self.units[0] * self.units[1] * self.members().iter().map(|member| member.blocks.len()).sum::<usize>()
    }

    /// Its lines in a row of MCUs.
    pub fn lines(&self, row: usize) -> Range<usize> {
        row * self.in_mcu[1]..((row + 1) * self.in_mcu[1]).min(self.units[1])
    }

    /// Decodes the part of a line that lies in some MCUs. With `KEEPS` the coefficients are stored.
    /// `finished` gets the place in the stream's `starts` and the last bit of each interval that ends there.
    #[inline(always)]
    #[allow(clippy::too_many_arguments, reason = "they are borrowed from different owners")]
    pub fn run<const KEEPS: bool>(
        &self,
        stream: &Stream,
        codes: &[Codes],
        cursor: &mut Cursor,
        line: usize,
        mcus: Range<usize>,
        row: &mut Row,
        finished: &mut impl FnMut(usize, usize),
    ) -> Result<()> {
        let [mut unit, end] = [mcus.start, mcus.end].map(|mcu| (mcu * self.in_mcu[0]).min(self.units[0]));
        while unit < end {
            let number = line * self.units[0] + unit;
            let (start, since_restart) = (self.first_start + number / self.interval, number % self.interval);
            if since_restart == 0 {
                *cursor = Cursor { bit: stream.starts[start], ..Cursor::default() };
            }
            let len = (end - unit).min(self.interval - since_restart);
            self.decode::<KEEPS>(stream, codes, cursor, line, unit..unit + len, row)?;
            if cursor.bit > stream.starts[start + 1] {
                return Err(stream.too_short());
            }
            if since_restart + len == self.interval || number + len == self.units[0] * self.units[1] {
                finished(start, cursor.bit);
            }
            unit += len;
        }
        Ok(())
    }

    #[inline(always)]
    fn decode<const KEEPS: bool>(
        &self,
        stream: &Stream,
        codes: &[Codes],
        cursor: &mut Cursor,
        line: usize,
        units: Range<usize>,
        row: &mut Row,
    ) -> Result<()> {
        let ([across, down], band) = (self.in_mcu, self.band);
        let corners = Corners {
            next: units.start / across * row.mcu_len + line % down * across + units.start % across,
            left_in_mcu: across - units.start % across,
            across,
            mcu_len: row.mcu_len,
        };
        let (mut reader, mut ended) = (Reader::new(stream.bits(), cursor.bit), cursor.ended);
        let (corners, Member { blocks: first, codes: [_, ac], .. }) = (corners.take(units.len()), &self.members[0]);
        match self.kind {
            Kind::FirstAc => {
                for block in corners.map(|corner| corner + first.start) {
                    let (block, nonzero) = (&mut row.blocks[block], &mut row.nonzero[block]);
                    ended = match ended {
                        0 => band.begin::<KEEPS>(&mut reader, &codes[*ac], block, nonzero)?,
                        _ => ended - 1,
                    };
                }
            }
            Kind::FinerAc => {
                for block in corners.map(|corner| corner + first.start) {
                    let (block, nonzero) = (&mut row.blocks[block], &mut row.nonzero[block]);
                    band.refine::<KEEPS>(&mut reader, &codes[*ac], &mut ended, &mut row.zeros, block, nonzero)?;
                }
            }
            kind => {
                for corner in corners {
                    for (member, predictor) in self.members().iter().zip(&mut cursor.predictors) {
                        for block in &mut row.blocks[corner + member.blocks.start..corner + member.blocks.end] {
                            dc::<KEEPS>(kind, band.shift, &mut reader, codes, member, predictor, block)?;
                        }
                    }
                }
            }
        }
        (cursor.bit, cursor.ended) = (reader.bit, ended);
        Ok(())
    }
}

/// Where each unit of a line starts in its row, but for the blocks of the components before.
struct Corners {
    next: usize,
    left_in_mcu: usize,
    across: usize,
    mcu_len: usize,
}

impl Iterator for Corners {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let corner = self.next;
        (self.next, self.left_in_mcu) = match self.left_in_mcu {
            1 => (corner + 1 + self.mcu_len - self.across, self.across),
            left => (corner + 1, left - 1),
        };
        Some(corner)
    }
}

/// One block of a scan that has DC coefficients.
#[inline(always)]
fn dc<const KEEPS: bool>(
    kind: Kind,
    shift: u8,
    reader: &mut Reader<'_>,
    codes: &[Codes],
    member: &Member,
    predictor: &mut i16,
    block: &mut Block,
) -> Result<()> {
    if kind == Kind::FinerDc {
        if KEEPS {
            block[0] |= (reader.number(0, 1) as i16) << shift;
        }
        reader.skip_few(1);
        return Ok(());
    }
    let symbol = reader.symbol(&codes[member.codes[0]])?;
    if symbol.run > 0 {
        return Err(BAD_CODE);
    }
    *predictor = predictor.wrapping_add(reader.value(symbol));
    reader.skip_few(symbol.len);
    if KEEPS {
        block[0] = *predictor << shift;
    }
    let mut place = if kind == Kind::Sequential { 1 } else { BLOCK_LEN };
    while place < BLOCK_LEN {
        let symbol = reader.symbol(&codes[member.codes[1]])?;
        reader.skip_few(symbol.len);
        place += if symbol.is_end() { BLOCK_LEN } else { usize::from(symbol.run) + 1 };
    }
    Ok(())
}

/// As in libjpeg, a sequential scan has all coefficients whatever its header says.
fn kind_of(header: &Header<'_>, scan: ScanHeader<'_>) -> Result<(Kind, Band)> {
    if !header.is_progressive() {
        return Ok((Kind::Sequential, Band { first: 0, last: BLOCK_LEN - 1, shift: 0 }));
    }
    let ([first, last], [shift_before, shift]) = (scan.band.map(usize::from), nibbles(scan.approximation));
    let kind = match (first, last, shift_before) {
        _ if shift > 13 || shift_before != 0 && shift_before != shift + 1 => return Err(BAD_PROGRESSION),
        (0, 0, 0) => Kind::FirstDc,
        (0, 0, _) => Kind::FinerDc,
        _ if first == 0 || first > last || last >= BLOCK_LEN || scan.components.len() > 1 => {
            return Err(BAD_PROGRESSION);
        }
        (_, _, 0) => Kind::FirstAc,
        _ => Kind::FinerAc,
    };
    Ok((kind, Band { first, last, shift: shift as u8 }))
}
