//! Image loaders, and single images.

use std::path::PathBuf;
use std::sync::Arc;

use imageiter::mxnet::Params;
use imageiter::{Builder, Decoder, Encoding, Filter, Image, Rng, Size};
use numpy::{PyArray3, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::errors::{OrRaise, from_json};
use crate::interrupt::interruptible;
use crate::loader::{Engine, Loader};
use crate::order::{Order, UsersOrder};
use crate::places::Places;
use crate::source::Source;
use crate::steps::{Step, to_array, to_image, transforms};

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
    let built = interruptible(py, move |_| {
        let builder = spec.builder_over(source)?;
        let builder = match order {
            Some(Order::Samples(sampler)) => builder.sampler(sampler),
            Some(Order::Batches(batches)) => builder.batch_sampler(batches),
            None => builder,
        };
        builder.clone().build().map(|loader| (loader, builder))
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
    let built = interruptible(py, move |is_wanted| params.iterator(&name, is_wanted)?.build())?;
    Ok(Loader::new(Engine::Images(built.or_raise()?)))
}

#[pyfunction]
pub fn decode<'py>(
    py: Python<'py>,
    bytes: &[u8],
    decoder: &str,
    steps: Vec<Step>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let (decoder, steps): (Decoder, _) = (from_json("decode", decoder)?, transforms(steps)?);
    to_array(py, py.detach(|| decoder.decode_with(bytes, &steps, &mut Rng::new(seed))).or_raise()?)
}

#[pyfunction]
pub fn stored_channels(bytes: &[u8]) -> PyResult<usize> {
    Ok(Decoder::default().info(bytes).or_raise()?.channels)
}

#[pyfunction]
pub fn decode_16_bit<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Option<Bound<'py, PyArray3<u16>>>> {
    let image = py.detach(|| Decoder::default().decode_16_bit(bytes)).or_raise()?;
    Ok(image.map(|image| PyArray3::from_owned_array(py, image)))
}

#[pyfunction]
pub fn is_litter(name: PathBuf) -> bool {
    imageiter::storage::is_litter(name.as_os_str())
}

#[pyfunction]
pub fn transform<'py>(
    py: Python<'py>,
    image: PyReadonlyArray3<'py, u8>,
    steps: Vec<Step>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let (image, steps) = (to_image(image)?, transforms(steps)?);
    to_array(py, py.detach(|| image.transformed(&steps, &mut Rng::new(seed))).or_raise()?)
}

#[pyfunction]
pub fn encode(py: Python<'_>, image: PyReadonlyArray3<'_, u8>, is_png: bool, quality: u8) -> PyResult<Vec<u8>> {
    let image = to_image(image)?;
    py.detach(|| image.encode(if is_png { Encoding::Png(quality) } else { Encoding::Jpeg(quality) })).or_raise()
}

#[pyfunction]
pub fn encode_16_bit(image: PyReadonlyArray3<'_, u16>, level: u8) -> PyResult<Vec<u8>> {
    let (py, image) = (image.py(), image.as_array().to_owned());
    py.detach(|| Image::encode_16_bit(image.view(), level)).or_raise()
}

#[pyfunction]
pub fn resize_floats<'py>(
    image: PyReadonlyArray3<'py, f64>,
    width: usize,
    height: usize,
    filter: &str,
) -> PyResult<Bound<'py, PyArray3<f64>>> {
    let (py, image, filter): (_, _, Filter) =
        (image.py(), image.as_array().to_owned(), from_json("the filter", filter)?);
    let resized = py.detach(|| filter.resize_floats(image.view(), Size::new(width, height), &mut Rng::new(0)));
    Ok(PyArray3::from_owned_array(py, resized.or_raise()?))
}
