use std::io::{Result, Write};

/// Frames a record that does not hold the magic, and gives the bytes that it took. xtask uses none of our crates.
pub fn write_record(sink: &mut impl Write, record: &[u8]) -> Result<u64> {
    let padding = &[0; 3][..record.len().wrapping_neg() % 4];
    let parts = [&0xCED7_230A_u32.to_le_bytes(), &(record.len() as u32).to_le_bytes(), record, padding];
    for part in parts {
        sink.write_all(part)?;
    }
    Ok(parts.iter().map(|part| part.len() as u64).sum())
}
