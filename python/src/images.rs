//! Image loaders.

use std::path::PathBuf;
use std::sync::Arc;

use imageiter::Builder;
use imageiter::mxnet::Params;
use pyo3::prelude::*;
use recfeed_cli::Bar;

use crate::errors::{OrRaise, from_json};
use crate::interrupt::{interruptible, showing};
use crate::loader::{Engine, Loader};
use crate::order::{Order, UsersOrder};
use crate::places::Places;
use crate::source::Source;
use crate::steps::{Step, transforms};

/// The options that JSON cannot carry: a path need not be text, and a step may be a function.
#[derive(FromPyObject)]
pub struct BesideJson {
    source: Py<Source>,
    places: Places,
    masks: Vec<PathBuf>,
    transforms: Option<Vec<Step>>,
    views: Option<Vec<(String, Vec<Step>)>>,
    order: Option<UsersOrder>,
}

#[pyfunction]
pub fn image_loader(py: Python<'_>, json: &str, beside: BesideJson) -> PyResult<(Loader, ClassCounter)> {
    let mut spec = beside.places.fill(from_json("ImageLoader", json)?);
    spec.masks = beside.masks;
    let source = Arc::clone(&beside.source.get().0);
    spec.transforms = beside.transforms.map(transforms).transpose()?;
    let view = |(name, steps)| PyResult::Ok((name, transforms(steps)?));
    spec.views = beside.views.map(|views| views.into_iter().map(view).collect()).transpose()?;
    let order = beside.order.map(Order::from);
    let built = interruptible(py, move |wanted| {
        let builder = spec.builder_over(source);
        let builder = match order {
            Some(Order::Samples(sampler)) => builder.sampler(sampler),
            Some(Order::Batches(batches)) => builder.batch_sampler(batches),
            None => builder,
        };
        let built = showing(Bar::of_sizes(), wanted, |progress| builder.clone().build_with(progress));
        built.map(|loader| (loader, builder))
    })?;
    let (loader, builder) = built.or_raise()?;
    Ok((Loader::new(Engine::Images(loader)), ClassCounter(builder)))
}

/// It is apart from the loader, since counting may take long and must not hold that up.
#[pyclass(frozen, module = "recfeed._recfeed")]
pub struct ClassCounter(Builder);

#[pymethods]
impl ClassCounter {
    fn count(&self, py: Python<'_>) -> PyResult<usize> {
        let builder = self.0.clone();
        interruptible(py, move |_| builder.num_classes())?.or_raise()
    }
}

#[pyfunction]
pub fn mxnet_loader(py: Python<'_>, name: String, pairs: Vec<(String, String)>) -> PyResult<Loader> {
    let params = Params::parse(pairs).or_raise()?;
    let built = interruptible(py, move |progress| params.iterator(&name, progress)?.build())?;
    Ok(Loader::new(Engine::Images(built.or_raise()?)))
}
