//! Single images, outside any loader.

use imageiter::augment::Recipe;
use imageiter::{Decoder, Encoding, Filter, Image, Rng, Size, Spec};
use numpy::{PyArray3, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::errors::{OrRaise, from_json};
use crate::steps::{Step, to_array, to_image, transforms};

#[pyfunction]
pub fn decode<'py>(
    py: Python<'py>,
    bytes: &[u8],
    decoder: &str,
    steps: Vec<Step>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let decoder = from_json::<Spec>("decode", decoder)?.decoder();
    let recipe = Recipe::for_bytes(&transforms(steps)?).or_raise()?;
    to_array(py, py.detach(|| recipe.decode(bytes, &decoder, &mut Rng::new(seed))).or_raise()?)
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
pub fn transform<'py>(
    py: Python<'py>,
    image: PyReadonlyArray3<'py, u8>,
    steps: Vec<Step>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let image = to_image(image)?;
    let recipe = Recipe::for_bytes(&transforms(steps)?).or_raise()?;
    to_array(py, py.detach(|| recipe.apply(image, &mut Rng::new(seed))).or_raise()?)
}

#[pyfunction]
pub fn encode(py: Python<'_>, image: PyReadonlyArray3<'_, u8>, is_png: bool, quality: u8) -> PyResult<Vec<u8>> {
    let image = to_image(image)?;
    py.detach(|| image.encode(if is_png { Encoding::Png(quality) } else { Encoding::Jpeg(quality) })).or_raise()
}

#[pyfunction]
pub fn encode_16_bit(image: PyReadonlyArray3<'_, u16>, level: u8) -> PyResult<Vec<u8>> {
    let py = image.py();
    let image = image.as_array().to_owned();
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
