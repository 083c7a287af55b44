//! Refuses a file of another kind.

use std::io::Read;

use storage::{ForeignKind, has_extension};

use crate::files::RecFile;
use crate::{Error, Result, frame};

/// A `.rec` of no other known kind passes, since it is more likely damaged.
pub(crate) fn refuse(file: &RecFile) -> Result<()> {
    let mut start = Vec::new();
    file.at(0).take(512).read_to_end(&mut start).map_err(Error::io(&file.path))?;
    if start.is_empty() || start.starts_with(&frame::MAGIC) {
        return Ok(());
    }
    let (kind, advice) = match ForeignKind::of(&file.path, &start) {
        Some(ForeignKind { name, advice, .. }) => (name, advice),
        None if has_extension(&file.path, "rec") => return Ok(()),
        None => ("of no known kind", "if it is a damaged record file, `recfeed repair` saves the rest"),
    };
    Err(Error::Foreign { path: file.path.clone(), kind, advice })
}
