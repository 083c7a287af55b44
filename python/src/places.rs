//! Where data lies, and how it is reached.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use imageiter::Spec;
use pyo3::prelude::*;
use recordio::storage::{self, AwsProfile};

use crate::errors::OrRaise;
use crate::interrupt::interruptible;

#[derive(Default, FromPyObject)]
pub struct Places {
    root: Option<PathBuf>,
    index_folder: Option<PathBuf>,
    cache: Option<PathBuf>,
    cache_size: Option<u64>,
    patience: Option<f64>,
}

impl Places {
    pub fn fill(self, mut spec: Spec) -> Spec {
        spec.root = self.root;
        spec.index_folder = self.index_folder;
        spec.cache = self.cache;
        spec.cache_size = self.cache_size.unwrap_or(spec.cache_size);
        spec.patience = self.patience.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        spec
    }
}

#[pyfunction]
pub fn is_remote(path: PathBuf) -> bool {
    storage::is_remote(&path)
}

/// See [`storage::Storage::pinned`].
#[pyfunction]
pub fn pinned(py: Python<'_>, path: PathBuf, places: Places) -> PyResult<OsString> {
    let storage = places.fill(Spec::default()).source_options().shards.storage;
    let pinned = interruptible(py, move |_| storage.pinned(&path).map_err(storage::Error::io(&path)))?;
    pinned.or_raise().map(Into::into)
}

#[pyfunction]
pub fn shown(path: PathBuf) -> OsString {
    storage::shown(&path).into()
}

#[pyfunction]
pub fn beside(path: PathBuf, extension: &str) -> OsString {
    storage::beside(&path, extension).into()
}

pub fn aws_profile() -> Result<AwsProfile, String> {
    let read = |py: Python<'_>| {
        let found = py.import("recfeed._sources._aws")?.call_method0("profile")?;
        let mut profile = AwsProfile::default();
        profile.keys = found.getattr("keys")?.extract()?;
        profile.token = found.getattr("token")?.extract()?;
        profile.region = found.getattr("region")?.extract()?;
        profile.endpoint = found.getattr("endpoint")?.extract()?;
        profile.ca_bundle = found.getattr("ca_bundle")?.extract()?;
        PyResult::Ok(profile)
    };
    Python::try_attach(|py| read(py).map_err(|error| error.to_string())).unwrap_or(Err("Python is ending".to_owned()))
}

#[pyfunction]
pub fn is_litter(name: PathBuf) -> bool {
    imageiter::storage::is_litter(name.as_os_str())
}
