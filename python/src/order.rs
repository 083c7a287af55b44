//! The user's own sampler.

use dataloader::sampler::Batches;
use dataloader::{BoxError, Sampler};
use pyo3::prelude::*;

#[derive(FromPyObject)]
pub struct UsersOrder {
    /// A function from the epoch to its indices, or to its batches.
    of_epoch: Py<PyAny>,
    /// The number of indices, or `None` if it gives batches.
    length: Option<usize>,
}

pub enum Order {
    Samples(Sampler),
    Batches(Batches),
}

impl From<UsersOrder> for Order {
    fn from(UsersOrder { of_epoch, length }: UsersOrder) -> Self {
        match length {
            Some(len) => Self::Samples(Sampler::custom(len, move |epoch| ask::<usize>(&of_epoch, epoch))),
            None => Self::Batches(Batches::custom(move |epoch| ask::<Vec<usize>>(&of_epoch, epoch))),
        }
    }
}

fn ask<T: for<'py> FromPyObjectOwned<'py>>(of_epoch: &Py<PyAny>, epoch: u64) -> Result<Vec<T>, BoxError> {
    Ok(Python::attach(|py| of_epoch.call1(py, (epoch,))?.extract(py))?)
}
