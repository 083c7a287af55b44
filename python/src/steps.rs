//! Transforms and images between Python and Rust.

use dataloader::Outage;
use imageiter::{BoxError, Image, OneOf, Rng, Size, Transform};
use numpy::{PyArray1, PyArray3, PyArrayMethods, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::errors::{OrRaise, from_json, is_outage};
use crate::users_code::{self, raised_in_sample};

/// A transform as JSON; one that holds others, which may be functions; or the user's function of an image and a seed.
#[derive(FromPyObject)]
pub enum Step {
    Native(String),
    Sometimes { probability: f64, steps: Vec<Step> },
    OneOf { weights: Vec<f64>, steps: Vec<Step> },
    Sequence { steps: Vec<Step> },
    Custom { edit: Py<PyAny>, moves_pixels: bool },
}

pub fn transforms(steps: Vec<Step>) -> PyResult<Vec<Transform>> {
    steps.into_iter().map(transform).collect()
}

fn transform(step: Step) -> PyResult<Transform> {
    Ok(match step {
        Step::Native(json) => from_json("a transform", &json)?,
        Step::Sometimes { probability, steps } => {
            Transform::Sometimes { probability, transform: Box::new(Transform::Compose(transforms(steps)?)) }
        }
        Step::OneOf { weights, steps } => Transform::OneOf(OneOf::default().steps(transforms(steps)?).weights(weights)),
        Step::Sequence { steps } => Transform::Compose(transforms(steps)?),
        Step::Custom { edit, moves_pixels } => {
            let edit = move |image: &mut Image, rng: &mut Rng| {
                users_code::attach(|py| {
                    let edited = edit.call1(py, (to_array(py, std::mem::take(image))?, rng.next_u64()));
                    let edited = edited.map_err(|error| failure(py, error))?;
                    *image = to_image(edited.extract(py)?)?;
                    Ok::<_, BoxError>(())
                })
            };
            if moves_pixels { Transform::custom(edit) } else { Transform::custom_in_place(edit) }
        }
    })
}

fn failure(py: Python<'_>, error: PyErr) -> BoxError {
    let ends_epoch = is_outage(py, &error);
    let cause = raised_in_sample(py, error).into();
    if ends_epoch { Outage(cause).into() } else { cause }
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
