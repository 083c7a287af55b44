//! The extension module. It converts arguments, releases the GIL, maps errors, and ties arrays to their memory.
//!
//! Options arrive as JSON, in the form that serde gives the crates' own types. `recfeed/_recfeed.pyi` lists the calls.

mod arrays;
mod batch;
mod dataset;
mod errors;
mod fallback;
mod images;
mod interrupt;
mod lazy;
mod loader;
mod order;
mod places;
mod records;
mod single;
mod source;
mod steps;
mod stopping;
mod users_code;
mod warnings;

use pyo3::prelude::*;

#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| recfeed_cli::run(arguments))
}

// Arrays are copied under the GIL, which keeps other threads from moving their memory.
#[pymodule(gil_used = true)]
fn _recfeed(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    recordio::storage::set_aws_profile(places::aws_profile);
    // It fails only if the module has been set up before.
    let _ = imageiter::image_decode::set_fallback(fallback::InPython);
    module.add("Error", module.py().get_type::<errors::Error>())?;
    lazy::add_to(module)?;
    module.add_class::<loader::Loader>()?;
    module.add_class::<source::Source>()?;
    module.add_class::<records::Reader>()?;
    module.add_class::<records::StreamReader>()?;
    module.add_class::<records::StreamWriter>()?;
    module.add_class::<records::Writer>()?;
    module.add_function(wrap_pyfunction!(crate::run_command, module)?)?;
    module.add_function(wrap_pyfunction!(stopping::wait_for_workers, module)?)?;
    module.add_function(wrap_pyfunction!(dataset::data_loader, module)?)?;
    module.add_function(wrap_pyfunction!(dataset::serve, module)?)?;
    module.add_function(wrap_pyfunction!(images::image_loader, module)?)?;
    module.add_function(wrap_pyfunction!(images::mxnet_loader, module)?)?;
    module.add_function(wrap_pyfunction!(single::decode, module)?)?;
    module.add_function(wrap_pyfunction!(single::stored_channels, module)?)?;
    module.add_function(wrap_pyfunction!(single::decode_16_bit, module)?)?;
    module.add_function(wrap_pyfunction!(places::is_litter, module)?)?;
    module.add_function(wrap_pyfunction!(single::transform, module)?)?;
    module.add_function(wrap_pyfunction!(single::encode, module)?)?;
    module.add_function(wrap_pyfunction!(single::encode_16_bit, module)?)?;
    module.add_function(wrap_pyfunction!(single::resize_floats, module)?)?;
    module.add_function(wrap_pyfunction!(places::pinned, module)?)?;
    module.add_function(wrap_pyfunction!(places::is_remote, module)?)?;
    module.add_function(wrap_pyfunction!(places::shown, module)?)?;
    module.add_function(wrap_pyfunction!(places::beside, module)?)?;
    module.add_function(wrap_pyfunction!(records::pack, module)?)?;
    module.add_function(wrap_pyfunction!(records::unpack, module)?)?;
    module.add_function(wrap_pyfunction!(records::read_list, module)?)
}
