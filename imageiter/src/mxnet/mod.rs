//! MXNet's `ImageRecordIter` and `ImageDetRecordIter`, as flat parameters that compile to this crate's transforms.
//!
//! ```
//! use imageiter::mxnet::Params;
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/im2rec/main.rec");
//! let params = Params::parse([("path_imgrec", path), ("data_shape", "(3, 32, 32)"), ("batch_size", "4"), ("rand_mirror", "True")])?;
//! let mut loader = params.image_record_iter()?.build()?;
//! let pads: Vec<usize> = loader.iter().map(|batch| batch.map(|batch| 4 - batch.real_rows())).collect::<Result<_, _>>()?;
//! assert_eq!(pads, [0, 0, 2]);
//! # Ok::<(), imageiter::Error>(())
//! ```

mod mean_file;
mod params;
mod partition;
mod steps;
mod text;

use std::path::Path;
use std::sync::Arc;

use augment::steps::Normalize;
use augment::{Keypoints, MeanImage, Transform};
use dataloader::{DType, LastBatch, Rng, Sample, Sampler};
use image_decode::Decoder;
use image_source::Source;
use image_source::probing::label_counts;
use pixels::Size;
use storage::{Overwrite, Progress};

use crate::builder::Builder;
use crate::error::{Error, Result, require};
use crate::labels::Labels;
use crate::loader::ImageLoader;
use crate::rows::Conventions;
pub use mean_file::{compute_mean_image, read_mean_image, write_mean_image};
use params::Iter;
pub use params::Params;
use partition::Partition;

/// With one block at a time, a file that is sorted by class would give batches of one class.
const MIXED_BLOCKS: usize = 4;

/// Where MXNet's rows differ from ours.
struct MxnetConventions {
    size: Size,
    /// Changes the transforms' random streams, and not the order.
    seed_aug: Option<u64>,
    has_blank_filler: bool,
}

impl Conventions for MxnetConventions {
    fn stream(&self, sample: &Sample) -> Option<Rng> {
        match self.seed_aug {
            _ if sample.filler && self.has_blank_filler => None,
            Some(seed) => Some(Rng::new(sample.rng().next_u64() ^ seed)),
            None => Some(sample.rng()),
        }
    }

    fn size(&self) -> Option<Size> {
        Some(self.size)
    }

    fn boxes_leave_out_margin(&self) -> bool {
        true
    }
}

impl Params {
    /// A loader that does what the iterator of this name does. `progress` is that of a `mean_img` that is computed.
    pub fn iterator(mut self, name: &str, progress: Progress<'_>) -> Result<Builder> {
        match name {
            "ImageRecordIter" => {}
            "ImageRecordUInt8Iter" => self.set("dtype", "uint8")?,
            "ImageRecordInt8Iter" => self.set("dtype", "int8")?,
            "ImageDetRecordIter" => return self.detection(progress),
            _ => {
                let known = "ImageRecordIter, ImageRecordUInt8Iter, ImageRecordInt8Iter and ImageDetRecordIter";
                return Err(crate::Error::Invalid(format!("there is no iterator {name:?}; there are {known}")));
            }
        }
        self.classification(progress)
    }

    /// A loader that does what `ImageRecordIter` does. A `mean_img` file that is missing is computed and written now.
    pub fn image_record_iter(&self) -> Result<Builder> {
        self.classification(Progress::NONE)
    }

    fn classification(&self, progress: Progress<'_>) -> Result<Builder> {
        let (builder, size) = self.builder(Iter::Classification)?;
        let width = self.label_width.unwrap_or(1);
        require(width >= 1, || format!("label_width is {width}, but must be at least 1"))?;
        let builder = builder.labels(Labels::Exactly(width as usize));

        let mut steps = if self.augments("aug_default")? { self.classification_steps(size)? } else { Vec::new() };
        let mean_image = self.mean_image(&builder, self.plain_steps(size)?, progress)?;
        let contrast = self.max_random_contrast as f32;
        let illumination = self.max_random_illumination as f32;
        steps.push(Transform::Normalize(
            self.normalize(|std| std).mean_image(mean_image).contrast(contrast).illumination(illumination),
        ));
        steps.push(Transform::FlipHorizontal {
            probability: if self.mirror { 1.0 } else { 0.5 * f64::from(self.rand_mirror) },
        });
        Ok(builder.transforms(steps))
    }

    /// A loader that does what `ImageDetRecordIter` does. See [`Labels::Detection`] for its label rows.
    ///
    /// Where `resize_mode` leaves a margin, their size and their boxes are those of the picture without it.
    pub fn image_det_record_iter(&self) -> Result<Builder> {
        self.detection(Progress::NONE)
    }

    fn detection(&self, progress: Progress<'_>) -> Result<Builder> {
        let (builder, size) = self.builder(Iter::Detection)?;
        let mut shortest = i64::MAX;
        let mut longest = 0;
        for count in label_counts(&*builder.source()?) {
            let count = count? as i64;
            shortest = shortest.min(count);
            longest = longest.max(count);
        }
        let exact = self.label_width.unwrap_or(-1);
        let padded = self.label_pad_width;
        require(exact <= 0 || longest == 0 || (shortest, longest) == (exact, exact), || {
            format!("label_width is {exact}, but the labels have {shortest} to {longest} values")
        })?;
        require(padded <= 0 || padded >= longest, || {
            format!("label_pad_width is {padded}, but the longest label has {longest} values")
        })?;
        let builder = builder
            .labels(Labels::Detection { width: Some(padded.max(longest) as usize), fill: self.label_pad_value as f32 });
        // MXNet's format has no points, and its programs get further values as they are stored.
        let builder = builder.keypoints(Keypoints::default());

        let mut steps = if self.augments("det_aug_default")? { self.detection_steps(size)? } else { Vec::new() };
        let normalize = self.normalize(|std| if std == 0.0 { 1.0 } else { std });
        let has_means = self.means().iter().any(|&mean| mean > 0.0);
        let mean_image =
            if has_means { None } else { self.mean_image(&builder, vec![self.final_resize(size)?], progress)? };
        steps.push(Transform::Normalize(normalize.mean_image(mean_image)));
        Ok(builder.transforms(steps))
    }

    /// What the two iterators share: records, order and batches.
    fn builder(&self, iter: Iter) -> Result<(Builder, Size)> {
        self.check_meant_for(iter)?;
        let &[channels, height, width] = &self.data_shape[..] else {
            return Err(Error::Invalid(format!(
                "data_shape is {:?}, but must be (channels, height, width)",
                self.data_shape
            )));
        };
        let batch_size = self.batch_size.ok_or_else(|| Error::Invalid("batch_size is required".to_owned()))?;
        let part = Partition::open(self, iter)?;
        let len = part.len();
        let mut seed = self.seed as u64;
        let sampler = match (self.shuffle, self.shuffle_chunk_size) {
            (false, _) => Sampler::sequential(len),
            (true, mebibytes @ 1..) if self.path_imgidx.is_empty() => {
                seed ^= (self.shuffle_chunk_seed as u64).rotate_left(32);
                Sampler::block_shuffle(
                    len,
                    (mebibytes.saturating_mul(1 << 20) / part.mean_record_len()).max(1),
                    MIXED_BLOCKS,
                )?
            }
            (true, _) => Sampler::random(len),
        };
        let mut builder = ImageLoader::builder(part).sampler(sampler).seed(seed).batch_size(batch_size);
        // OpenCV keeps the high byte of 16 bits, and MXNet has no parameter that could say otherwise.
        builder = builder
            .decoder(Decoder::default().channels(channels).exif(true).white(u16::MAX))
            .dtype(self.dtype.parse()?);
        builder = builder.last_batch(if self.round_batch { LastBatch::Wrap } else { LastBatch::Pad });
        builder.spec.threads = self.preprocess_threads;
        let size = Size::new(width, height);
        let seed_aug = self.seed_aug.map(|seed| seed as u64);
        builder.conventions = Arc::new(MxnetConventions { size, seed_aug, has_blank_filler: !self.round_batch });
        Ok((builder, size))
    }

    fn augments(&self, default: &str) -> Result<bool> {
        let name = self.aug_seq.as_deref().unwrap_or(default);
        require(name == default || name.is_empty(), || {
            format!("aug_seq is {name:?}, but must be {default:?} or empty")
        })?;
        Ok(name == default)
    }

    fn means(&self) -> [f32; 4] {
        [self.mean_r, self.mean_g, self.mean_b, self.mean_a].map(|mean| mean as f32)
    }

    fn normalize(&self, divisor: impl Fn(f32) -> f32) -> Normalize {
        let deviations = [self.std_r, self.std_g, self.std_b, self.std_a].map(|std| divisor(std as f32));
        Normalize::default().mean(self.means()).std(deviations).scale(self.scale as f32).white(Some(255.0))
    }

    /// A mean that is made here is of the pixels after `steps`, with no random step and no normalising in it.
    fn mean_image(
        &self,
        builder: &Builder,
        steps: Vec<Transform>,
        progress: Progress<'_>,
    ) -> Result<Option<Arc<MeanImage>>> {
        let path = Path::new(&self.mean_img);
        if self.mean_img.is_empty() || builder.spec.dtype == DType::U8 {
            return Ok(None);
        }
        if !path.exists() {
            write_mean_image(&compute_mean_image(builder.clone().transforms(steps), progress)?, path, Overwrite::Yes)?;
        }
        let mean = read_mean_image(path)?;
        let fits = mean.check_fits(builder.conventions.size().unwrap_or_default(), builder.spec.channels);
        fits.map_err(|error| Error::Invalid(format!("{}: {error}", path.display())))?;
        Ok(Some(Arc::new(mean)))
    }
}
