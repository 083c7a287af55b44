//! The files that lie beside an image under its name, such as its caption.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::reading::{open, read_image_file};
use crate::error::{Error, Result};
use crate::shards::contents;

/// The extensions that tools give to captions.
const TEXTS: [&str; 6] = ["txt", "text", "caption", "captions", "tags", "prompt"];

pub(super) fn is_text(extension: &str) -> bool {
    TEXTS.contains(&tar_shards::last_extension(extension).to_lowercase().as_str())
}

/// `NAME.txt`, `NAME.TXT` or `NAME.jpg.txt`, whichever is there first.
pub(super) fn find(image: &Path, extension: &str) -> Option<PathBuf> {
    let is_an_extension = !extension.is_empty() && !extension.contains(std::path::is_separator);
    let with = |extension: &str, path: PathBuf| {
        let mut name = path.into_os_string();
        name.extend([".".as_ref(), std::ffi::OsStr::new(extension)]);
        PathBuf::from(name)
    };
    let stem = || image.with_extension("");
    let candidates = [with(extension, stem()), with(&extension.to_uppercase(), stem()), with(extension, image.into())];
    candidates.into_iter().find(|path| is_an_extension && path.is_file())
}

/// A text comes as UTF-8, without the space and the line break around it.
pub(super) fn read(image: &Path, extension: &str) -> Result<Vec<u8>> {
    let refusal = |path: &Path, kind, why: String| Error::io(path)(io::Error::new(kind, why));
    let path = find(image, extension)
        .ok_or_else(|| refusal(image, ErrorKind::NotFound, format!("it has no .{extension} file beside it")))?;
    if is_text(extension) {
        let text = recordio::read_text(open(&path).map_err(Error::io(&path))?, &path)?;
        return match text.trim() {
            "" => Err(refusal(&path, ErrorKind::InvalidData, "the caption is empty".to_owned())),
            caption => Ok(caption.into()),
        };
    }
    let mut content = Vec::new();
    read_image_file(&path, &mut content).map_err(Error::io(&path))?;
    contents::check(extension, &content).map_err(|why| refusal(&path, ErrorKind::InvalidData, why))?;
    Ok(content)
}
