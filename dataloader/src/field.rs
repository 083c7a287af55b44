use crate::DType;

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
