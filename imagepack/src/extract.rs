//! Writes records back into files, byte for byte.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use image_decode::Decoder;
use image_source::{Error, Result};
use recordio::{Header, Key, ListEntry, Reader};
use storage::{Output, Overwrite, Progress};

use crate::error::require;

/// How to extract. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Only the records with these keys, unless it is empty.
    pub keys: Vec<Key>,
    /// Writes whole records and no list, for files that have no image headers.
    pub raw: bool,
    /// Whether existing files may be replaced. The reader's own never are.
    pub overwrite: Overwrite,
}

/// Writes each image into `folder`, named by its key, and their labels into `images.lst`. It gives their number.
///
/// The files appear together at the end, or not at all.
pub fn extract(reader: &Reader, folder: impl AsRef<Path>, options: &Options, progress: Progress<'_>) -> Result<usize> {
    let folder = folder.as_ref();
    let indices = chosen(reader, &options.keys)?;
    fs::create_dir_all(folder).map_err(Error::io(folder))?;
    let inputs: HashSet<_> = reader.paths().filter_map(|path| path.canonicalize().ok()).collect();
    let list_path = folder.join("images.lst");
    let mut list = if options.raw { None } else { Some(Output::create(&list_path, options.overwrite)?) };
    let mut outputs = Vec::new();
    let mut buffer = Vec::new();
    for &index in &indices {
        let mut bytes = reader.read(index, &mut buffer)?;
        let mut extension = "bin";
        let mut header = Header::default();
        if !options.raw {
            let at = reader.location(index)?;
            let not_an_image = |damage| Error::Invalid(format!("{at} (--raw takes any record): {damage}"));
            bytes = header.refill(bytes).map_err(not_an_image)?;
            extension = Decoder::default().max_pixels(usize::MAX).info(bytes).map_or(extension, |info| info.format);
        }
        let name = format!("{}.{extension}", file_stem(reader, index));
        let path = folder.join(&name);
        if let Some(list) = &mut list {
            let labels = header.label.values().iter().map(|&label| label.into()).collect();
            recordio::write_list(list, [&ListEntry { id: header.id, labels, path: name }])
                .map_err(Error::io(&list_path))?;
        }
        require(!path.canonicalize().is_ok_and(|existing| inputs.contains(&existing)), || {
            format!("{} is an input, and is never replaced", path.display())
        })?;
        let mut output = Output::create(&path, options.overwrite)?;
        output.write_all(bytes).map_err(Error::io(&path))?;
        output.close()?;
        outputs.push(output);
        progress.report_items(outputs.len(), indices.len())?;
    }
    let others = if list.is_some() { listed_before(&list_path, &outputs) } else { Vec::new() };
    Output::commit(outputs.into_iter().chain(list))?;
    if let Some(first) = others.first() {
        let count = others.len();
        let first = first.display();
        log::warn!("{count} images of an earlier run stay in the folder and are no longer listed, such as {first}");
    }
    Ok(indices.len())
}

/// The files of the list that is about to be replaced, less those that are replaced with it.
fn listed_before(list: &Path, outputs: &[Output]) -> Vec<PathBuf> {
    let Ok(entries) = recordio::read_list(list) else { return Vec::new() };
    let written: HashSet<_> = outputs.iter().map(Output::path).collect();
    let listed = entries.into_iter().map(|entry| list.with_file_name(entry.path));
    listed.filter(|path| !written.contains(path.as_path()) && path.exists()).collect()
}

fn chosen(reader: &Reader, keys: &[Key]) -> Result<Vec<usize>> {
    if keys.is_empty() {
        return Ok((0..reader.len()).collect());
    }
    let find = |key: &Key| reader.index().find(key).ok_or_else(|| recordio::Error::NoSuchKey(key.clone()));
    let mut indices = keys.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    indices.sort_unstable();
    indices.dedup();
    Ok(indices)
}

/// A name that is unique, and stays in its folder on every system, whatever the key.
fn file_stem(reader: &Reader, index: usize) -> String {
    match reader.index().key(index) {
        Some(Key::Int(key)) if reader.index().find(key) == Some(index) => key.to_string(),
        key => {
            let text = key.map(|key| key.to_string()).unwrap_or_default();
            format!(
                "{index}_{}",
                text.chars().take(50).map(|c| if c.is_alphanumeric() { c } else { '_' }).collect::<String>()
            )
        }
    }
}
