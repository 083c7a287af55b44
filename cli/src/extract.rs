use std::path::PathBuf;

use anyhow::Result;
use imageiter::extract::{Options, extract};
use recordio::Reader;

use crate::console::{Force, Progress, say};

/// Write the images of a .rec to a folder, byte for byte
///
/// Each file is named by its key. Their labels go to images.lst in the same folder, which `recfeed pack` takes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  recfeed extract train.rec out/
  recfeed extract train.rec out/ --key 17 --key 42
  recfeed extract protobufs.rec out/ --raw")]
pub struct Extract {
    /// A .rec file, a folder of them, or a glob
    #[arg(value_name = "FILE.rec")]
    file: PathBuf,
    /// Made if it is missing
    folder: PathBuf,
    /// Only the record with this key; may be repeated
    #[arg(long, allow_negative_numbers = true)]
    key: Vec<String>,
    /// Write whole records, for files that have no image headers
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    force: Force,
}

impl Extract {
    pub fn run(self) -> Result<()> {
        let reader = if self.raw { Reader::options() } else { Reader::options().images_only() }
            .every_file()
            .open([&self.file])?;
        let mut options = Options::default();
        options.keys = self.key.iter().map(|key| key.as_str().into()).collect();
        (options.raw, options.overwrite) = (self.raw, self.force.overwrite());
        let progress = Progress::items(if self.key.is_empty() { reader.len() } else { self.key.len() });
        let count = extract(&reader, &self.folder, &options, move |done, _| progress.reach(done as u64))?;
        say!("{}: {count} files", self.folder.display());
        Ok(())
    }
}
