//! A batch on its way to Python.

use std::collections::HashMap;

use dataloader::Batch;
use imageiter::{ImageLoader, Images};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::{Deserialize, Serialize};

use crate::arrays::{BatchArray, Unshared, lend_all};

/// A batch of a Python data set, with its arrays taken out.
#[derive(Serialize, Deserialize)]
pub enum Skeleton {
    Pickled(Vec<u8>),
    #[serde(skip)]
    Object(Py<PyAny>),
}

/// What a batch of either kind of loader holds.
pub struct Contents {
    pub tensors: Unshared,
    pub skeleton: Option<Skeleton>,
    pub lists: HashMap<String, Vec<Vec<u8>>>,
}

/// The next batch of an image loader.
#[allow(unsafe_code)]
pub fn take_images(loader: &mut ImageLoader) -> Option<dataloader::Result<Taken>> {
    let contents = |images: Images| {
        let lists = images.fields().named_lists().map(|(name, items)| (name.to_owned(), items.to_vec())).collect();
        // SAFETY: the loader has just handed it out, and keeps no clone.
        Contents { tensors: unsafe { Unshared::of_images(images) }, skeleton: None, lists }
    };
    Some(loader.next_batch()?.map(|batch| Taken::new(batch, contents)))
}

#[derive(Clone, IntoPyObject)]
struct BadSample {
    index: usize,
    row: usize,
    message: String,
}

/// Which samples a batch holds.
#[pyclass(frozen, get_all, module = "recfeed._recfeed")]
pub struct Samples {
    epoch: u64,
    indices: Vec<usize>,
    filler: Vec<bool>,
    bad_samples: Vec<BadSample>,
}

/// A batch that was taken from its loader without the GIL.
pub struct Taken {
    samples: Samples,
    contents: Contents,
}

impl Taken {
    pub fn new<B>(batch: Batch<B>, contents: impl FnOnce(B) -> Contents) -> Self {
        let (indices, filler) = batch.samples().iter().map(|sample| (sample.index, sample.filler)).unzip();
        let report =
            |bad: &dataloader::BadSample| BadSample { index: bad.index, row: bad.row, message: bad.message.clone() };
        let samples = Samples {
            epoch: batch.epoch(),
            indices,
            filler,
            bad_samples: batch.bad_samples().iter().map(report).collect(),
        };
        Self { samples, contents: contents(batch.into_data()) }
    }
}

#[pyclass(frozen, get_all, module = "recfeed._recfeed")]
pub struct Fetched {
    arrays: Vec<Py<BatchArray>>,
    skeleton: Py<PyAny>,
    lists: HashMap<String, Vec<Vec<u8>>>,
    samples: Py<Samples>,
}

impl Fetched {
    pub fn new(py: Python<'_>, Taken { samples, contents }: Taken) -> PyResult<Self> {
        let skeleton = match contents.skeleton {
            Some(Skeleton::Object(object)) => object,
            Some(Skeleton::Pickled(bytes)) => PyBytes::new(py, &bytes).into_any().unbind(),
            None => py.None(),
        };
        Ok(Self {
            arrays: lend_all(py, contents.tensors)?,
            skeleton,
            lists: contents.lists,
            samples: Py::new(py, samples)?,
        })
    }
}
