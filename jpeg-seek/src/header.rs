//! What the segments before the first scan say, for a JPEG of any layout.

use crate::segments::{
    ADOBE, BAD_LENGTH, Definitions, END_OF_IMAGE, EXIF, JFIF, START_OF_SCAN, ScanHeader, Segment, nibbles,
};
use crate::{Error, Rect, Result, exif};

/// The header of any 8-bit JPEG with Huffman coding, also of one that is no [`Jpeg`](crate::Jpeg), such as CMYK.
///
/// It is as lenient as libjpeg-turbo. It borrows the file, and parsing it allocates nothing.
#[derive(Clone, Copy, Default)]
pub struct Header<'a> {
    pub(crate) width: usize,
    pub(crate) height: usize,
    is_progressive: bool,
    components: [Component; 4],
    component_count: usize,
    pub(crate) definitions: Definitions<'a>,
    /// All that follows the start marker.
    pub(crate) segments: &'a [u8],
    /// The body of the first scan's segment, and all that follows it.
    pub(crate) scan: &'a [u8],
    pub(crate) data: &'a [u8],
    pub(crate) exif: Option<&'a [u8]>,
    is_jfif: bool,
    adobe_transform: Option<u8>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Component {
    pub name: u8,
    /// Its blocks in one MCU, across and down.
    pub sampling: [usize; 2],
    /// The number of its table.
    pub quantization: usize,
}

impl<'a> Header<'a> {
    /// Reads the segments up to the start of the first scan.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let mut rest = file.strip_prefix(&[0xFF, 0xD8]).ok_or(Error::Unsupported("it is no JPEG"))?;
        let mut header = Self { segments: rest, ..Self::default() };
        loop {
            let segment @ Segment { marker, body } = Segment::next(&mut rest)?;
            match marker {
                0xC0..=0xC2 => header.read_frame(body, marker == 0xC2)?,
                0xC3 => return Err(Error::Unsupported("lossless coding")),
                0xC5..=0xC7 => return Err(Error::Unsupported("hierarchical coding")),
                0xC9..=0xCB | 0xCD..=0xCF => return Err(Error::Unsupported("arithmetic coding")),
                END_OF_IMAGE => return Err(Error::Damaged("it ends before its first scan")),
                START_OF_SCAN if header.component_count == 0 => {
                    return Err(Error::Damaged("its scan comes before its frame header"));
                }
                START_OF_SCAN => return ScanHeader::parse(body).map(|_| Self { scan: body, data: rest, ..header }),
                JFIF => header.is_jfif |= body.starts_with(b"JFIF\0"),
                EXIF => header.exif = header.exif.or(body.strip_prefix(b"Exif\0\0")),
                ADOBE if body.starts_with(b"Adobe") => header.adobe_transform = body.get(11).copied(),
                _ => header.definitions.read(segment)?,
            }
        }
    }

    fn read_frame(&mut self, body: &[u8], is_progressive: bool) -> Result<()> {
        let (&[precision, h1, h0, w1, w0, count], components) = body.split_first_chunk().ok_or(BAD_LENGTH)?;
        (self.width, self.height) = (u16::from_be_bytes([w1, w0]).into(), u16::from_be_bytes([h1, h0]).into());
        match (precision, self.width, self.height, count) {
            _ if self.component_count > 0 => Err(Error::Damaged("it has two frame headers")),
            _ if count == 0 || components.len() != 3 * usize::from(count) => Err(BAD_LENGTH),
            (8, 0, ..) => Err(Error::Damaged("its width is 0")),
            (8, _, 0, _) => Err(Error::Unsupported("a height that follows the scan (DNL)")),
            (8, .., 5..) => Err(Error::Unsupported("more than four components")),
            (8, ..) => Ok(()),
            (12, ..) => Err(Error::Unsupported("12-bit samples")),
            _ => Err(Error::Unsupported("samples of other than 8 bits")),
        }?;
        (self.component_count, self.is_progressive) = (count.into(), is_progressive);
        for (component, &[name, factors, table]) in self.components.iter_mut().zip(components.as_chunks().0) {
            if !nibbles(factors).iter().all(|factor| (1..=4).contains(factor)) {
                return Err(Error::Damaged("a sampling factor is not from 1 to 4"));
            }
            let sampling = if count == 1 { [1, 1] } else { nibbles(factors) };
            *component = Component { name, sampling, quantization: table.into() };
        }
        Ok(())
    }

    /// The whole picture, as it is stored.
    pub fn rect(&self) -> Rect {
        Rect { left: 0, top: 0, width: self.width, height: self.height }
    }

    /// For each component, its blocks in one MCU, across and down.
    pub fn sampling(&self) -> impl ExactSizeIterator<Item = [usize; 2]> {
        self.components().iter().map(|component| component.sampling)
    }

    /// Whether its scans each add detail to the whole picture.
    pub fn is_progressive(&self) -> bool {
        self.is_progressive
    }

    /// Whether it keeps to the standard where this crate does not mind and libjpeg does: it has only known segments, each
    /// of its stated length, its components have different names, and no side is over 65,500.
    pub fn is_plain(&self) -> bool {
        const MOST_PIXELS_ALONG_A_SIDE: usize = 65_500;
        let mut rest = self.segments;
        while let [0xFF, marker, high, low, ..] = *rest
            && matches!(marker, 0xC0..=0xC2 | 0xC4 | 0xDB | 0xDD | 0xE0..=0xEF | 0xFE)
            && let len @ 2.. = usize::from(u16::from_be_bytes([high, low]))
        {
            rest = rest.get(2 + len..).unwrap_or_default();
        }
        let names = || self.components().iter().map(|component| component.name);
        let has_own_name = |name| names().filter(|&other| other == name).count() == 1;
        rest.starts_with(&[0xFF, START_OF_SCAN])
            && names().all(has_own_name)
            && self.width.max(self.height) <= MOST_PIXELS_ALONG_A_SIDE
    }

    /// The orientation in the first EXIF block, from 1 to 8. It is 1 if there is none. This crate does not apply it.
    pub fn orientation(&self) -> u8 {
        self.exif.and_then(exif::orientation).unwrap_or(1)
    }

    pub(crate) fn components(&self) -> &[Component] {
        &self.components[..self.component_count]
    }

    /// Tells RGB from YCbCr as libjpeg does.
    pub(crate) fn is_rgb(&self) -> bool {
        let is_named_so = self.components().iter().map(|component| component.name).eq(*b"RGB");
        !self.is_jfif && self.adobe_transform.map_or(is_named_so, |transform| transform == 0)
    }

    /// The side of an MCU in blocks, across and down.
    pub(crate) fn mcu_size(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.sampling().map(|factors| factors[axis]).max().unwrap_or(1))
    }

    /// MCUs across and down.
    pub(crate) fn mcus(&self) -> [usize; 2] {
        let [across, down] = self.mcu_size();
        [self.width.div_ceil(8 * across), self.height.div_ceil(8 * down)]
    }
}

impl std::fmt::Debug for Header<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Header({}x{}, {} components)", self.width, self.height, self.component_count)
    }
}
