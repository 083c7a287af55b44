use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use imageiter::image_source::{self, Unpacked};
use imageiter::{Encoding, Files, Filter, Progress, Shards, Source, Spec, Transform, storage};
use imagepack::pack::{self, Content, Options};
use serde_json::json;

use crate::console::{Bar, Force, say};
use crate::levels::Levels;
use crate::places::Places;

/// Pack a folder, a list of images, tar shards or Parquet files into a .rec
///
/// Writes OUT.rec, OUT.idx, OUT.lst, OUT.seek and, for class folders, their names in OUT.classes. Each image is decoded once
/// as a check. Its bytes are kept unless an option asks for other pixels or for another encoding.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  recfeed pack photos/ train.rec
  recfeed pack photos/ train.rec --resize 256 --shuffle --validation 0.1 --shards 8
  recfeed pack train.lst train.rec --root photos/ --skip-bad")]
pub struct Pack {
    /// A folder of class folders or of bare images, a .lst file, or tar shards or Parquet files: a folder of them, a glob or braces
    input: PathBuf,
    /// The file to write
    #[arg(value_name = "OUT.rec")]
    output: PathBuf,
    /// What the paths of a .lst are relative to [default: its folder]
    #[arg(long)]
    root: Option<PathBuf>,
    /// Scale the shorter side to this many pixels, with antialiasing
    #[arg(long, value_name = "SIDE")]
    resize: Option<usize>,
    /// With --resize, decode large JPEGs at a reduced scale, which is faster and changes them by under 1 level
    #[arg(long, requires = "resize")]
    reduce: bool,
    /// Keep the largest square in the middle
    #[arg(long)]
    center_square: bool,
    /// Encode again in this format [default: jpg]
    #[arg(long, value_parser = ["jpg", "png"])]
    encoding: Option<String>,
    /// JPEG quality from 1 to 100 [default: 95], or PNG compression from 0 to 9 [default: 6]
    #[arg(long)]
    quality: Option<u8>,
    /// Write the images in random order
    #[arg(long)]
    shuffle: bool,
    /// Seed of the shuffle and of the validation part
    #[arg(long, default_value_t = 0, requires = "shuffle")]
    seed: u64,
    /// Move this share of each class to OUT_val.rec
    #[arg(long, default_value_t = 0.0, value_name = "SHARE")]
    validation: f64,
    /// Write this many files, OUT-00000-of-00008.rec and so on
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    shards: u32,
    /// Leave out and list each file whose image, name or label cannot be packed, instead of stopping at the first
    #[arg(long)]
    skip_bad: bool,
    /// Accept integer labels above 16777216, which float32 rounds
    #[arg(long)]
    round_labels: bool,
    /// For shards or tables without labels: pack the images, and leave out their other fields
    #[arg(long)]
    drop_fields: bool,
    /// Write no .seek file. It takes 2 to 4% of the size, and makes the first epoch as fast as later ones
    #[arg(long)]
    no_seek: bool,
    /// Threads [default: RECFEED_NUM_THREADS, or all CPUs]
    #[arg(long)]
    threads: Option<usize>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    levels: Levels,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    force: Force,
}

impl Pack {
    pub fn run(self) -> Result<()> {
        let mut options = self.places.options();
        options.root.clone_from(&self.root);
        let inputs = std::slice::from_ref(&self.input);
        if let Some(table) = Bar::of_opening().during(|progress| options.open_if_table(inputs, progress))? {
            ensure!(table.source.len() > 0, "{} holds no images", storage::shown(&self.input).display());
            let classes = table.source.classes().len();
            let report =
                Bar::of_items().during(|progress| pack::pack_table(table, &self.output, &self.options(), progress))?;
            return self.tell(&report, classes, &[]);
        }
        match Bar::of_opening().during(|progress| self.open(&options, progress))? {
            Unpacked::Shards(shards) => {
                ensure!(shards.len() > 0, "{} holds no images", storage::shown(&self.input).display());
                let classes = shards.classes().len();
                let report = Bar::of_items()
                    .during(|progress| pack::pack_shards(shards, &self.output, &self.options(), progress))?;
                self.tell(&report, classes, &[])
            }
            Unpacked::Files(files) => {
                ensure!(options.label_field.is_none(), "--label-field goes with tar shards or Parquet files");
                ensure!(!files.entries().is_empty(), "{} holds no images", storage::shown(&self.input).display());
                let classes = files.classes().len();
                let ignored = files.ignored().to_vec();
                let report =
                    Bar::of_items().during(|progress| pack::pack(files, &self.output, &self.options(), progress))?;
                self.tell(&report, classes, &ignored)
            }
        }
    }

    fn open(&self, options: &image_source::Options, progress: Progress<'_>) -> Result<Unpacked> {
        let inputs = std::slice::from_ref(&self.input);
        let opened = if self.input.is_dir() {
            Some(Unpacked::in_folder(&self.input, options, progress)?)
        } else {
            options
                .shards
                .find(inputs)?
                .map(|shards| Shards::open_all(&shards, options, progress))
                .transpose()?
                .map(Unpacked::Shards)
        };
        if let Some(opened) = opened {
            ensure!(
                self.root.is_none(),
                "--root goes with a .lst, but {} is none",
                storage::shown(&self.input).display()
            );
            return Ok(opened);
        }
        Ok(Unpacked::Files(Files::list(
            &self.input,
            self.root.as_deref().or(self.input.parent()).unwrap_or(Path::new("")),
        )?))
    }

    fn tell(&self, report: &pack::Report, classes: usize, ignored: &[PathBuf]) -> Result<()> {
        let skipped: Vec<_> = report.skipped.iter().map(ToString::to_string).collect();
        if self.json {
            let files: Vec<_> = report
                .files
                .iter()
                .map(|(path, records)| json!({"path": path.to_string_lossy(), "records": records}))
                .collect();
            let ignored: Vec<_> = ignored.iter().map(|path| path.to_string_lossy()).collect();
            say!("{}", json!({"files": files, "classes": classes, "skipped": skipped, "ignored": ignored}));
            return Ok(());
        }
        print(report)?;
        if classes > 0 {
            say!("{}: {classes} classes", self.output.with_extension("classes").display());
        }
        if let Some(first) = ignored.first() {
            say!("{} files are no images and were passed over, such as {}", ignored.len(), first.display());
        }

        Ok(())
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        let changes_pixels = self.resize.is_some() || self.center_square || self.levels.are_given();
        if changes_pixels || self.encoding.is_some() || self.quality.is_some() {
            let encoding = match self.encoding.as_deref() {
                Some("png") => Encoding::Png(self.quality.unwrap_or(6)),
                _ => Encoding::Jpeg(self.quality.unwrap_or(95)),
            };
            let transforms = shrinking(self.center_square, self.resize, Filter::default());
            let mut spec = Spec::default();
            self.levels.fill(&mut spec);
            options.content =
                Content::Recoded { decoder: Some(spec.decoder().reduce(self.reduce)), transforms, encoding };
        }
        options.no_seek = self.no_seek;
        options.drop_fields = self.drop_fields;
        options.shuffle = self.shuffle.then_some(self.seed);
        options.validation = self.validation;
        options.shards = self.shards as usize;
        options.skip_bad = self.skip_bad;
        options.round_labels = self.round_labels;
        options.overwrite = self.force.overwrite();
        options.threads = self.threads;
        options
    }
}

pub fn print(report: &pack::Report) -> Result<()> {
    for error in &report.skipped {
        say!("skipped {error}");
    }
    for (path, records) in &report.files {
        say!("{}: {records} records", path.display());
    }
    Ok(())
}

pub fn shrinking(center_square: bool, short_side: Option<usize>, filter: Filter) -> Vec<Transform> {
    let resize = short_side.map(|side| Transform::ResizeShort { side, filter });
    center_square.then_some(Transform::CenterSquare).into_iter().chain(resize).collect()
}
