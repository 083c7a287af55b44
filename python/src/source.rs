//! An open source of images, which several loaders can share.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use imageiter::recordio::{Header, ListEntry};
use imageiter::{BoxError, Files, Sequence, SequenceItem, Spec};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::errors::OrRaise;
use crate::interrupt::{answering_signals, interruptible};
use crate::places::Places;
use crate::users_code;

#[pyclass(frozen, module = "recfeed._recfeed")]
pub struct Source(pub Arc<dyn imageiter::Source>);

#[pymethods]
impl Source {
    #[staticmethod]
    fn open(py: Python<'_>, paths: Vec<PathBuf>, places: Places) -> PyResult<Self> {
        let mut spec = places.fill(Spec::default());
        spec.source = paths;
        let open = move |is_wanted: &(dyn Fn() -> bool + Sync)| {
            let progress = recfeed_cli::Progress::of_opening();
            spec.open_source(&|done, total| progress.reach_of(done, total) && is_wanted())
        };
        interruptible(py, open)?.or_raise().map(Self)
    }

    /// `fetch` takes indices, and gives bytes or a path, and labels, for each.
    #[staticmethod]
    fn of_items(len: usize, fetch: Py<PyAny>, classes: Vec<String>) -> Self {
        let fetch = move |indices: &[usize]| Ok(users_code::attach(|py| fetch_items(fetch.bind(py), indices))?);
        Self(Arc::new(Sequence::new(len, fetch).with_classes(classes)))
    }

    /// Their labels are 0.
    #[staticmethod]
    fn of_files(paths: Vec<String>) -> Self {
        let entries = (0..).zip(paths).map(|(id, path)| ListEntry { id, labels: vec![0.0], path });
        Self(Arc::new(Files::new("", entries.collect())))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn classes(&self) -> Vec<String> {
        self.0.classes().to_vec()
    }

    fn describe(&self, index: usize) -> String {
        self.0.describe(index)
    }

    fn labels(&self, py: Python<'_>, index: usize) -> PyResult<Vec<f32>> {
        let header = answering_signals(|| py.detach(|| self.0.header(index)))?;
        let header = header.map_err(|cause| self.failure(index, cause)).or_raise()?;
        Ok(header.label.values().to_vec())
    }

    /// The encoded image and its labels.
    fn read<'py>(&self, py: Python<'py>, index: usize) -> PyResult<(Bound<'py, PyBytes>, Vec<f32>)> {
        let (mut header, mut buffer) = (Header::default(), Vec::new());
        let image = answering_signals(|| py.detach(|| self.0.read(index, &mut header, &mut buffer)))?;
        let image = image.map_err(|cause| self.failure(index, cause)).or_raise()?;
        Ok((PyBytes::new(py, image), header.label.values().to_vec()))
    }
}

impl Source {
    fn failure(&self, index: usize, cause: BoxError) -> imageiter::Error {
        imageiter::Error::of_image(self.0.describe(index), cause)
    }
}

fn fetch_items(fetch: &Bound<'_, PyAny>, indices: &[usize]) -> PyResult<Vec<SequenceItem>> {
    // A group's error is dropped, and one item is asked for at once. Ctrl-C must not get lost on that way.
    thread_local!(static STOP: RefCell<Option<PyErr>> = const { RefCell::new(None) });
    let py = fetch.py();
    let fetched = match STOP.take().map_or_else(|| fetch.call1((indices.to_vec(),)), Err) {
        Ok(fetched) => fetched,
        Err(error) if indices.len() > 1 && !error.is_instance_of::<PyException>(py) => {
            STOP.set(Some(error.clone_ref(py)));
            return Err(error);
        }
        Err(error) => return Err(users_code::raised_in_sample(py, error)),
    };
    let item = |(image, labels): (Bound<'_, PyAny>, Vec<f64>)| match image.cast::<PyBytes>() {
        Ok(bytes) => Ok(SequenceItem::Bytes(Box::new(PyBackedBytes::from(bytes.clone())), labels)),
        Err(_) => Ok(SequenceItem::Path(image.extract()?, labels)),
    };
    fetched.extract::<Vec<_>>()?.into_iter().map(item).collect()
}
