use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use imageiter::{Encoding, Files, Image, ImageLoader, Labels, Preset, Progress, Rng, Size};
use imagepack::pack::{self, Options};

use crate::bench::Rate;
use crate::console::{Bar, Force, say};

const PICTURES_PER_CLASS: usize = 64;

/// The signed distance from a shape's outline, where the shape has a radius of about 1.
type Outline = fn(f64, f64) -> f64;

const CLASSES: [(&str, Outline); 4] = [
    ("circle", |x, y| x.hypot(y) - 1.0),
    ("cross", |x, y| (x.abs().max(y.abs()) - 1.0).max(x.abs().min(y.abs()) - 0.3)),
    ("square", |x, y| x.abs().max(y.abs()) - 0.8),
    ("triangle", |x, y| (0.866 * x.abs() - 0.5 * y).max(y) - 0.55),
];

/// Draw a small data set, pack it, load it, and write a picture of one batch
#[derive(clap::Args)]
#[command(after_help = "Examples:
  recfeed demo
  recfeed demo --pictures photos
  recfeed demo /tmp/shapes --force")]
pub struct Demo {
    /// Where to write
    #[arg(default_value = "recfeed-demo")]
    folder: PathBuf,
    /// Also keep the pictures in this new folder, with a folder for each class
    #[arg(long, value_name = "FOLDER")]
    pictures: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
}

impl Demo {
    pub fn run(self) -> Result<()> {
        let rec = self.folder.join("shapes.rec");
        let sheet = self.folder.join("batch.png");
        fs::create_dir_all(&self.folder).with_context(|| self.folder.display().to_string())?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let pictures = self.pictures.clone().unwrap_or(scratch.path().join("pictures"));
        // It fails on a folder that is there, so no picture is drawn among a user's own.
        fs::create_dir(&pictures).with_context(|| pictures.display().to_string())?;
        Bar::of_items().during(|progress| draw_classes(&pictures, progress))?;
        let mut options = Options::default();
        options.overwrite = self.force.overwrite();
        pack::pack(Files::folder(pictures)?, &rec, &options, Progress::NONE)?;
        say!(
            "Drew {} pictures of {} classes and packed them into {}",
            CLASSES.len() * PICTURES_PER_CLASS,
            CLASSES.len(),
            rec.display()
        );

        let builder = ImageLoader::open(&rec)?.preset(Preset::Train).labels(Labels::Class);
        let mut loader = builder.clone().build()?;
        Rate::measure(&mut loader, 1)?;
        let rate = Rate::measure(&mut loader, 4)?.context("the file is empty")?;
        say!("Preset `train` on {} threads: {rate}", loader.workers());

        let (batches, png) = crate::sheet::of_first_batches(builder.batch_size(36), 1)?;
        let batch = &batches[0];
        self.force.write(&sheet, &png)?;
        let names: Vec<_> = batch.class_labels()?.iter().take(6).map(|&label| CLASSES[label as usize].0).collect();
        say!("One batch is in {}. Its first row: {}", sheet.display(), names.join(", "));
        Ok(())
    }
}

fn draw_classes(folder: &Path, progress: Progress<'_>) -> Result<()> {
    let mut rng = Rng::new(0);
    for (class, (name, outline)) in CLASSES.into_iter().enumerate() {
        fs::create_dir(folder.join(name))?;
        for number in 0..PICTURES_PER_CLASS {
            fs::write(
                folder.join(format!("{name}/{number:02}.jpg")),
                draw(outline, &mut rng)?.encode(Encoding::Jpeg(90))?,
            )?;
            progress.report_items(class * PICTURES_PER_CLASS + number, CLASSES.len() * PICTURES_PER_CLASS)?;
        }
    }
    Ok(())
}

/// A bright, tilted shape on a dark gradient.
fn draw(outline: Outline, rng: &mut Rng) -> Result<Image> {
    let size = Size::new(320 + rng.below(120), 280 + rng.below(60));
    let [top, bottom, ink] =
        [(0.0, 90.0), (20.0, 130.0), (120.0, 255.0)].map(|(low, high)| [(); 3].map(|()| rng.uniform(low, high)));
    let [centre_x, centre_y] = [size.width, size.height].map(|side| side as f64 * rng.uniform(0.45, 0.55));
    let radius = rng.uniform(60.0, 95.0);
    let (sin, cos) = rng.uniform(-0.4, 0.4).sin_cos();
    let mut pixels = Vec::with_capacity(size.width * size.height * 3);
    for y in 0..size.height {
        let paper =
            [0, 1, 2].map(|channel| top[channel] + (bottom[channel] - top[channel]) * y as f64 / size.height as f64);
        for x in 0..size.width {
            let across = (x as f64 - centre_x) / radius;
            let down = (y as f64 - centre_y) / radius;
            let cover = (0.5 - radius * outline(cos * across + sin * down, cos * down - sin * across)).clamp(0.0, 1.0);
            pixels.extend([0, 1, 2].map(|channel| (paper[channel] + (ink[channel] - paper[channel]) * cover) as u8));
        }
    }
    Ok(Image::new(size, 3, pixels)?)
}
