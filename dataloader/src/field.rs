use crate::memory::Layout;
use crate::{DType, Error, Result};

/// One array of a batch: its name, its dtype, and the shape of one row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub(crate) name: String,
    pub(crate) dtype: DType,
    shape: Vec<usize>,
}

impl Field {
    /// With an empty shape, each row is one number.
    pub fn new(dtype: DType, shape: impl Into<Vec<usize>>) -> Self {
        Self { name: String::new(), dtype, shape: shape.into() }
    }

    /// Sets the name by which [`Fields::tensor`](crate::Fields::tensor) finds it. The default is empty.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    pub(crate) fn batch_shape(&self, rows: usize) -> Vec<usize> {
        [&[rows], &self.shape[..]].concat()
    }
}

/// The fields of each group of samples. Where there is only one list, all groups have it.
#[derive(Clone, Debug)]
pub(crate) struct GroupFields(pub Vec<Vec<Field>>);

impl GroupFields {
    pub fn of(&self, group: u16) -> Result<&[Field]> {
        let place = if self.0.len() == 1 { 0 } else { group.into() };
        self.0.get(place).map(Vec::as_slice).ok_or_else(|| Error::no_such("group", place, self.0.len()))
    }

    /// The bytes of the largest batch of so many rows.
    pub fn most_bytes(&self, rows: usize) -> Result<usize> {
        self.0.iter().try_fold(0, |most, fields| Ok(Layout::new(fields, rows)?.len().max(most)))
    }
}
