//! What lazy images need: JPEGs whose decoding can be put off, ops, and shared memory that goes round.

mod blocks;
mod jpeg;
mod ops;

use pyo3::prelude::*;

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<blocks::SharedBlock>()?;
    module.add_class::<jpeg::CheckpointStore>()?;
    module.add_class::<jpeg::Jpeg>()?;
    module.add_class::<ops::Op>()
}
