//! The one EXIF tag that changes how a picture is seen.

const ORIENTATION: u32 = 0x0112;
const SHORT: u32 = 3;
const LONG: u32 = 4;
const ENTRY_LEN: usize = 12;

/// From the first directory of `tiff`. The standard asks for a SHORT, and some programs write a LONG.
pub(crate) fn orientation(tiff: &[u8]) -> Option<u8> {
    let is_big_endian = match tiff.first_chunk()? {
        b"MM" => true,
        b"II" => false,
        _ => return None,
    };
    let number = |start: usize, len: usize| {
        let (bytes, append) = (tiff.get(start..)?.get(..len)?.iter(), |number, &byte| number << 8 | u32::from(byte));
        Some(if is_big_endian { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    };
    let directory = number(4, 4)? as usize;
    let mut entries = (0..number(directory, 2)? as usize).map(|entry| directory + 2 + entry * ENTRY_LEN);
    let entry = entries.rfind(|&entry| number(entry, 2) == Some(ORIENTATION))?;
    let value = match (number(entry + 2, 2)?, number(entry + 4, 4)?) {
        (SHORT, 1..=2) => number(entry + 8, 2)?,
        (LONG, 1) => number(entry + 8, 4)?,
        _ => return None,
    };
    (1..=8).contains(&value).then_some(value as u8)
}
