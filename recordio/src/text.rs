//! Text files as editors and spreadsheets save them.

use std::io::Read;
use std::path::Path;

use encoding_rs::{DecoderResult, Encoding, UTF_16BE, UTF_16LE};

use crate::{Error, Result};

/// Also the limit on the length of a line.
pub(crate) const BLOCK_LEN: usize = 1 << 20;

/// Reads all of a text. It is checked block by block, so a large file of another kind is refused at its start.
pub fn read(mut source: impl Read, path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let mut line_len = 0;
    loop {
        let start = bytes.len();
        source.by_ref().take(BLOCK_LEN as u64).read_to_end(&mut bytes).map_err(Error::io(path))?;
        let block = &bytes[start..];
        let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
        if line_len + block.iter().position(is_break).unwrap_or(block.len()) > BLOCK_LEN {
            return Err(too_long(path, line_after(&bytes[..start])));
        }
        line_len = block.iter().rev().position(is_break).unwrap_or(line_len + block.len());
        // A character that the block cuts is no fault.
        let is_binary =
            || utf16_encoding(block).is_none() && str::from_utf8(block).is_err_and(|e| e.error_len().is_some());
        if block.len() < BLOCK_LEN || start == 0 && is_binary() {
            return decode(bytes, path);
        }
    }
}

pub(crate) fn too_long(path: &Path, line: usize) -> Error {
    let reason = format!("the line is longer than {BLOCK_LEN} bytes, so this is not an .idx or .lst file");
    Error::Line { path: path.to_owned(), line, reason }
}

/// The byte order, if a text that starts like this is UTF-16.
pub(crate) fn utf16_encoding(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [0xFF, 0xFE, ..] | [1..=255, 0, ..] => Some(UTF_16LE),
        [0xFE, 0xFF, ..] | [0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    }
}

/// Decodes UTF-8 or UTF-16, with or without a byte order mark. Every line of the result ends in a plain `\n`.
fn decode(bytes: Vec<u8>, path: &Path) -> Result<String> {
    let mut text = match utf16_encoding(&bytes) {
        Some(encoding) => decode_utf16(&bytes, encoding, path)?,
        None => String::from_utf8(bytes).map_err(|error| {
            let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            undecodable(path, before, "the text is neither UTF-8 nor UTF-16; save the file as UTF-8")
        })?,
    };
    // Files that were joined have marks in the middle too, and DOS tools end a file with Ctrl-Z.
    if text.contains(['\u{feff}', '\r', '\x1a']) {
        text = text.replace(['\u{feff}', '\x1a'], "").replace("\r\n", "\n").replace('\r', "\n");
    }
    Ok(text)
}

fn decode_utf16(bytes: &[u8], encoding: &'static Encoding, path: &Path) -> Result<String> {
    let (units, odd_byte) = bytes.split_at(bytes.len() / 2 * 2);
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let longest = decoder.max_utf8_buffer_length_without_replacement(units.len());
    let mut text = String::with_capacity(longest.expect("half as much again as a slice fits a `usize`"));
    let (outcome, _) = decoder.decode_to_string_without_replacement(units, &mut text, true);
    if outcome != DecoderResult::InputEmpty {
        return Err(undecodable(path, text.as_bytes(), "the UTF-16 text is damaged"));
    }
    if !odd_byte.is_empty() {
        return Err(undecodable(path, text.as_bytes(), "the UTF-16 text is cut"));
    }
    Ok(text)
}

fn undecodable(path: &Path, before: &[u8], reason: &str) -> Error {
    Error::Line { path: path.to_owned(), line: line_after(before), reason: reason.to_owned() }
}

/// The number of the line in which a text goes on after this start.
fn line_after(start: &[u8]) -> usize {
    1 + start.iter().filter(|&&byte| byte == b'\n').count()
}

/// A whole number that is not negative, also in the form `3.0`.
pub(crate) fn whole_number(field: &str) -> Option<u64> {
    match field.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole.parse().ok(),
        Some(_) => None,
        None => field.parse().ok(),
    }
}

/// A field without the quotes that a spreadsheet may put around it.
pub(crate) fn unquoted(field: &str) -> &str {
    field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(field)
}

/// A field, cut to a length that suits a message.
pub(crate) fn quoted(field: &str) -> String {
    let field = storage::without_secrets(field);
    let start: String = field.chars().take(60).collect();
    format!("{start:?}{}", if start.len() < field.len() { "..." } else { "" })
}
