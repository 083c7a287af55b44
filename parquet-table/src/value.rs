//! One cell of any column.

use std::fmt::Write;

use parquet::record::Field;

/// What a cell holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is its type")]
pub enum Value {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    /// Dates, times and decimals come as text too.
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Struct(Vec<(String, Value)>),
}

impl Value {
    pub(crate) fn of(field: &Field) -> Self {
        match field {
            Field::Null => Self::Null,
            &Field::Bool(truth) => Self::Bool(truth),
            &Field::Byte(number) => Self::Integer(number.into()),
            &Field::Short(number) => Self::Integer(number.into()),
            &Field::Int(number) => Self::Integer(number.into()),
            &Field::Long(number) => Self::Integer(number.into()),
            &Field::UByte(number) => Self::Integer(number.into()),
            &Field::UShort(number) => Self::Integer(number.into()),
            &Field::UInt(number) => Self::Integer(number.into()),
            &Field::ULong(number) => Self::Integer(number.into()),
            &Field::Float16(number) => Self::Float(number.into()),
            &Field::Float(number) => Self::Float(number.into()),
            &Field::Double(number) => Self::Float(number),
            Field::Str(text) => Self::Text(text.clone()),
            Field::Bytes(bytes) => Self::Bytes(bytes.data().to_vec()),
            Field::Group(row) => {
                Self::Struct(row.get_column_iter().map(|(name, inner)| (name.clone(), Self::of(inner))).collect())
            }
            Field::ListInternal(list) => Self::List(list.elements().iter().map(Self::of).collect()),
            Field::MapInternal(map) => Self::List(
                map.entries().iter().map(|(key, value)| Self::List(vec![Self::of(key), Self::of(value)])).collect(),
            ),
            other => Self::Text(other.to_string()),
        }
    }

    /// About the memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) => text.len(),
                Self::Bytes(bytes) => bytes.len(),
                Self::List(items) => items.iter().map(Self::bytes).sum(),
                Self::Struct(fields) => fields.iter().map(|(name, value)| name.len() + value.bytes()).sum(),
                _ => 0,
            }
    }

    /// As JSON, with Python's `NaN` and `Infinity`. Bytes are written as `{"$bytes": "HEX"}`.
    pub fn to_json(&self) -> String {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        match self {
            Self::Null => "null".to_owned(),
            Self::Bool(truth) => truth.to_string(),
            Self::Integer(number) => number.to_string(),
            Self::Float(number) => format!("{number:?}").replace("inf", "Infinity"),
            Self::Text(text) => quoted(text),
            Self::Bytes(bytes) => {
                let mut hex = String::with_capacity(2 * bytes.len());
                bytes.iter().for_each(|byte| _ = write!(hex, "{byte:02x}"));
                format!(r#"{{"$bytes":"{hex}"}}"#)
            }
            Self::List(items) => format!("[{}]", items.iter().map(Self::to_json).collect::<Vec<_>>().join(",")),
            Self::Struct(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|(name, value)| format!("{}:{}", quoted(name), value.to_json())).collect();
                format!("{{{}}}", fields.join(","))
            }
        }
    }
}
