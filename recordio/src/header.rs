use crate::{Damage, Error, Result};

pub(crate) const FIXED_LEN: usize = 24;

/// The label of a record. The format tells a scalar from a vector of one.
#[derive(Clone, Debug, PartialEq)]
pub enum Label {
    /// One number, usually a class.
    Scalar(f32),
    /// Several numbers. An empty vector reads back as the scalar 0.
    Vector(Vec<f32>),
}

impl Default for Label {
    fn default() -> Self {
        Self::Scalar(0.0)
    }
}

impl Label {
    /// A scalar for one value and a vector for several. Refuses an integer that float32 would round, or that
    /// is past its range. NaN and infinity are stored, with a warning.
    pub fn exact(values: &[f64]) -> Result<Self> {
        if let Some(value) = values.iter().find(|value| !value.is_finite()) {
            log::warn!("a label is stored as {value}, which is no finite number");
        }
        match values.iter().find(|&&value| value.fract() == 0.0 && f64::from(value as f32) != value) {
            Some(&value) => Err(Error::InexactLabel(value)),
            None => Ok(Self::rounded(values)),
        }
    }

    /// As [`exact`](Self::exact), but rounds whatever float32 cannot hold.
    pub fn rounded(values: &[f64]) -> Self {
        match values {
            [value] => Self::Scalar(*value as f32),
            _ => Self::Vector(values.iter().map(|&value| value as f32).collect()),
        }
    }

    /// The numbers, whichever way they are stored.
    pub fn values(&self) -> &[f32] {
        match self {
            Self::Scalar(value) => std::slice::from_ref(value),
            Self::Vector(values) => values,
        }
    }
}

/// What stands before the image in an image record (MXNet's `IRHeader`).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    /// The label or labels.
    pub label: Label,
    /// The first column of the `.lst` line.
    pub id: u64,
    /// Spare, and normally 0.
    pub id2: u64,
}

impl Header {
    /// A header with `id2` at 0.
    pub fn new(id: u64, label: Label) -> Self {
        Self { label, id, id2: 0 }
    }

    /// A new record: this header, then a copy of `payload`.
    pub fn pack(&self, payload: &[u8]) -> Vec<u8> {
        let (scalar, vector) = match &self.label {
            Label::Scalar(value) => (*value, &[][..]),
            Label::Vector(values) => (0.0, &values[..]),
        };
        let mut record = Vec::with_capacity(FIXED_LEN + 4 * vector.len() + payload.len());
        record.extend((vector.len() as u32).to_le_bytes());
        record.extend(scalar.to_le_bytes());
        record.extend(self.id.to_le_bytes());
        record.extend(self.id2.to_le_bytes());
        record.extend(vector.iter().flat_map(|value| value.to_le_bytes()));
        record.extend_from_slice(payload);
        record
    }

    /// Splits a record into header and payload. Allocates only for a label vector.
    pub fn unpack(record: &[u8]) -> Result<(Self, &[u8]), Damage> {
        let mut header = Self::default();
        let payload = header.refill(record)?;
        Ok((header, payload))
    }

    /// As [`unpack`](Self::unpack), into this header, whose label vector is reused.
    pub fn refill<'a>(&mut self, record: &'a [u8]) -> Result<&'a [u8], Damage> {
        let needed = Self::stored_len(record);
        let found = record.len() as u64;
        if needed > found {
            return Err(Damage::Header { needed, found });
        }
        let (header, payload) = record.split_at(needed as usize);
        let long_words = header.as_chunks::<8>().0;
        self.id = u64::from_le_bytes(long_words[1]);
        self.id2 = u64::from_le_bytes(long_words[2]);
        let words = header.as_chunks::<4>().0;
        let vector = words[FIXED_LEN / 4..].iter().map(|word| f32::from_le_bytes(*word));
        match &mut self.label {
            label if header.len() == FIXED_LEN => *label = Label::Scalar(f32::from_le_bytes(words[1])),
            Label::Vector(values) => {
                values.clear();
                values.extend(vector);
            }
            label => *label = Label::Vector(vector.collect()),
        }
        Ok(payload)
    }

    /// The bytes that the header at the start of `record` claims.
    pub(crate) fn stored_len(record: &[u8]) -> u64 {
        FIXED_LEN as u64 + 4 * u64::from(record.first_chunk().map_or(0, |count| u32::from_le_bytes(*count)))
    }
}
