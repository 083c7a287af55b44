//! What the columns of a file hold, by its schema and by what Hugging Face's `datasets` has noted in its footer.

use std::collections::HashMap;

use parquet::basic::{ConvertedType, Repetition, Type as Physical};
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::Type;
use serde::Deserialize;

/// The fields of Hugging Face's struct for a file.
pub(crate) const BYTES: &str = "bytes";
pub(crate) const PATH: &str = "path";

/// One column at the top of a schema.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
    /// Whether `datasets` has declared it an `Image`.
    pub is_image: bool,
    /// The names of its numbers, if `datasets` has declared it a `ClassLabel`.
    pub class_names: Vec<String>,
}

/// What a [`Column`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Bytes.
    Binary,
    /// A struct of `bytes` and perhaps a `path`.
    File,
    /// Text.
    Text,
    /// Whole numbers, or true and false.
    Integer,
    /// Anything else.
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Feature {
    #[serde(rename = "_type")]
    kind: String,
    names: Vec<String>,
}

fn features(footer: &ParquetMetaData) -> Option<HashMap<String, serde_json::Value>> {
    let notes = footer.file_metadata().key_value_metadata()?;
    let mut note: serde_json::Value =
        serde_json::from_str(notes.iter().find(|note| note.key == "huggingface")?.value.as_ref()?).ok()?;
    serde_json::from_value(note.pointer_mut("/info/features")?.take()).ok()
}

pub(crate) fn columns_of(footer: &ParquetMetaData) -> Vec<Column> {
    let mut features = features(footer).unwrap_or_default();
    let column = |field: &std::sync::Arc<Type>| {
        let feature: Feature =
            features.remove(field.name()).and_then(|json| serde_json::from_value(json).ok()).unwrap_or_default();
        let class_names = if feature.kind == "ClassLabel" { feature.names } else { Vec::new() };
        Column { name: field.name().to_owned(), kind: kind_of(field), is_image: feature.kind == "Image", class_names }
    };
    footer.file_metadata().schema().get_fields().iter().map(column).collect()
}

fn kind_of(field: &Type) -> Kind {
    use ConvertedType::{ENUM, INT_8, INT_16, INT_32, INT_64, JSON, NONE, UINT_8, UINT_16, UINT_32, UINT_64, UTF8};
    let about = field.get_basic_info();
    if about.has_repetition() && about.repetition() == Repetition::REPEATED {
        return Kind::Other;
    }
    if field.is_group() {
        let has_bytes = field.get_fields().iter().any(|inner| inner.name() == BYTES && kind_of(inner) == Kind::Binary);
        return if has_bytes { Kind::File } else { Kind::Other };
    }
    match (field.get_physical_type(), about.converted_type()) {
        (Physical::BYTE_ARRAY, NONE) => Kind::Binary,
        (Physical::BYTE_ARRAY, UTF8 | ENUM | JSON) => Kind::Text,
        (Physical::BOOLEAN | Physical::INT32 | Physical::INT64, NONE) => Kind::Integer,
        (_, INT_8 | INT_16 | INT_32 | INT_64 | UINT_8 | UINT_16 | UINT_32 | UINT_64) => Kind::Integer,
        _ => Kind::Other,
    }
}
