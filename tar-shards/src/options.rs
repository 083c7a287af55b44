//! How shards are opened, and where the files that go with them lie.

use std::path::{Path, PathBuf};

use storage::{Error, Result, Storage};

use crate::tidx::Identity;

/// How to open shards. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What URLs are read through.
    pub storage: Storage,
    /// Holds the files that go with the shards, such as their `.tidx`, in place of the shards' own folders.
    pub index_folder: Option<PathBuf>,
    /// Scans each shard, even if it has a `.tidx`.
    pub always_scans: bool,
}

impl Options {
    /// The file with this extension that goes with a shard, whether it is there or not.
    pub fn side_file(&self, shard: &Path, extension: &str) -> Result<PathBuf> {
        let identity = self.storage.open(shard).and_then(|object| Identity::of(&object)).map_err(Error::io(shard))?;
        Ok(self.side_file_of(shard, identity, extension))
    }

    /// In another folder, shards of one name must not meet.
    pub(crate) fn side_file_of(&self, shard: &Path, identity: Identity, extension: &str) -> PathBuf {
        let Some(folder) = &self.index_folder else { return storage::beside(shard, extension) };
        let mut name = storage::shown(shard).file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{:016x}.{extension}", identity.number()));
        if storage::is_remote(folder) {
            return format!("{}/{}", folder.to_string_lossy().trim_end_matches('/'), name.display()).into();
        }
        folder.join(name)
    }
}
