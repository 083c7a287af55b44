//! Which kind of source some paths stand for.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use recordio::{ForeignKind, Reader};
use storage::has_extension;

use super::shards::Progress;
use super::{Files, Records, ShardOptions, Shards, Source};
use crate::error::{Error, Result, require};

/// So many files of a folder without images are looked at, to say what they are.
const SAMPLED_FILES: usize = 32;

pub(crate) fn open(
    paths: &[PathBuf],
    root: Option<&Path>,
    options: &ShardOptions,
    progress: Progress<'_>,
) -> Result<Arc<dyn Source>> {
    if let [list] = paths
        && has_extension(list, "lst")
    {
        return Ok(Arc::new(Files::list(list, root.or(list.parent()).unwrap_or(Path::new("")))?));
    }
    require(root.is_none(), || "root goes with a .lst file".to_owned())?;
    if let Some(shards) = options.find(paths)? {
        return Ok(Arc::new(Shards::open_all(&shards, options, progress)?));
    }
    match paths {
        [folder] if folder.is_dir() && options.storage.expand(folder, &["rec"]).is_err() => {
            let listing = super::folder::list(folder)?;
            if listing.images.is_empty() {
                refuse_other_data(folder, &listing.ignored)?;
            }
            Ok(Arc::new(Files::of_listing(listing, folder.clone())))
        }
        _ => {
            let reader = Reader::options().images_only().storage(options.storage.clone()).open(paths)?;
            Ok(Arc::new(Records::new(reader)))
        }
    }
}

/// Only the content counts, since tables in text lie beside many a set of images. Misnamed images get a warning.
fn refuse_other_data(folder: &Path, files: &[PathBuf]) -> Result<()> {
    for file in files.iter().filter(|file| file.is_file()).take(SAMPLED_FILES) {
        let mut start = Vec::new();
        let _ = std::fs::File::open(file).and_then(|file| file.take(512).read_to_end(&mut start));
        if let Some(ForeignKind { name, advice, .. }) = ForeignKind::of(Path::new(""), &start)
            && image::guess_format(&start).is_err()
        {
            let (folder, file) = (folder.display(), file.display());
            return Err(Error::Invalid(format!("{folder} holds no images, and {file} is {name}; {advice}")));
        }
    }
    Ok(())
}
