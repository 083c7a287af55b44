//! Writes the files that make a source faster to open and to decode.

use std::path::Path;
use std::sync::Arc;

use recordio::{Output, Overwrite, Reader};

use crate::error::{Error, Result, require};
use crate::parallel::for_each_image;
use crate::seek::{Entry, SeekWriter};
use crate::{Records, SeekFile, ShardOptions, Shards, Source};

impl SeekFile {
    /// Surveys the JPEGs of a `.rec` on all cores, writes its `.seek` file, and gives the number of images in that.
    ///
    /// `progress` gets the records done and their total, and stops the work by returning `false`.
    pub fn write(
        rec: impl AsRef<Path>,
        overwrite: Overwrite,
        mut progress: impl FnMut(usize, usize) -> bool,
    ) -> Result<usize> {
        let (rec, path) = (rec.as_ref(), Self::path_for(&rec));
        require(rec.is_file() && path != rec, || {
            format!("{} is not one local .rec file", storage::shown(rec).display())
        })?;
        let mut writer = SeekWriter::create(&path, overwrite)?;
        let records = Records::as_stored(Arc::new(Reader::options().ignore_index().open([rec])?));
        let total = records.len();
        let count = survey(Arc::new(records), &mut writer, |done| progress(done, total))?;
        Output::commit([writer.finish()?])?;
        Ok(count)
    }
}

impl ShardOptions {
    /// Scans one shard, and stores its `.tidx` and, if asked, its `.seek`. It gives the number of samples.
    /// The work stops once `goes_on` returns `false`.
    pub fn write_index(
        &self,
        shard: &Path,
        with_seek: bool,
        overwrite: Overwrite,
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<usize> {
        let [index, seek] = self.side_files(shard)?;
        require(!storage::is_remote(&index), || {
            format!("{} cannot be written; name a local folder for the indexes", storage::shown(&index).display())
        })?;
        if let Some(folder) = &self.index_folder {
            std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
        }
        let mut output = Output::create(&index, overwrite)?;
        let seek = with_seek.then(|| SeekWriter::create(&seek, overwrite)).transpose()?;

        let scanning = Self { always_scans: true, ..self.clone() };
        let source = Shards::open_all(&[shard.to_owned()], &scanning, &|_, _| goes_on())?;
        source.write_only_table(&mut output).map_err(Error::io(&index))?;
        let (len, mut outputs) = (source.len(), vec![output]);
        if let Some(mut writer) = seek {
            survey(Arc::new(source), &mut writer, |_| goes_on())?;
            outputs.push(writer.finish()?);
        }
        Output::commit(outputs)?;
        Ok(len)
    }
}

fn survey(source: Arc<dyn Source>, writer: &mut SeekWriter, mut progress: impl FnMut(usize) -> bool) -> Result<usize> {
    let mut count = 0;
    for_each_image(
        source,
        |image| Entry::of(image.ok()?),
        |index, entry| {
            if let Some(entry) = entry {
                writer.add(&entry)?;
                count += 1;
            }
            Ok(progress(index))
        },
    )?;
    Ok(count)
}
