//! MXNet's `im2rec.py`, flag for flag.

mod lists;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use imageiter::{Decoder, Encoding, Files, Filter, Kernel};
use imagepack::pack::{self, Content, Options};

use crate::console::Bar;

/// Make lists and pack them, with the flags of MXNet's im2rec.py
///
/// Like that script, it replaces existing files. Unlike it, it fails on a bad list line, a bad image or no list at all.
#[derive(clap::Args)]
#[command(
    infer_long_args = true,
    after_help = "Examples:
  recfeed im2rec data photos/ --list --recursive --train-ratio 0.9
  recfeed im2rec data photos/ --resize 256 --quality 90 --num-thread 8"
)]
pub struct Im2rec {
    /// The start of the names of the .lst files; without --list, every list that matches is packed
    prefix: PathBuf,
    /// The folder of the images
    root: PathBuf,
    #[command(flatten, next_help_heading = "Making lists")]
    lists: lists::Lists,
    /// Store each file's bytes, unchecked
    #[arg(long, help_heading = "Packing")]
    pass_through: bool,
    /// Scale the shorter side to this, without antialiasing; 0 keeps the size
    #[arg(long, default_value_t = 0, help_heading = "Packing")]
    resize: usize,
    /// First keep the largest square in the middle
    #[arg(long, help_heading = "Packing")]
    center_crop: bool,
    /// JPEG quality from 1 to 100, or PNG compression from 0 to 9
    #[arg(long, default_value_t = 95, help_heading = "Packing")]
    quality: u8,
    /// Threads; the output is the same for any number
    #[arg(long, default_value_t = 1, help_heading = "Packing")]
    num_thread: usize,
    /// 1 for colour, 0 for grey, -1 as stored
    #[arg(long, default_value_t = 1, allow_negative_numbers = true, value_parser = clap::value_parser!(i8).range(-1..=1), help_heading = "Packing")]
    color: i8,
    /// The format to encode to
    #[arg(long, default_value = ".jpg", value_parser = [".jpg", ".png"], help_heading = "Packing")]
    encoding: String,
    /// Store all labels of a line, and not only the first
    #[arg(long, help_heading = "Packing")]
    pack_label: bool,
    /// Leave bad images out and list them (not in im2rec.py)
    #[arg(long, help_heading = "Packing")]
    skip_bad: bool,
    /// Accept integer labels above 16777216, which float32 rounds (not in im2rec.py)
    #[arg(long, help_heading = "Packing")]
    round_labels: bool,
}

impl Im2rec {
    pub fn run(self) -> Result<()> {
        if self.lists.list {
            return self.lists.write(&self.prefix, &self.root);
        }
        for list in self.matching_lists()? {
            let mut entries = recordio::read_list(&list)?;
            entries.iter_mut().filter(|_| !self.pack_label).for_each(|entry| entry.labels.truncate(1));
            let files = Files::new(&self.root, entries);
            let rec = list.with_extension("rec");
            let report = Bar::of_items().during(|progress| pack::pack(files, &rec, &self.options(), progress))?;
            // A closed pipe must not keep the other lists from being packed.
            let _ = crate::pack::print(&report);
        }
        Ok(())
    }

    fn matching_lists(&self) -> Result<Vec<PathBuf>> {
        let (folder, start) = match self.prefix.parent().zip(self.prefix.file_name()) {
            Some((folder, start)) if !self.prefix.is_dir() => (folder, start),
            _ => (&*self.prefix, "".as_ref()),
        };
        let mut lists = Vec::new();
        for entry in fs::read_dir(Path::new(".").join(folder)).with_context(|| folder.display().to_string())? {
            let name = entry?.file_name();
            let text = name.as_encoded_bytes();
            let path = folder.join(&name);
            lists.extend(
                (text.starts_with(start.as_encoded_bytes()) && text.ends_with(b".lst") && path.is_file())
                    .then_some(path),
            );
        }
        ensure!(!lists.is_empty(), "no .lst file starts with {}; --list makes one", self.prefix.display());
        lists.sort();
        Ok(lists)
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        let filter = Filter { kernel: Kernel::Bilinear, antialias: false };
        options.content = match self.pass_through {
            true => Content::Unchecked,
            false => Content::Recoded {
                decoder: (self.color >= 0)
                    .then(|| Decoder::default().white(u16::MAX).channels(if self.color == 0 { 1 } else { 3 })),
                transforms: crate::pack::shrinking(
                    self.center_crop,
                    Some(self.resize).filter(|&side| side > 0),
                    filter,
                ),
                encoding: if self.encoding == ".png" {
                    Encoding::Png(self.quality)
                } else {
                    Encoding::Jpeg(self.quality)
                },
            },
        };
        options.records_only = true;
        options.overwrite = recordio::Overwrite::Yes;
        options.threads = Some(self.num_thread);
        options.skip_bad = self.skip_bad;
        options.round_labels = self.round_labels;
        options
    }
}
