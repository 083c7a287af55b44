use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::console::{Force, say};
use crate::loading::Loading;
use crate::sheet;

/// Write one batch as a picture, to see what a model would get
///
/// The views of an image stand side by side, each followed by its mask.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  recfeed preview train.rec
  recfeed preview train.rec --preset val --batch-size 16 -o val.png
  recfeed preview train.rec --mxnet resize=256 rand_crop=true max_rotate_angle=10
  recfeed preview voc.rec --detection --mxnet rand_crop_prob=0.8 min_crop_scales=0.3
  recfeed preview photos/ --masks masks/ --spec views.json
  recfeed preview art/ web.tar --weights 1,3 --shapes 256x256,224x288,288x224 --batch-size 4 --batches 3")]
pub struct Preview {
    #[command(flatten)]
    loading: Loading,
    /// Shows this many batches, each in a row
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    batches: u8,
    /// The picture to write
    #[arg(short, long, default_value = "preview.png")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
}

impl Preview {
    pub fn run(self) -> Result<()> {
        ensure!(
            self.output.extension().is_some_and(|extension| extension == "png"),
            "{}: the name must end in .png",
            self.output.display()
        );
        let (batches, png) = sheet::of_first_batches(self.loading.builder()?, self.batches.into())?;
        self.force.write(&self.output, &png)?;
        for batch in batches {
            say!("{}: the records with the ids {}", self.output.display(), batch.ids());
        }
        Ok(())
    }
}
