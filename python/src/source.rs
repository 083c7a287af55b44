//! An open source of images, which several loaders can share.

use std::path::PathBuf;
use std::sync::Arc;

use imageiter::recordio::{Header, ListEntry};
use imageiter::{BoxError, Files, Spec};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::OrRaise;
use crate::interrupt::interruptible;

#[pyclass(frozen, module = "recfeed._recfeed")]
pub struct Source(pub Arc<dyn imageiter::Source>);

#[pymethods]
impl Source {
    #[staticmethod]
    fn open(py: Python<'_>, paths: Vec<PathBuf>, root: Option<PathBuf>) -> PyResult<Self> {
        let mut spec = Spec::default();
        (spec.source, spec.root) = (paths, root);
        interruptible(py, move |_| spec.open_source())?.or_raise().map(Self)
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
        let header = py.detach(|| self.0.header(index)).map_err(|cause| self.failure(index, cause)).or_raise()?;
        Ok(header.label.values().to_vec())
    }

    /// The encoded image and its labels.
    fn read<'py>(&self, py: Python<'py>, index: usize) -> PyResult<(Bound<'py, PyBytes>, Vec<f32>)> {
        let (mut header, mut buffer) = (Header::default(), Vec::new());
        let image = py.detach(|| self.0.read(index, &mut header, &mut buffer));
        let image = image.map_err(|cause| self.failure(index, cause)).or_raise()?;
        Ok((PyBytes::new(py, image), header.label.values().to_vec()))
    }
}

impl Source {
    fn failure(&self, index: usize, cause: BoxError) -> imageiter::Error {
        imageiter::Error::of_image(self.0.describe(index), cause)
    }
}
