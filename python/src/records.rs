//! Readers and writers of records.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process;

use imageiter::Spec;
use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use recordio::storage::{self, Storage, Stream};
use recordio::{Header, Key, Label, Overwrite};

use crate::errors::{Error, OrRaise};
use crate::interrupt::{answering_signals, interruptible};
use crate::places::Places;
use crate::warnings;

/// Anything with `__index__` is an integer, which takes in NumPy's.
fn to_key(key: &Bound<'_, PyAny>) -> PyResult<Key> {
    key.extract::<i64>().map(Key::Int).or_else(|_| Ok(Key::from(&*key.str()?.to_cow()?)))
}

fn from_key(py: Python<'_>, key: Key) -> PyResult<Py<PyAny>> {
    match key {
        Key::Int(number) => number.into_py_any(py),
        Key::Text(text) => text.into_py_any(py),
    }
}

#[derive(IntoPyObject)]
pub struct HeaderFields {
    labels: Vec<f32>,
    is_vector: bool,
    id: u64,
    id2: u64,
}

fn fields(Header { label, id, id2 }: Header) -> HeaderFields {
    HeaderFields { labels: label.values().to_vec(), is_vector: matches!(label, Label::Vector(_)), id, id2 }
}

#[pyfunction]
pub fn pack(
    py: Python<'_>,
    labels: Vec<f64>,
    is_vector: bool,
    ids: (u64, u64),
    payload: &[u8],
    round_labels: bool,
) -> PyResult<Vec<u8>> {
    // Rounded labels are checked too, for those that are no number.
    let labels = labels.into_iter().map(|label| if round_labels { f64::from(label as f32) } else { label });
    let labels: Vec<f64> = labels.collect();
    let label = warnings::detached(py, || Label::exact(&labels).or_raise())?;
    let label = if is_vector { Label::Vector(label.values().to_vec()) } else { label };
    Ok(Header { label, id: ids.0, id2: ids.1 }.pack(payload))
}

#[pyfunction]
pub fn unpack<'py>(py: Python<'py>, record: &[u8]) -> PyResult<(HeaderFields, Bound<'py, PyBytes>)> {
    let (header, payload) = Header::unpack(record).map_err(|damage| Error::new_err(damage.to_string()))?;
    Ok((fields(header), PyBytes::new(py, payload)))
}

#[pyfunction]
pub fn read_list(py: Python<'_>, path: PathBuf) -> PyResult<Vec<(u64, Vec<f64>, String)>> {
    Ok(interruptible(py, |_| recordio::read_list(path))?
        .or_raise()?
        .into_iter()
        .map(|entry| (entry.id, entry.labels, entry.path))
        .collect())
}

#[pyclass(frozen, module = "recfeed._recfeed")]
pub struct Reader(recordio::Reader);

#[pymethods]
impl Reader {
    #[new]
    fn new(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        index: Option<PathBuf>,
        images_only: bool,
        places: Places,
    ) -> PyResult<Self> {
        let mut options =
            recordio::Reader::options().storage(places.fill(Spec::default()).source_options().shards.storage);
        if let Some(index) = index {
            options = options.index(index);
        }
        if images_only {
            options = options.images_only();
        }
        interruptible(py, move |_| options.open(paths))?.map(Self).or_raise()
    }

    fn revision(&self) -> u64 {
        self.0.revision()
    }

    fn digest(&self, py: Python<'_>) -> u64 {
        py.detach(|| self.0.digest())
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn read<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyBytes>> {
        thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        // It is taken out, since a signal's handler may read too.
        let mut buffer = BUFFER.take();
        let record = PyBytes::new(py, answering_signals(|| py.detach(|| self.0.read(index, &mut buffer)))?.or_raise()?);
        if buffer.capacity() <= 1 << 24 {
            BUFFER.set(buffer);
        }
        Ok(record)
    }

    fn get<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
        self.read(key.py(), self.find(key)?.ok_or_else(|| PyKeyError::new_err(key.clone().unbind()))?)
    }

    fn find(&self, key: &Bound<'_, PyAny>) -> PyResult<Option<usize>> {
        // InsightFace keeps keys in float32 labels, and MXNet's dict takes 5.0 for 5.
        let whole_float = || key.extract::<f64>().ok().filter(|&number| number as i64 as f64 == number);
        Ok(self.0.index().find(to_key(key)?).or_else(|| self.0.index().find(whole_float()? as i64)))
    }

    fn header(&self, py: Python<'_>, index: usize) -> PyResult<HeaderFields> {
        answering_signals(|| py.detach(|| self.0.header(index)))?.map(fields).or_raise()
    }

    fn key(&self, py: Python<'_>, index: usize) -> PyResult<Option<Py<PyAny>>> {
        self.0.index().key(index).map(|key| from_key(py, key)).transpose()
    }

    fn offset(&self, index: usize) -> Option<u64> {
        self.0.index().offsets().get(index).copied()
    }

    /// `None` if a key is text.
    fn integer_keys<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray1<i64>>> {
        let keys = py.detach(|| {
            self.0
                .index()
                .iter()
                .map(|(key, _)| if let Key::Int(key) = key { Some(key) } else { None })
                .collect::<Option<Vec<_>>>()
        });
        keys.map(|keys| PyArray1::from_vec(py, keys))
    }
}

#[pyclass(module = "recfeed._recfeed")]
pub struct StreamReader(recordio::StreamReader<BufReader<Stream>>);

#[pymethods]
impl StreamReader {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, offset: u64) -> PyResult<Self> {
        let is_remote = storage::is_remote(&path);
        let open = move || recordio::StreamReader::open_in(&Storage::default(), path);
        // A thread would cost more than opening a file does.
        let mut reader = if is_remote { interruptible(py, |_| open())? } else { open() }.or_raise()?;
        if offset > 0 {
            reader.seek(offset).or_raise()?;
        }
        Ok(Self(reader))
    }

    fn offset(&self) -> u64 {
        self.0.offset()
    }

    fn seek(&mut self, offset: u64) -> PyResult<()> {
        self.0.seek(offset).or_raise()
    }

    fn digest(&self) -> Option<u64> {
        self.0.digest()
    }

    fn read<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
        Ok(answering_signals(|| py.detach(|| self.0.read()))?.or_raise()?.map(|record| PyBytes::new(py, record)))
    }
}

/// A writer that a forked child neither uses, nor flushes or removes when it drops it.
struct Owned<T> {
    writer: Option<T>,
    owner: u32,
}

impl<T> Owned<T> {
    fn new(writer: T) -> Self {
        Self { writer: Some(writer), owner: process::id() }
    }

    fn get(&mut self) -> PyResult<&mut T> {
        if self.owner != process::id() {
            return Err(Error::new_err("the writer was inherited through a fork, and belongs to the parent"));
        }
        self.writer.as_mut().ok_or_else(|| PyValueError::new_err("the writer is closed"))
    }

    fn take(&mut self) -> Option<T> {
        self.writer.take_if(|_| self.owner == process::id())
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        drop(self.take());
        std::mem::forget(self.writer.take());
    }
}

#[pyclass(module = "recfeed._recfeed")]
pub struct Writer {
    open: Owned<recordio::Writer>,
    /// Why `finish` failed, which it says again.
    failure: Option<PyErr>,
}

#[pymethods]
impl Writer {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, overwrite: bool) -> PyResult<Self> {
        let overwrite = if overwrite { Overwrite::Yes } else { Overwrite::No };
        let writer = warnings::detached(py, || recordio::Writer::create_with(path, overwrite).or_raise())?;
        Ok(Self { open: Owned::new(writer), failure: None })
    }

    fn write(&mut self, key: &Bound<'_, PyAny>, record: &[u8]) -> PyResult<u64> {
        let py = key.py();
        let key = to_key(key)?;
        let writer = self.open.get()?;
        py.detach(|| writer.write(key, record)).or_raise()
    }

    fn finish(&mut self, py: Python<'_>) -> PyResult<()> {
        if let Some(writer) = self.open.take() {
            self.failure = py.detach(|| writer.finish()).or_raise().err();
        }
        self.failure.as_ref().map_or_else(|| warnings::deliver(py), |failure| Err(failure.clone_ref(py)))
    }

    fn discard(&mut self) {
        self.open.take().map(recordio::Writer::discard_unless_finished);
    }

    /// Keeps the records under hidden names, and warns of that.
    fn abandon(&mut self, py: Python<'_>) -> PyResult<()> {
        let writer = self.open.take();
        warnings::detached(py, move || {
            drop(writer);
            Ok(())
        })
    }
}

/// Writes in place, as MXNet does, since scripts that never close their writer expect their files all the same.
#[pyclass(module = "recfeed._recfeed")]
pub struct StreamWriter(Owned<RecAndIdx>);

type RecAndIdx = (recordio::StreamWriter<BufWriter<File>>, Option<BufWriter<File>>);

#[pymethods]
impl StreamWriter {
    #[new]
    fn new(rec: PathBuf, idx: Option<PathBuf>) -> PyResult<Self> {
        let create = |path: &Path| File::create(path).map(BufWriter::new).map_err(failure_of(path));
        let records = recordio::StreamWriter::new(create(&rec)?);
        let index = idx.as_deref().map(create).transpose()?;
        remove_old_index(&rec)?;
        Ok(Self(Owned::new((records, index))))
    }

    fn offset(&mut self) -> PyResult<u64> {
        Ok(self.0.get()?.0.offset())
    }

    fn write(&mut self, py: Python<'_>, record: &[u8], key: Option<&str>) -> PyResult<u64> {
        let (records, index) = self.0.get()?;
        let offset = py.detach(|| records.write(record)).or_raise()?;
        if let (Some(index), Some(key)) = (index, key) {
            writeln!(index, "{key}\t{offset}")?;
        }
        Ok(offset)
    }

    fn close(&mut self) -> PyResult<()> {
        let Some((records, index)) = self.0.take() else { return Ok(()) };
        Ok(index.into_iter().chain([records.into_inner()]).try_for_each(|mut file| file.flush())?)
    }
}

/// It would lead to other records now. An empty one stays, since it is being written, by us or by the script.
fn remove_old_index(rec: &Path) -> PyResult<()> {
    let idx = recordio::index_path(rec);
    if storage::has_extension(rec, "rec") && idx.metadata().is_ok_and(|old| old.is_file() && old.len() > 0) {
        fs::remove_file(&idx).map_err(failure_of(&idx))?;
    }
    Ok(())
}

fn failure_of(path: &Path) -> impl FnOnce(io::Error) -> PyErr {
    move |cause| io::Error::new(cause.kind(), format!("{}: {cause}", storage::shown(path).display())).into()
}
