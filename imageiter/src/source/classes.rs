//! The `.classes` file that packing writes: one name to a line.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// The file that goes with a `.rec` or a `.lst`. Shards and the validation part share that of their set.
pub(super) fn path_for(data: &Path) -> PathBuf {
    let (own, stem) = (data.with_extension("classes"), data.file_stem().unwrap_or_default().to_string_lossy());
    let set_of_shard = || Some(stem.rsplit_once("-of-")?.0.rsplit_once('-')?.0);
    match stem.strip_suffix("_val").or_else(set_of_shard) {
        Some(set) if !own.exists() => data.with_file_name(format!("{set}.classes")),
        _ => own,
    }
}

/// The file is no part of the data, so it may be missing, and one that cannot be read is a warning.
pub(super) fn read(path: &Path) -> Vec<String> {
    match std::fs::read_to_string(path) {
        Ok(text) => {
            text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).lines().map(str::to_owned).collect()
        }
        Err(error) => {
            if error.kind() != ErrorKind::NotFound {
                log::warn!("{}: {error}; the classes have no names", path.display());
            }
            Vec::new()
        }
    }
}
