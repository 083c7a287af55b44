//! `im2rec --list`.

use std::path::Path;

use anyhow::Result;

use crate::console::say;

#[derive(clap::Args)]
pub struct Lists {
    /// Write PREFIX.lst from the images under ROOT, and pack nothing
    #[arg(long)]
    pub list: bool,
    /// The extensions of images, in lower case and with the dot
    #[arg(long, num_args = 1.., default_values = [".jpeg", ".jpg", ".png"])]
    exts: Vec<String>,
    /// Cut the list into this many, PREFIX_0.lst and so on
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    chunks: u16,
    /// Unless it is 1, this share goes to _train.lst, and what is left to _val.lst
    #[arg(long, default_value_t = 1.0)]
    train_ratio: f64,
    /// The share for _test.lst
    #[arg(long, default_value_t = 0.0)]
    test_ratio: f64,
    /// Search subfolders too, and give each one that holds images a label
    #[arg(long)]
    recursive: bool,
    /// Keep the order of the names
    #[arg(long)]
    no_shuffle: bool,
}

impl Lists {
    pub fn write(&self, prefix: &Path, root: &Path) -> Result<()> {
        let mut lists = imagepack::Lists::default();
        lists.exts = self.exts.clone();
        lists.chunks = self.chunks.into();
        lists.train_ratio = self.train_ratio;
        lists.test_ratio = self.test_ratio;
        lists.recursive = self.recursive;
        lists.shuffle = !self.no_shuffle;
        for (label, folder) in lists.write(prefix, root)?.iter().enumerate().filter(|_| self.recursive) {
            say!("{} {label}", if folder.is_empty() { "." } else { folder });
        }
        Ok(())
    }
}
