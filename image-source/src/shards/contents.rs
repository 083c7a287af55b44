//! Whether a field holds what its name says, so that one which does not is a bad sample in every language.

use serde::de::IgnoredAny;
use tar_shards::{last_extension, whole_number};

use crate::error::Result;

/// The kinds are those that WebDataset decodes. Any other field may hold any bytes.
pub(crate) fn check(field: &str, content: &[u8]) -> Result<(), String> {
    match last_extension(field) {
        "txt" | "text" => str::from_utf8(content).map(drop).map_err(|_| format!("its {field} is not UTF-8")),
        _ if content.is_empty() => Ok(()),
        "json" | "jsn" => check_json(content).map_err(|why| format!("its {field} is no JSON: {why}")),
        "cls" | "cls2" | "index" | "inx" | "id" => whole_number(field, content).map(drop),
        _ => Ok(()),
    }
}

fn check_json(content: &[u8]) -> Result<(), String> {
    let parse = |text: &str| serde_json::from_str::<IgnoredAny>(text).map(drop).map_err(|error| error.to_string());
    if str::from_utf8(content).is_ok_and(|text| parse(text).is_ok()) {
        return Ok(());
    }
    // Python also reads UTF-16 and a byte order mark, and writes these two words for numbers.
    let text = recordio::read_text(content, "".as_ref()).map_err(|_| "it is no text".to_owned())?;
    parse(&text.replace("NaN", "0").replace("Infinity", "0"))
}
