use std::fmt;

/// The name of a record in an `.idx` file.
///
/// The file holds only text, so `Key::from("7")` is `Key::Int(7)`. Text that an integer would not print the same way
/// (`007`, or a number past 64 bits) stays text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key {
    /// An integer key.
    Int(i64),
    /// Any other key.
    Text(String),
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(key) => key.fmt(f),
            Self::Text(key) => key.fmt(f),
        }
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        match text.parse::<i64>() {
            Ok(key) if key.to_string() == text => Self::Int(key),
            _ => Self::Text(text.to_owned()),
        }
    }
}

impl From<&Key> for Key {
    fn from(key: &Key) -> Self {
        key.clone()
    }
}

macro_rules! key_from_integer {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Key {
            fn from(key: $integer) -> Self {
                i64::try_from(key as i128).map_or_else(|_| Self::Text(key.to_string()), Self::Int)
            }
        }
    )*};
}
key_from_integer!(i32, u32, i64, u64, usize);
