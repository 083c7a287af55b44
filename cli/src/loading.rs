//! The options that choose a loader.

use std::path::PathBuf;

use anyhow::{Context, Result};
use imageiter::mxnet::Params;
use imageiter::{Builder, Label, Labels, Preset, Shapes, Shuffle, Size, Spec};

use crate::console::Bar;
use crate::levels::Levels;
use crate::places::Places;

#[derive(clap::Args)]
pub struct Loading {
    /// .rec files, tar shards or Parquet files, folders of them, globs or URLs; or a folder of images, or a .lst
    #[arg(required_unless_present = "spec", value_name = "FILE.rec")]
    files: Vec<PathBuf>,
    /// train, val, faces, trivial, deit, dino or adaface [default: train]
    #[arg(long)]
    preset: Option<Preset>,
    /// Any of the loader's options as JSON, such as transforms or views; flags override it
    #[arg(long, value_name = "FILE.json")]
    spec: Option<PathBuf>,
    /// Segmentation masks: a folder, a .lst or records
    #[arg(long, value_name = "SOURCE")]
    masks: Option<PathBuf>,
    /// Gives each batch one of these shapes, such as 512x512,448x576 (height first)
    #[arg(long, value_delimiter = ',', value_name = "HxW", value_parser = shape)]
    shapes: Vec<Size>,
    /// Takes each path for a set of its own, and gives the sets these shares of an epoch, such as 1,3
    #[arg(long, value_delimiter = ',', value_name = "WEIGHT")]
    weights: Vec<f64>,
    /// Parameters of MXNet's ImageRecordIter, in place of a preset; data_shape is 3,224,224 unless given
    #[arg(long, num_args = 1.., value_name = "NAME=VALUE", conflicts_with_all = ["preset", "spec", "masks", "shapes", "weights", "background", "white", "cache", "index_folder"], value_parser = pair)]
    mxnet: Vec<(String, String)>,
    /// Take the labels for boxes, as ImageDetRecordIter does. A preset also recognises a file of boxes by itself
    #[arg(long)]
    detection: bool,
    /// Decode large JPEGs at a reduced scale, which changes them by under 1 level [default: as the preset]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", conflicts_with = "mxnet")]
    reduce: Option<bool>,
    /// Images in a batch [default: 64]
    #[arg(long)]
    batch_size: Option<usize>,
    /// Seed of the order and the transforms [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    /// Decoding threads; 0 decodes in the caller [default: RECFEED_NUM_THREADS, or all CPUs]
    #[arg(long)]
    threads: Option<usize>,
    /// true, false, or blocks, which makes few requests of a server [default: as the preset]
    #[arg(long, value_parser = ["true", "false", "blocks"], conflicts_with = "mxnet")]
    shuffle: Option<String>,
    #[command(flatten)]
    levels: Levels,
    #[command(flatten)]
    places: Places,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

fn shape(text: &str) -> Result<Size, &'static str> {
    let sides = text.split_once(['x', 'X']).and_then(|(height, width)| height.parse().ok().zip(width.parse().ok()));
    sides.map(|(height, width)| Size::new(width, height)).ok_or("expected HEIGHTxWIDTH")
}

impl Loading {
    pub fn builder(&self) -> Result<Builder> {
        let spec = self.spec()?;
        let builder = if self.mxnet.is_empty() { self.with_spec(spec) } else { self.with_params(&spec) }?;
        Ok(match self.threads {
            Some(threads) => builder.threads(threads),
            None => builder,
        })
    }

    fn spec(&self) -> Result<Spec> {
        let mut spec = Spec::default();
        if let Some(path) = &self.spec {
            let place = || path.display().to_string();
            spec = Spec::from_json(&std::fs::read_to_string(path).with_context(place)?).with_context(place)?;
        }
        if !self.weights.is_empty() {
            spec.weights.clone_from(&self.weights);
            spec.blend = self.files.iter().map(|path| vec![path.clone()]).collect();
            spec.source.clear();
        } else if !self.files.is_empty() {
            spec.source.clone_from(&self.files);
        }
        if !self.shapes.is_empty() {
            spec.shapes = Some(Shapes::new(self.shapes.iter().copied())?);
        }
        self.places.fill(&mut spec);
        self.levels.fill(&mut spec);
        if let Some(word) = &self.shuffle {
            spec.shuffle = Some(if word == "blocks" { Shuffle::Blocks } else { (word == "true").into() });
        }
        if let Some(masks) = &self.masks {
            spec.masks = vec![masks.clone()];
        }
        let has_steps = spec.transforms.is_some() || spec.views.is_some() || spec.shapes.is_some();
        spec.preset = self.preset.or(spec.preset).or((!has_steps).then_some(Preset::Train));
        spec.batch_size = self.batch_size.unwrap_or(spec.batch_size);
        spec.reduce = self.reduce.or(spec.reduce);
        spec.seed = self.seed.unwrap_or(spec.seed);
        Ok(spec)
    }

    /// Unless the spec has chosen its labels, they are boxes if the first records hold some, and the first of several.
    fn with_spec(&self, spec: Spec) -> Result<Builder> {
        let chosen = spec.labels;
        let has_views = spec.views.is_some() || spec.preset.is_some_and(|preset| preset.views().len() > 1);
        let source = Bar::of_opening().during(|progress| spec.open_source(progress))?;
        let builder = spec.builder_over(source.clone());
        let has_boxes = |index| source.label(index).is_ok_and(|label| label.is_some_and(|label| label.has_boxes()));
        let has_several = matches!(source.label(0), Ok(Some(Label::Numbers(_))));
        let boxes = Labels::Detection { width: None, fill: -1.0 };
        let labels = match chosen {
            _ if self.detection => boxes,
            Labels::Auto if !has_views && (0..source.len().min(8)).all(has_boxes) => boxes,
            Labels::Auto if has_several => Labels::First,
            chosen => chosen,
        };
        Ok(builder.labels(labels))
    }

    fn with_params(&self, spec: &Spec) -> Result<Builder> {
        let mut params = Params::default();
        params.path_imgrec = self.files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>().join(";");
        params.data_shape = vec![3, 224, 224];
        params.batch_size = Some(spec.batch_size);
        params.seed = spec.seed as i64;
        self.mxnet.iter().try_for_each(|(name, value)| params.set(name, value))?;
        Ok(if self.detection { params.image_det_record_iter() } else { params.image_record_iter() }?)
    }
}
