//! Which paths stand for Parquet files.

use std::path::PathBuf;
use std::sync::Arc;

use storage::{FileSet, has_extension};

use crate::error::{Error, Result, require};
use crate::options::Options;
use crate::source::Source;

pub(crate) const PARQUET: &str = "parquet";

/// Parquet files as a source.
#[non_exhaustive]
pub struct OpenedTable {
    /// Its images.
    pub source: Arc<dyn Source>,
    /// The length of all its files.
    pub bytes: u64,
    /// The columns that hold neither the images nor their labels.
    pub further_columns: Vec<String>,
}

impl Options {
    /// The Parquet files that some paths stand for, or `None` if they stand for anything else.
    /// Their rules are those of [shards](tar_shards::Options::find).
    pub fn find_tables(&self, paths: &[PathBuf]) -> Result<Option<Vec<PathBuf>>> {
        self.collect_tables(paths)?.map(|set| set.to_load().map_err(Error::Invalid)).transpose()
    }

    /// As [`find_tables`](Self::find_tables), with all that is there. It is for tools that work on each file by itself.
    pub fn find_every_table(&self, paths: &[PathBuf]) -> Result<Option<Vec<PathBuf>>> {
        Ok(self.collect_tables(paths)?.map(|set| set.every_file().to_vec()))
    }

    fn collect_tables(&self, paths: &[PathBuf]) -> Result<Option<FileSet<'_>>> {
        let mut set = FileSet::new(&self.shards.storage, &["rec", "tar", PARQUET]);
        for path in paths {
            let is_first = set.every_file().is_empty();
            if is_first && (has_extension(path, "rec") || has_extension(path, "tar")) {
                return Ok(None);
            }
            let found = match set.add(path) {
                Err(cause) if is_first && !storage::is_failure(&cause) && path.is_dir() => return Ok(None),
                found => found.map_err(Error::io(path))?,
            };
            if let Some(other) = found.iter().find(|file| !has_extension(file, PARQUET)) {
                let other = storage::shown(other);
                require(is_first, || format!("{} is no Parquet file, but a source is of one kind", other.display()))?;
                return Ok(None);
            }
        }
        Ok(Some(set))
    }
}
