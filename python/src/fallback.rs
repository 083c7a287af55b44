//! Hands the formats that are not decoded in Rust to `recfeed._fallback`.

use dataloader::BoxError;
use imageiter::image_decode::Fallback;
use imageiter::{Decoder, Image, Size};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::users_code;

pub struct InPython;

fn call<T>(function: &str, bytes: &[u8], options: &Decoder) -> Result<Option<T>, BoxError>
where
    T: for<'a, 'py> FromPyObject<'a, 'py, Error: Into<PyErr>>,
{
    users_code::attach(|py| {
        let answer = || {
            let answer = py
                .import("recfeed._fallback")?
                .call_method1(function, (bytes, options.exif != Some(false), options.white))?;
            if answer.is_none() { Ok(None) } else { answer.extract().map(Some).map_err(Into::into) }
        };
        answer().map_err(|error| users_code::as_text(py, error).into())
    })
}

impl Fallback for InPython {
    fn decode(&self, bytes: &[u8], options: &Decoder) -> Result<Option<Image>, BoxError> {
        let recoded: Option<PyBackedBytes> = call("recoded", bytes, options)?;
        Ok(recoded.map(|recoded| options.decode(&recoded)).transpose()?)
    }

    fn shape(&self, bytes: &[u8], options: &Decoder) -> Result<Option<(Size, usize)>, BoxError> {
        let shape: Option<(usize, usize, usize)> = call("shape", bytes, options)?;
        Ok(shape.map(|(height, width, channels)| (Size::new(width, height), channels)))
    }
}
