//! What lazy images need: JPEGs whose decoding can be put off, ops, and shared memory that goes round.

mod blocks;
mod jpeg;
mod lending;
mod ops;

use pyo3::prelude::*;

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<blocks::SharedBlock>()?;
    module.add_function(wrap_pyfunction!(blocks::address_of, module)?)?;
    module.add_class::<jpeg::CheckpointStore>()?;
    module.add_class::<jpeg::Jpeg>()?;
    module.add("BufferLender", lending::lender_class(module.py())?)?;
    module.add_class::<ops::Op>()
}
