//! Writes a file again with only what decoding needs, for a decoder that is less lenient than this one.

use super::Scans;
use crate::kernels::Portable;
use crate::segments::{
    ADOBE, END_OF_IMAGE, HUFFMAN_TABLES, JFIF, QUANTIZATION_TABLES, RESTART_INTERVAL, START_OF_SCAN, Segment,
};
use crate::window::Window;
use crate::{Header, Planes, Result, standard};

impl Header<'_> {
    /// Checks that the file holds all its pixels, and replaces `file` with a tidy copy for another decoder: one with its
    /// tables and its end marker, and without metadata, stray bytes and padding.
    ///
    /// After an error `file` has a tidy header and then the data as it was, from which some pixels may be saved.
    pub fn tidy(&self, file: &mut Vec<u8>) -> Result<()> {
        Scans::default().tidy(self, file)
    }
}

impl Scans {
    fn tidy(&mut self, header: &Header<'_>, file: &mut Vec<u8>) -> Result<()> {
        let checked = self.used_bits(header);
        file.clear();
        file.extend([0xFF, 0xD8]);
        append_implied_tables(header, file);
        let mut rest = header.segments;
        let ends = match checked {
            Ok(ends) => ends,
            Err(error) => {
                copy_until_scan(header, &mut rest, file)?;
                file.extend_from_slice(rest);
                return Err(error);
            }
        };
        for pass in &self.passes {
            // The data of the scan before is passed over like stray bytes.
            copy_until_scan(header, &mut rest, file)?;
            for (number, start) in (pass.first_start..).take(pass.intervals()).enumerate() {
                if number > 0 {
                    file.extend([0xFF, 0xD0 + ((number - 1) % 8) as u8]);
                }
                for &byte in &self.stream.bytes()[self.stream.starts[start] / 8..ends[start].div_ceil(8)] {
                    file.extend_from_slice(&[byte, 0][..1 + usize::from(byte == 0xFF)]);
                }
            }
        }
        file.extend([0xFF, END_OF_IMAGE]);
        Ok(())
    }

    /// For each of the stream's `starts`, the bit at which decoding ends.
    fn used_bits(&mut self, header: &Header<'_>) -> Result<Vec<usize>> {
        let (mut quantization, mut planes) = ([[0; _]; _], Planes::default());
        self.open(Portable, header, &mut quantization)?;
        let (mut ends, window) = (self.stream.starts.clone(), &mut Window::empty(&quantization, &mut planes));
        self.survey(Portable, header, window, &mut Vec::new(), |start, end| ends[start] = end)?;
        Ok(ends)
    }
}

fn append_implied_tables(header: &Header<'_>, file: &mut Vec<u8>) {
    for (class, tables) in standard::HUFFMAN.into_iter().enumerate() {
        for (number, table) in tables.into_iter().enumerate() {
            if header.definitions.stated_huffman(class, number).is_none() {
                let body = [&[(class << 4 | number) as u8], table].concat();
                Segment { marker: HUFFMAN_TABLES, body: &body }.append_to(file);
            }
        }
    }
}

/// Up to the header of the next scan, which is included.
fn copy_until_scan(header: &Header<'_>, rest: &mut &[u8], file: &mut Vec<u8>) -> Result<()> {
    let is_before_data = rest.len() == header.segments.len();
    loop {
        let segment = Segment::next(rest)?;
        let is_needed = match segment.marker {
            HUFFMAN_TABLES | QUANTIZATION_TABLES | RESTART_INTERVAL | START_OF_SCAN => true,
            0xC0..=0xC2 => is_before_data,
            JFIF => is_before_data && segment.body.starts_with(b"JFIF\0"),
            ADOBE => is_before_data && segment.body.starts_with(b"Adobe") && segment.body.len() >= 12,
            _ => false,
        };
        if is_needed {
            segment.append_to(file);
        }
        if segment.marker == START_OF_SCAN {
            if !header.is_progressive() {
                // All coefficients and all their bits.
                file.truncate(file.len() - 3);
                file.extend([0, 63, 0]);
            }
            return Ok(());
        }
    }
}
