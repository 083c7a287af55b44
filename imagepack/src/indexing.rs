//! Writes the files that make a source faster to open and to decode.

use std::path::Path;
use std::sync::Arc;

use image_decode::{SeekEntry, SeekFile, SeekWriter};
use image_source::{Error, Records, Result, Shards, Source};
use recordio::Reader;
use storage::{Output, Overwrite, Progress};

use crate::error::require;
use crate::parallel::for_each_image;

/// Surveys the JPEGs of a `.rec` on all cores, writes its `.seek` file, and gives the number of images in that.
pub fn write_seek_file(rec: impl AsRef<Path>, overwrite: Overwrite, progress: Progress<'_>) -> Result<usize> {
    let rec = rec.as_ref();
    let path = SeekFile::path_for(rec);
    require(rec.is_file() && path != rec, || format!("{} is not one local .rec file", storage::shown(rec).display()))?;
    let mut writer = SeekWriter::create(&path, overwrite)?;
    let records = Records::as_stored(Arc::new(Reader::options().ignore_index().open([rec])?));
    let count = survey(Arc::new(records), &mut writer, progress)?;
    Output::commit([writer.finish()?])?;
    Ok(count)
}

/// Scans one shard, and stores its `.tidx` and, if asked, its `.seek`. It gives the number of samples.
pub fn index_shard(
    shard: &Path,
    options: &image_source::Options,
    with_seek: bool,
    overwrite: Overwrite,
    progress: Progress<'_>,
) -> Result<usize> {
    let index = options.shards.side_file(shard, "tidx")?;
    require(!storage::is_remote(&index), || {
        format!("{} cannot be written; name a local folder for the indexes", storage::shown(&index).display())
    })?;
    if let Some(folder) = &options.shards.index_folder {
        std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
    }
    let mut output = Output::create(&index, overwrite)?;
    let seek = with_seek.then(|| SeekWriter::create(&index.with_extension("seek"), overwrite)).transpose()?;

    let source = progress.part(0, 2, |progress| scanned(shard, options, progress))?;
    source.reader().shards()[0].write_index(&mut output).map_err(Error::io(&index))?;
    let len = source.len();
    let mut outputs = vec![output];
    if let Some(mut writer) = seek {
        progress.part(1, 2, |progress| survey(Arc::new(source), &mut writer, progress))?;
        outputs.push(writer.finish()?);
    }
    Output::commit(outputs)?;
    Ok(len)
}

/// One shard as it is, whatever its `.tidx` says.
pub(crate) fn scanned(shard: &Path, options: &image_source::Options, progress: Progress<'_>) -> Result<Shards> {
    let mut scanning = options.clone();
    scanning.shards.always_scans = true;
    Shards::open_all(&[shard.to_owned()], &scanning, progress)
}

fn survey(source: Arc<dyn Source>, writer: &mut SeekWriter, progress: Progress<'_>) -> Result<usize> {
    let mut count = 0;
    let entry_of = |image: Result<&[u8]>| SeekEntry::of(image.ok()?);
    for_each_image(source, progress, entry_of, |_, entry| {
        if let Some(entry) = entry {
            writer.add(&entry)?;
            count += 1;
        }
        Ok(())
    })?;
    Ok(count)
}
