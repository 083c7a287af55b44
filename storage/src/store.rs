use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::address::{HUB, Url, check_scheme, is_remote};
use crate::local::OpenedFile;
use crate::object::{Backing, Object};
use crate::options::Options;
use crate::remote::Remote;
use crate::secrets::shown;

/// Opens objects. Those of one storage and its clones share connections, threads and the cache.
#[derive(Clone, Debug)]
pub struct Storage {
    pub(crate) remote: Remote,
}

impl Default for Storage {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl Storage {
    /// Nothing is started or written before a remote object is opened.
    pub fn new(options: Options) -> Self {
        Self { remote: Remote::new(options) }
    }

    /// Opens a regular file or a URL.
    pub fn open(&self, path: impl AsRef<Path>) -> io::Result<Object> {
        let path = path.as_ref();
        check_scheme(path)?;
        let backing = match Url::of(path) {
            Some(url) => Backing::Remote(self.remote.open(url)?),
            None => Backing::Local(OpenedFile::open(path)?),
        };
        Ok(Object::new(shown(path), backing))
    }

    /// As [`open`](Self::open), for a file that need not be there. Buckets refuse a missing key to those who may not list.
    pub fn open_if_there(&self, path: impl AsRef<Path>) -> io::Result<Option<Object>> {
        let path = path.as_ref();
        if Url::of(path).is_some_and(|url| self.remote.is_known_absent(url)) {
            return Ok(None);
        }
        match self.open(path) {
            Err(error) if is_remote(path) && error.kind() == ErrorKind::PermissionDenied => Ok(None),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// An address of the Hub's at the commit that this storage reads, so that another process can open the same files.
    /// Any other path stays as it is.
    pub fn pinned(&self, path: &Path) -> io::Result<PathBuf> {
        let Some(url) = Url::of(path).filter(|url| url.scheme == HUB) else { return Ok(path.to_owned()) };
        let Some(commit) = self.remote.commit_of(url)? else { return Ok(path.to_owned()) };
        let (repository, key) = url.split();
        let id = repository.split_once('@').map_or(repository, |(id, _)| id);
        Ok(format!("{HUB}://{id}@{commit}/{key}").into())
    }
}
