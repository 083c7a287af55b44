//! An open source of images, which several loaders can share.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use dataloader::Coming;
use imageiter::image_source::{Error, ExtraForm, Items, Result, SequenceItem};
use imageiter::{Blend, Label, LabelKind, Progress, Sequence, SequenceImage, Spec};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::errors::{OrRaise, is_outage};
use crate::interrupt::{answering_signals, interruptible, showing};
use crate::places::Places;
use crate::users_code;

#[pyclass(frozen, module = "recfeed._recfeed")]
pub struct Source(pub Arc<dyn imageiter::Source>);

#[pymethods]
impl Source {
    #[staticmethod]
    fn open(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        places: Places,
        image_column: Option<String>,
        label_field: Option<String>,
        is_in_blend: bool,
    ) -> PyResult<Self> {
        let mut spec = places.fill(Spec::default());
        spec.source = paths;
        spec.image_column = image_column;
        spec.label_column = label_field;
        let open = move |wanted: Progress<'_>| {
            let options = spec.source_options();
            showing(recfeed_cli::Bar::of_opening(), wanted, |progress| match is_in_blend {
                true => options.open_for_blend(&spec.source, progress),
                false => options.open(&spec.source, progress),
            })
        };
        interruptible(py, open)?.or_raise().map(Self)
    }

    #[staticmethod]
    fn blend(py: Python<'_>, sets: Vec<Py<Self>>) -> PyResult<Self> {
        let sets = sets.iter().map(|set| Arc::clone(&set.get().0)).collect();
        Ok(Self(Arc::new(interruptible(py, |_| Blend::new(sets))?.or_raise()?)))
    }

    /// `items` is one of the package's `Items`.
    #[staticmethod]
    fn of_items(items: Bound<'_, PyAny>) -> PyResult<Self> {
        let kind = match items.getattr("why_unlabelled")?.extract()? {
            Some(why) => LabelKind::Missing(why),
            None if items.getattr("has_classes")?.extract()? => LabelKind::Classes,
            None => LabelKind::Numbers,
        };
        let len = items.getattr("length")?.extract()?;
        let classes = items.getattr("classes")?.extract()?;
        let columns = items.getattr("columns")?.extract()?;
        let sequence = Sequence::new(len, PythonItems(items.unbind())).with_columns(columns);
        Ok(Self(Arc::new(sequence.with_classes(classes).with_label_kind(kind))))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn classes(&self) -> Vec<String> {
        self.0.classes().to_vec()
    }

    fn extra_form(&self, name: &str) -> &'static str {
        match self.0.extra_form(name) {
            ExtraForm::AsNamed => "as named",
            ExtraForm::Text => "text",
            ExtraForm::Json => "json",
        }
    }

    fn describe(&self, index: usize) -> String {
        self.0.describe(index)
    }

    /// The numbers of an image's label, or `None` if it has none.
    fn labels(&self, py: Python<'_>, index: usize) -> PyResult<Option<Numbers>> {
        let label = answering_signals(|| py.detach(|| self.0.label(index)))?;
        Ok(label.map_err(|error| error.at(|| self.0.describe(index))).or_raise()?.map(Numbers::from))
    }

    /// The encoded image, and what [`labels`](Self::labels) gives.
    fn read<'py>(&self, py: Python<'py>, index: usize) -> PyResult<(Bound<'py, PyBytes>, Option<Numbers>)> {
        let mut buffer = Vec::new();
        let image = answering_signals(|| py.detach(|| self.0.read(index, &mut buffer)))?;
        let image = image.map_err(|error| error.at(|| self.0.describe(index))).or_raise()?;
        Ok((PyBytes::new(py, image.bytes), image.label.map(Numbers::from)))
    }

    /// Starts to fetch some remote images, which are kept for as long as the answer is.
    fn fetch_ahead(&self, indices: Vec<usize>) -> Option<Fetching> {
        let coming = self.0.announce(&indices)?;
        coming.start();
        Some(Fetching(Mutex::new(coming)))
    }
}

#[pyclass(frozen, module = "recfeed._recfeed")]
pub struct Fetching(#[allow(dead_code, reason = "it is only held")] Mutex<Box<dyn Coming>>);

fn failure(error: PyErr) -> Error {
    if Python::attach(|py| is_outage(py, &error)) { Error::Outage(error.into()) } else { Error::Other(error.into()) }
}

#[derive(IntoPyObject)]
enum Numbers {
    Whole([i64; 1]),
    Any(Vec<f64>),
}

impl From<Label> for Numbers {
    fn from(label: Label) -> Self {
        match label {
            Label::Whole(number) => Self::Whole([number]),
            other => Self::Any(other.to_numbers()),
        }
    }
}

#[derive(FromPyObject)]
enum PythonLabel {
    Whole(i64),
    Number(f64),
    Numbers(Vec<f64>),
}

impl From<PythonLabel> for Label {
    fn from(label: PythonLabel) -> Self {
        match label {
            PythonLabel::Whole(number) => Self::Whole(number),
            PythonLabel::Number(number) => Self::Number(number),
            PythonLabel::Numbers(numbers) => Self::Numbers(numbers),
        }
    }
}

struct PythonItems(Py<PyAny>);

impl PythonItems {
    fn call<'py>(&self, py: Python<'py>, method: &str, indices: &[usize]) -> PyResult<Bound<'py, PyAny>> {
        // A group's error is dropped, and one item is asked for at once. Ctrl-C must not get lost on that way.
        thread_local!(static STOP: RefCell<Option<PyErr>> = const { RefCell::new(None) });
        match STOP.take().map_or_else(|| self.0.bind(py).call_method1(method, (indices.to_vec(),)), Err) {
            Ok(answer) => Ok(answer),
            Err(error) if indices.len() > 1 && !error.is_instance_of::<PyException>(py) => {
                STOP.set(Some(error.clone_ref(py)));
                Err(error)
            }
            Err(error) => Err(users_code::raised_in_sample(py, error)),
        }
    }
}

fn bytes_or_path(image: &Bound<'_, PyAny>) -> PyResult<SequenceImage> {
    Ok(match image.cast::<PyBytes>() {
        Ok(bytes) => SequenceImage::Bytes(Box::new(PyBackedBytes::from(bytes.clone()))),
        Err(_) => SequenceImage::Path(image.extract()?),
    })
}

impl Items for PythonItems {
    fn fetch(&self, indices: &[usize]) -> Result<Vec<SequenceItem>> {
        let item = |(image, label): (Bound<'_, PyAny>, Option<PythonLabel>)| {
            PyResult::Ok((bytes_or_path(&image)?, label.map(Label::from)))
        };
        let fetch = |py: Python<'_>| {
            self.call(py, "fetch", indices)?.extract::<Vec<_>>()?.into_iter().map(item).collect::<PyResult<_>>()
        };
        users_code::attach(fetch).map_err(failure)
    }

    fn labels(&self, indices: &[usize]) -> Result<Vec<Option<Label>>> {
        let labels: Vec<Option<PythonLabel>> =
            users_code::attach(|py| self.call(py, "labels", indices)?.extract()).map_err(failure)?;
        Ok(labels.into_iter().map(|label| label.map(Label::from)).collect())
    }

    fn cells(&self, column: &str, indices: &[usize]) -> Result<Vec<Vec<u8>>> {
        let cells = |py: Python<'_>| {
            let cells = self.0.bind(py).call_method1("cells_as_json", (column, indices.to_vec()));
            cells.map_err(|error| users_code::raised_in_sample(py, error))?.extract::<Vec<String>>()
        };
        Ok(users_code::attach(cells).map_err(failure)?.into_iter().map(String::into_bytes).collect())
    }

    fn mask(&self, column: &str, index: usize) -> Result<SequenceImage> {
        let mask = |py: Python<'_>| {
            let mask = self.0.bind(py).call_method1("mask", (column, index));
            bytes_or_path(&mask.map_err(|error| users_code::raised_in_sample(py, error))?)
        };
        users_code::attach(mask).map_err(failure)
    }

    fn paths(&self) -> Result<Option<Vec<PathBuf>>> {
        users_code::attach(|py| self.0.bind(py).call_method0("paths")?.extract()).map_err(failure)
    }
}
