use std::path::PathBuf;

use anyhow::Result;
use imagepack::extract::{Options, extract};
use recordio::Reader;

use crate::console::{Bar, Force, say};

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
        let every_record = Reader::options().every_file();
        let reader = if self.raw { every_record } else { every_record.images_only() }.open([&self.file])?;
        let mut options = Options::default();
        options.keys = self.key.iter().map(|key| key.as_str().into()).collect();
        options.raw = self.raw;
        options.overwrite = self.force.overwrite();
        let count = Bar::of_items().during(|progress| extract(&reader, &self.folder, &options, progress))?;
        say!("{}: {count} files", self.folder.display());
        Ok(())
    }
}
