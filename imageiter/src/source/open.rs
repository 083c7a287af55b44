//! Which kind of source some paths stand for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Files, Records, Source};
use crate::error::{Error, Result, require};

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

pub(crate) fn open(paths: &[PathBuf], root: Option<&Path>) -> Result<Arc<dyn Source>> {
    if let [list] = paths
        && has_extension(list, "lst")
    {
        return Ok(Arc::new(Files::list(list, root.or(list.parent()).unwrap_or(Path::new("")))?));
    }
    require(root.is_none(), || "root goes with a .lst file".to_owned())?;
    match paths {
        [folder] if folder.is_dir() && !holds_records(folder)? => Ok(Arc::new(Files::folder(folder)?)),
        _ => Ok(Arc::new(Records::open_all(paths)?)),
    }
}

fn holds_records(folder: &Path) -> Result<bool> {
    let mut entries = folder.read_dir().map_err(Error::io(folder))?;
    Ok(entries.any(|entry| {
        entry.is_ok_and(|entry| has_extension(&entry.path(), "rec") && !recordio::is_litter(&entry.file_name()))
    }))
}
