//! Files with any scans: progressive ones are decoded, and all others checked.
//!
//! The picture is taken a row of MCUs at a time, through all scans. So only that row's coefficients are in memory.

mod band;
mod checkpoints;
mod codes;
mod pass;
mod tidy;

use crate::kernels::{BLOCK_LEN, Kernels};
use crate::segments::{END_OF_IMAGE, START_OF_SCAN, ScanHeader, Segment};
use crate::stream::{ALL_BITS, Stream};
use crate::window::{Quantization, Window, quantization_steps};
use crate::{Error, Header, Result};
use codes::Codes;
use pass::{Cursor, Kind, Pass, Row};

/// Each scan goes over the whole picture, however short it is. Real files have about 10.
const MAX_SCANS: usize = 500;

#[derive(Default)]
pub(crate) struct Scans {
    stream: Stream,
    codes: Vec<Codes>,
    passes: Vec<Pass>,
    /// For each pass: where it is, and the bit of its last checkpoint.
    cursors: Vec<(Cursor, usize)>,
    row: Row,
    /// Whether the scans hold every bit of every coefficient.
    is_complete: bool,
    /// Whether the file states all of its tables, and has only ordinary segments between its scans.
    is_regular: bool,
}

impl Scans {
    /// Finds all scans, and reads their tables and their data.
    #[inline(always)]
    pub fn open(&mut self, kernels: impl Kernels, header: &Header<'_>, quantization: &mut Quantization) -> Result<()> {
        self.stream.clear();
        self.codes.clear();
        self.passes.clear();
        self.is_complete = false;
        self.is_regular = true;
        let (mut definitions, mut rest, count) = (header.definitions, header.data, header.components().len());
        // For each component: whether it has a scan of DC, and the coefficients whose last bit has come.
        let (mut has_begun, mut complete) = ([false; 4], [0_u64; 4]);
        let mut segment = Segment { marker: START_OF_SCAN, body: header.scan };
        loop {
            match segment.marker {
                END_OF_IMAGE if has_begun[..count].iter().all(|&has| has) => return Ok(()),
                END_OF_IMAGE => return Err(Error::Damaged("a component has no data")),
                START_OF_SCAN if self.passes.len() == MAX_SCANS => {
                    return Err(Error::Unsupported("more than 500 scans"));
                }
                START_OF_SCAN => {
                    let mut pass = Pass::new(header, ScanHeader::parse(segment.body)?, &definitions, &mut self.codes)?;
                    let (first_bit, begins) =
                        (self.stream.bit_len(), matches!(pass.kind, Kind::Sequential | Kind::FirstDc));
                    pass.first_start = self.stream.starts.len();
                    rest = self.stream.append(kernels, rest, pass.intervals(), ALL_BITS)?;
                    // A block takes at least one bit there, so a small file cannot claim much time or memory.
                    if begins && self.stream.bit_len() - first_bit < pass.block_count() {
                        return Err(self.stream.too_short());
                    }
                    for component in pass.members().iter().map(|member| member.component) {
                        if begins && !std::mem::replace(&mut has_begun[component], true) {
                            let table = definitions.quantization(header.components()[component].quantization)?;
                            quantization[component] = quantization_steps(table);
                        }
                        if pass.band.shift == 0 {
                            complete[component] |= pass.band.mask();
                        }
                    }
                    self.is_regular &= pass.has_stated_tables;
                    self.passes.push(pass);
                }
                _ => definitions.read(segment)?,
            }
            if (0..count).all(|component| has_begun[component] && complete[component] == u64::MAX) {
                // Whatever follows adds nothing, so not even the end marker is needed.
                self.is_complete = true;
                return Ok(());
            }
            self.is_regular &= Segment::is_next_and_ordinary(rest);
            segment = Segment::next(&mut rest)?;
        }
    }

    pub fn is_flawless(&self) -> bool {
        self.is_complete && self.is_regular && self.stream.ends_file && !self.stream.is_misnumbered
    }

    fn start(&mut self, header: &Header<'_>) {
        self.cursors.clear();
        self.cursors.resize(self.passes.len(), Default::default());
        self.row.mcu_len = header.sampling().map(|[across, down]| across * down).sum();
        let len = header.mcus()[0] * self.row.mcu_len;
        self.row.blocks.clear();
        self.row.blocks.resize(len, [0; BLOCK_LEN]);
        self.row.nonzero.clear();
        self.row.nonzero.resize(len, 0);
    }

    /// Decodes all of the data, which checks it and gives the checkpoints, and paints a window on the way.
    /// `finished` is that of [`Pass::run`].
    #[inline(always)]
    pub fn survey(
        &mut self,
        kernels: impl Kernels,
        header: &Header<'_>,
        window: &mut Window<'_>,
        bytes: &mut Vec<u8>,
        mut finished: impl FnMut(usize, usize),
    ) -> Result<()> {
        self.start(header);
        let ([across, down], lines) = (header.mcus(), self.passes.iter().map(|pass| pass.units[1]).sum());
        let stride = checkpoints::choose_stride(across, lines, self.stream.bit_len());
        bytes.clear();
        checkpoints::write_number(bytes, stride as u32);
        for row in 0..down {
            let wanted = if window.rows.contains(&row) { window.columns.clone() } else { 0..0 };
            for (pass, (cursor, bit_before)) in self.passes.iter().zip(&mut self.cursors) {
                for line in pass.lines(row) {
                    let mut mcu = 0;
                    while mcu < across {
                        if mcu % stride == 0 {
                            checkpoints::write(bytes, pass, cursor, std::mem::replace(bit_before, cursor.bit));
                        }
                        let edge = [wanted.start, wanted.end].into_iter().find(|&edge| edge > mcu).unwrap_or(across);
                        let mcus = mcu..edge.min((mcu / stride + 1) * stride);
                        mcu = mcus.end;
                        let (stream, codes, row) = (&self.stream, &self.codes, &mut self.row);
                        if wanted.contains(&mcus.start) {
                            pass.run::<true>(stream, codes, cursor, line, mcus, row, &mut finished)?;
                        } else {
                            pass.run::<false>(stream, codes, cursor, line, mcus, row, &mut finished)?;
                        }
                    }
                }
            }
            self.finish_row(kernels, row, window);
        }
        Ok(())
    }

    /// Decodes a window from checkpoints.
    #[inline(always)]
    pub fn revisit(
        &mut self,
        kernels: impl Kernels,
        header: &Header<'_>,
        window: &mut Window<'_>,
        mut bytes: &[u8],
    ) -> Result<()> {
        self.start(header);
        let (across, stride) = (header.mcus()[0], checkpoints::read_number(&mut bytes)?.max(1) as usize);
        let (wanted, first) = (window.columns.clone(), window.columns.start / stride * stride);
        for row in 0..window.rows.end {
            for (pass, (checkpoint, _)) in self.passes.iter().zip(&mut self.cursors) {
                for line in pass.lines(row) {
                    for mcu in (0..across).step_by(stride) {
                        checkpoints::read(&mut bytes, pass, checkpoint)?;
                        if mcu == first && row >= window.rows.start {
                            let (stream, codes, row, mut cursor) =
                                (&self.stream, &self.codes, &mut self.row, *checkpoint);
                            let ignore = &mut |_, _| {};
                            let passed =
                                pass.run::<false>(stream, codes, &mut cursor, line, first..wanted.start, row, ignore);
                            let kept = pass.run::<true>(stream, codes, &mut cursor, line, wanted.clone(), row, ignore);
                            passed.and(kept).map_err(|_| Error::Checkpoints)?;
                        }
                    }
                }
            }
            self.finish_row(kernels, row, window);
        }
        Ok(())
    }

    #[inline(always)]
    fn finish_row(&mut self, kernels: impl Kernels, row: usize, window: &mut Window<'_>) {
        let Row { blocks, nonzero, mcu_len, .. } = &mut self.row;
        if window.rows.contains(&row) {
            window.paint(kernels, row, 0, blocks);
            blocks[window.columns.start * *mcu_len..window.columns.end * *mcu_len].fill([0; BLOCK_LEN]);
        }
        nonzero.fill(0);
    }
}
