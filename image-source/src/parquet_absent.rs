//! Stands in for the module `parquet` where that feature is off.

use std::path::PathBuf;

use storage::Progress;

use crate::error::{Error, Result};
use crate::options::Options;
use crate::tables::OpenedTable;

impl Options {
    /// It needs the feature `parquet`.
    pub fn open_table(&self, _files: &[PathBuf], _: Progress<'_>) -> Result<OpenedTable> {
        Err(Error::Invalid("Parquet files need the feature `parquet`, which this program was built without".to_owned()))
    }
}
