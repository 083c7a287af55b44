//! The files whose pixels this crate gives.

use crate::segments::{ScanHeader, nibbles};
use crate::{Error, Header, Rect, Result};

/// The header of a JPEG that this crate can decode. It borrows the file, and parsing it allocates nothing.
#[derive(Clone, Copy)]
pub struct Jpeg<'a> {
    pub(crate) header: Header<'a>,
    /// Luma blocks across and down in one MCU. Each chroma component has one block.
    pub(crate) sampling: [usize; 2],
    /// Across and down.
    pub(crate) mcus: [usize; 2],
}

impl<'a> Jpeg<'a> {
    /// Reads the segments up to the start of the first scan.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        Header::parse(file)?.try_into()
    }

    /// What it shares with JPEGs of other kinds.
    pub fn header(&self) -> &Header<'a> {
        &self.header
    }

    /// The whole picture.
    pub fn rect(&self) -> Rect {
        self.header.rect()
    }

    /// Whether it has only luma.
    pub fn is_grey(&self) -> bool {
        self.header.components().len() == 1
    }

    /// Whether chroma has one sample for two pixels, across and down.
    pub fn is_subsampled(&self) -> [bool; 2] {
        self.sampling.map(|factor| factor == 2)
    }

    /// The EXIF data, from its TIFF header on. This crate does not apply its orientation.
    pub fn exif(&self) -> Option<&'a [u8]> {
        self.header.exif
    }

    pub(crate) fn mcu_count(&self) -> usize {
        self.mcus[0] * self.mcus[1]
    }

    /// The component of each block of an MCU.
    pub(crate) fn mcu_blocks(&self) -> &'static [usize] {
        match (self.is_grey(), self.sampling[0] * self.sampling[1]) {
            (true, _) => &[0],
            (_, 1) => &[0, 1, 2],
            (_, 2) => &[0, 0, 1, 2],
            _ => &[0, 0, 0, 0, 1, 2],
        }
    }

    /// In a sequential file: MCUs from one restart marker to the next, or all of them.
    pub(crate) fn restart_interval(&self) -> usize {
        match self.header.definitions.restart_interval {
            0 => self.mcu_count(),
            interval => interval,
        }
    }
}

impl<'a> TryFrom<Header<'a>> for Jpeg<'a> {
    type Error = Error;

    fn try_from(header: Header<'a>) -> Result<Self> {
        let sampling = match *header.components() {
            [_] => [1, 1],
            [_, _, _] if header.is_rgb() => return Err(Error::Unsupported("RGB components")),
            [luma, blue, red] => match [luma.sampling, blue.sampling, red.sampling] {
                [[1 | 2, 1 | 2], [1, 1], [1, 1]] => luma.sampling,
                _ => return Err(Error::Unsupported("unusual sampling factors")),
            },
            _ => return Err(Error::Unsupported("other than one or three components")),
        };
        if !header.is_progressive() {
            check_only_scan(&header)?;
        }
        Ok(Self { header, sampling, mcus: header.mcus() })
    }
}

fn check_only_scan(header: &Header<'_>) -> Result<()> {
    let (scan, definitions) = (ScanHeader::parse(header.scan)?, &header.definitions);
    if !header.components().iter().map(|one| one.name).eq(scan.components.iter().map(|[name, _]| *name)) {
        return Err(Error::Unsupported("components in separate scans"));
    }
    if (scan.band, scan.approximation) != ([0, 63], 0) {
        return Err(Error::Unsupported("a scan of some coefficients only"));
    }
    for (component, &[_, tables]) in header.components().iter().zip(scan.components) {
        definitions.quantization(component.quantization)?;
        for (class, number) in nibbles(tables).into_iter().enumerate() {
            definitions.stated_huffman(class, number).ok_or(Error::Unsupported("implied Huffman tables"))?;
        }
    }
    Ok(())
}

impl std::fmt::Debug for Jpeg<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Rect { width, height, .. }, count) = (self.rect(), self.header.components().len());
        write!(f, "Jpeg({width}x{height}, {count} components, sampling {:?})", self.sampling)
    }
}
