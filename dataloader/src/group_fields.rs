use crate::memory::Layout;
use crate::{Error, Field, Result};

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
