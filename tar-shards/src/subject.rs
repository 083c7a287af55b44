//! Which field of a key makes it a sample.

/// The kind of file that the samples of some shards are about, such as an image. Each sample has one, and a key without one
/// is no sample. A `.tidx` holds for the subject that it was written with.
#[derive(Debug)]
pub struct Subject {
    /// What messages call it.
    pub noun: &'static str,
    /// Its extensions in lower case. Of a sample's several fields, the earliest here is the subject.
    pub extensions: &'static [&'static str],
    /// Further extensions of it, whose files are seldom the one that is meant.
    pub rare_extensions: &'static [&'static str],
    /// What often lies beside it and is surely none, so that it need not be read.
    pub other_extensions: &'static [&'static str],
    /// Tells it by its first 256 bytes, where the extension says nothing.
    pub starts_as_one: fn(&[u8]) -> bool,
}

/// What an extension says of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByName {
    /// It is among a subject's `extensions`.
    Usual,
    /// It is among its `rare_extensions`.
    Rare,
    /// It is among its `other_extensions`.
    Other,
    /// Only the content can tell.
    Unknown,
}

impl Subject {
    /// The letter case does not matter.
    pub fn by_name(&self, extension: &str) -> ByName {
        let is_among = |known: &[&str]| known.iter().any(|known| known.eq_ignore_ascii_case(extension));
        if is_among(self.extensions) {
            ByName::Usual
        } else if is_among(self.rare_extensions) {
            ByName::Rare
        } else if is_among(self.other_extensions) {
            ByName::Other
        } else {
            ByName::Unknown
        }
    }
}

impl ByName {
    /// Whether the name alone makes a file the subject.
    pub fn is_subject(self) -> bool {
        matches!(self, Self::Usual | Self::Rare)
    }
}
