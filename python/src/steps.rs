//! Transforms and images between Python and Rust.

use imageiter::{BoxError, Image, Size, Transform};
use numpy::{PyArray1, PyArray3, PyArrayMethods, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::errors::{OrRaise, from_json};

/// A transform as JSON, or the user's function of an image and a seed.
#[derive(FromPyObject)]
pub enum Step {
    Native(String),
    Custom(Py<PyAny>),
}

pub fn transforms(steps: Vec<Step>) -> PyResult<Vec<Transform>> {
    let transform = |step| match step {
        Step::Native(json) => from_json("a transform", &json),
        Step::Custom(edit) => Ok(Transform::custom(move |image, rng| {
            Python::attach(|py| {
                let edited = edit.call1(py, (to_array(py, std::mem::take(image))?, rng.next_u64()))?;
                *image = to_image(edited.extract(py)?)?;
                Ok::<_, BoxError>(())
            })
        })),
    };
    steps.into_iter().map(transform).collect()
}

pub fn to_array(py: Python<'_>, image: Image) -> PyResult<Bound<'_, PyArray3<u8>>> {
    let shape = [image.size().height, image.size().width, image.channels()];
    PyArray1::from_vec(py, image.into_pixels()).reshape(shape)
}

pub fn to_image(array: PyReadonlyArray3<'_, u8>) -> PyResult<Image> {
    let view = array.as_array();
    let (height, width, channels) = view.dim();
    Image::new(
        Size::new(width, height),
        channels,
        view.as_slice().map_or_else(|| view.iter().copied().collect(), <[u8]>::to_vec),
    )
    .or_raise()
}
