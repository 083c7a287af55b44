use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use imageiter::image_decode::SeekFile;
use imageiter::image_source::Options;
use imageiter::storage::{self, Output};
use recordio::KeyBy;

use crate::console::{Bar, Force, keep_apart, say};
use crate::places::Places;

/// Build the .idx of a .rec again, or its .seek file; or the .tidx and .seek files of tar shards
#[derive(clap::Args)]
#[command(after_help = "Examples:
  recfeed index train.rec
  recfeed index train.rec --seek
  recfeed index data.rec --keys position --force
  recfeed index 'train-{000..146}.tar' --index-folder indexes/")]
pub struct Index {
    /// One .rec; or tar shards, a folder of them, a glob or braces
    #[arg(value_name = "FILE.rec")]
    file: PathBuf,
    /// Further shards
    #[arg(value_name = "SHARD.tar")]
    more: Vec<PathBuf>,
    /// Where the keys come from
    #[arg(long, value_enum, default_value_t = Keys::Id)]
    keys: Keys,
    /// Write FILE.seek and not the .idx. It holds JPEG checkpoints, which make the first epoch as fast as later ones
    #[arg(long, conflicts_with = "keys")]
    seek: bool,
    /// For shards: write only the .tidx, which needs no image to be read
    #[arg(long, conflicts_with_all = ["seek", "keys"])]
    no_seek: bool,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    force: Force,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Keys {
    /// The id in each image header, which is the key that pack, im2rec and InsightFace give
    Id,
    /// 0, 1, 2 and so on, as MXNet's rec2idx.py does; for any records
    Position,
}

impl Index {
    pub fn run(self) -> Result<()> {
        let options = self.places.options();
        let paths = [std::slice::from_ref(&self.file), &self.more].concat();
        if let Some(shards) = options.shards.find_every(&paths)? {
            return self.index_shards(&shards, &options);
        }
        let file = storage::shown(&self.file);
        ensure!(self.more.is_empty(), "only tar shards are indexed several at a time, and {} is none", file.display());
        ensure!(
            options.shards.index_folder.is_none(),
            "--index-folder goes with tar shards, and {} is none",
            file.display()
        );
        ensure!(
            !storage::is_remote(&self.file),
            "nothing can be written beside {}; index a local copy",
            file.display()
        );
        if self.seek { self.write_seek() } else { self.write_idx() }
    }

    fn index_shards(&self, shards: &[PathBuf], options: &Options) -> Result<()> {
        let mut samples = 0;
        let mut kept = 0;
        Bar::of_percent().during(|progress| {
            for (done, shard) in shards.iter().enumerate() {
                let indexed = progress.part(done, shards.len(), |progress| {
                    imagepack::index_shard(shard, options, !self.no_seek, self.force.overwrite(), progress)
                });
                match indexed {
                    Ok(count) => samples += count,
                    // So a run that was stopped can go on.
                    Err(imagepack::Error::Exists(_)) if kept + 1 < shards.len() => kept += 1,
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        })?;
        say!("{} shards indexed, with {samples} samples", shards.len() - kept);
        if kept > 0 {
            say!("{kept} shards keep the files that they had; give --force to replace those");
        }
        Ok(())
    }

    fn write_seek(self) -> Result<()> {
        let images = Bar::of_items()
            .during(|progress| imagepack::write_seek_file(&self.file, self.force.overwrite(), progress))?;
        say!("{}: checkpoints of {images} images", SeekFile::path_for(&self.file).display());
        Ok(())
    }

    fn write_idx(self) -> Result<()> {
        const HINT: &str = "--keys position works for any records";
        let bar = Bar::of_percent();
        let path = recordio::index_path(&self.file);
        keep_apart(&path, [&*self.file])?;
        let mut output = Output::create(&path, self.force.overwrite())?;
        let key_by = if matches!(self.keys, Keys::Id) { KeyBy::HeaderId } else { KeyBy::Position };
        let index =
            bar.during(|progress| recordio::Index::build(&self.file, key_by, progress)).map_err(
                |error| match error {
                    recordio::Error::Damaged { damage: recordio::Damage::Header { .. }, .. } => {
                        anyhow::anyhow!("{error}; {HINT}")
                    }
                    recordio::Error::Damaged { .. } => {
                        anyhow::anyhow!("{error}; `recfeed repair` saves the intact records")
                    }
                    error => error.into(),
                },
            )?;
        if let Some((_, (key, _))) = index.iter().enumerate().find(|(line, (key, _))| index.find(key) != Some(*line)) {
            anyhow::bail!(
                "{}: several records have the id {key}, so ids cannot be the keys; {HINT}",
                self.file.display()
            );
        }
        index.write_to(&mut output).with_context(|| path.display().to_string())?;
        Output::commit([output])?;
        say!("{}: {} keys", path.display(), index.len());
        Ok(())
    }
}
