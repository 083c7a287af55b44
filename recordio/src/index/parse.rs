//! Reads `.idx` text in blocks, so that memory follows the number of keys and not the size of the file.

use std::io::Read;
use std::path::Path;

use super::Index;
use crate::text::{self, BLOCK_LEN};
use crate::{Error, Key, Result, frame};

/// Keeps sums of offsets and lengths far from overflow.
const MAX_OFFSET: u64 = 1 << 62;

/// `on_bad_line` decides whether a line that cannot be read ends the reading.
pub(crate) fn read(
    mut file: impl Read,
    path: &Path,
    on_bad_line: &mut dyn FnMut(Error) -> Result<()>,
) -> Result<Index> {
    let mut parser = Parser { path, on_bad_line, index: Index::default(), line: 0 };
    let mut block = vec![0; BLOCK_LEN];
    let mut filled = frame::fill(&mut file, &mut block).map_err(Error::io(path))?;
    if text::utf16_encoding(&block[..filled]).is_some() {
        parser.lines(text::read(block[..filled].chain(file), path)?.as_bytes())?;
        return Ok(with_integer_keys(parser.index));
    }
    while filled == BLOCK_LEN {
        // A `\r` at the very end may be half of a CRLF.
        let last_break = block[..BLOCK_LEN - 1].iter().rposition(|byte| matches!(byte, b'\n' | b'\r'));
        let last_break = last_break.ok_or_else(|| text::too_long(path, parser.line + 1))?;
        let whole = last_break + 1 + usize::from(block[last_break + 1] == b'\n');
        parser.lines(&block[..whole])?;
        block.copy_within(whole.., 0);
        filled -= whole;
        filled += frame::fill(&mut file, &mut block[filled..]).map_err(Error::io(path))?;
    }
    parser.lines(&block[..filled])?;
    Ok(with_integer_keys(parser.index))
}

/// The integer that a key such as `3.0` stands for.
pub(super) fn as_integer(key: &Key) -> Option<Key> {
    let Key::Text(text) = key else { return None };
    let (whole, fraction) = text.split_once('.')?;
    Some(Key::from(whole)).filter(|key| matches!(key, Key::Int(_)) && fraction.bytes().all(|digit| digit == b'0'))
}

/// Spreadsheets and NumPy save a column of integers as floats.
fn with_integer_keys(index: Index) -> Index {
    let mut converted = Index::default();
    for line in 0..index.len() {
        match index.key(line).as_ref().and_then(as_integer) {
            Some(key) => converted.push(key, index.offsets()[line]),
            None => return index,
        }
    }
    converted
}

struct Parser<'a> {
    path: &'a Path,
    on_bad_line: &'a mut dyn FnMut(Error) -> Result<()>,
    index: Index,
    line: usize,
}

impl Parser<'_> {
    fn lines(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            self.line += 1;
            if let Some((key, offset, len)) = bytes.first_chunk().and_then(clean_line) {
                self.index.push(Key::Int(key as i64), offset);
                bytes = &bytes[len..];
                continue;
            }
            let (line, rest) =
                bytes.split_at(bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(bytes.len()));
            bytes = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or_default();
            match any_line(line) {
                Ok(Some((key, offset))) => self.index.push(key, offset),
                Ok(None) => {}
                Err(reason) => (self.on_bad_line)(Error::Line { path: self.path.to_owned(), line: self.line, reason })?,
            }
        }
        Ok(())
    }
}

/// Key, offset and length of a line as MXNet writes it for an integer key.
#[inline]
fn clean_line(bytes: &[u8; 40]) -> Option<(u64, u64, usize)> {
    let (key, key_len) = digits(bytes.first_chunk()?)?;
    if bytes[key_len] != b'\t' || (bytes[0] == b'0' && key_len > 1) {
        return None;
    }
    let (offset, offset_len) = digits(bytes[key_len + 1..].first_chunk()?)?;
    let end = key_len + 1 + offset_len;
    match bytes[end..] {
        [b'\n', ..] => Some((key, offset, end + 1)),
        [b'\r', b'\n', ..] => Some((key, offset, end + 2)),
        _ => None,
    }
}

/// The value and length of a leading run of 1 to 15 digits, eight digits to a step.
#[inline]
fn digits(bytes: &[u8; 16]) -> Option<(u64, usize)> {
    const EACH_BYTE: u128 = u128::MAX / 255;
    let values = u128::from_le_bytes(*bytes) ^ (EACH_BYTE * 0x30);
    let over_nine = (values | values.wrapping_add(EACH_BYTE * 0x76)) & (EACH_BYTE * 0x80);
    let len = over_nine.trailing_zeros() as usize / 8;
    if !(1..16).contains(&len) {
        return None;
    }
    let eight = |digits: u64| {
        let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
        fours.wrapping_mul(10_000 << 32 | 1) >> 32
    };
    let right_aligned = values << (8 * (16 - len));
    Some((eight(right_aligned as u64) * 100_000_000 + eight((right_aligned >> 64) as u64), len))
}

fn any_line(line: &[u8]) -> Result<Option<(Key, u64)>, String> {
    let line = str::from_utf8(line).map_err(|_| "the text is not UTF-8")?;
    let line = line.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\x1a'));
    if line.is_empty() {
        return Ok(None);
    }
    let tabbed = line.contains('\t');
    let fields: Vec<&str> =
        line.split(if tabbed { '\t' } else { ' ' }).map(str::trim).filter(|field| !field.is_empty()).collect();
    let [key, offset, further @ ..] = &fields[..] else {
        return Err(format!("expected a key, a tab and an offset, found {}", text::quoted(line)));
    };
    // Quotes can be part of a key, but not of an offset.
    let key = Key::from(if offset.starts_with('"') { text::unquoted(key) } else { key });
    if !tabbed && !further.is_empty() && matches!(key, Key::Text(_)) {
        return Err(format!("{} has no tab, so it is unclear where its text key ends", text::quoted(line)));
    }
    match text::whole_number(text::unquoted(offset)) {
        Some(offset) if offset <= MAX_OFFSET => Ok(Some((key, offset))),
        _ => Err(format!("the offset {} is not a whole number of bytes", text::quoted(offset))),
    }
}
