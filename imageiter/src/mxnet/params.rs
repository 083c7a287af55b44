//! The table of parameters.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::text::{FromText, Loose};
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Iter {
    Both,
    Classification,
    Detection,
}

macro_rules! params {
    ($($iter:ident { $($name:ident: $kind:ty = $default:expr,)* })*) => {
        /// The keyword arguments of MXNet's image iterators, with their names and defaults.
        ///
        /// `None` stands for a default that depends on the iterator, or for a parameter that has none.
        /// docs/moving-from-mxnet.md describes each one. It deserializes from a map, as [`set`](Self::set) would take it.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(try_from = "BTreeMap<String, Loose>")]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "these are MXNet's")]
        pub struct Params {
            $($(pub $name: $kind,)*)*
        }

        impl Default for Params {
            fn default() -> Self {
                Self { $($($name: $default,)*)* }
            }
        }

        impl Params {
            const NAMES: &[&str] = &[$($(stringify!($name),)*)*];

            /// Sets one parameter from text, written as Python prints the value. An unknown name is an error that
            /// suggests the nearest.
            pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
                match name {
                    $($(stringify!($name) => self.$name = value(name, text)?,)*)*
                    _ => return Err(unknown(name)),
                }
                Ok(())
            }

            /// MXNet ignores a parameter of the other iterator, and so trains without the augmentation that was asked for.
            pub(super) fn check_meant_for(&self, iter: Iter) -> Result<()> {
                let default = Self::default();
                $($(if ![Iter::Both, iter].contains(&Iter::$iter) && self.$name != default.$name {
                    let other = if iter == Iter::Detection { "ImageRecordIter" } else { "ImageDetRecordIter" };
                    return Err(Error::Invalid(format!("{} is a parameter of {other} only", stringify!($name))));
                })*)*
                Ok(())
            }
        }
    };
}

params! {
    Both {
        path_imgrec: String = String::new(),
        path_imgidx: String = String::new(),
        path_imglist: String = String::new(),
        data_shape: Vec<usize> = Vec::new(),
        batch_size: Option<usize> = None,
        label_width: Option<i64> = None,
        round_batch: bool = true,
        shuffle: bool = false,
        seed: i64 = 0,
        shuffle_chunk_size: usize = 0,
        shuffle_chunk_seed: i64 = 0,
        seed_aug: Option<i64> = None,
        num_parts: usize = 1,
        part_index: usize = 0,
        dtype: String = "float32".to_owned(),
        preprocess_threads: Option<usize> = None,
        prefetch_buffer: usize = 4,
        ctx: String = "gpu".to_owned(),
        device_id: i64 = 0,
        verbose: bool = true,
        data_name: String = "data".to_owned(),
        label_name: String = "softmax_label".to_owned(),
        aug_seq: Option<String> = None,
        resize: i64 = -1,
        inter_method: usize = 1,
        fill_value: Option<u8> = None,
        mean_r: f64 = 0.0,
        mean_g: f64 = 0.0,
        mean_b: f64 = 0.0,
        mean_a: f64 = 0.0,
        mean_img: String = String::new(),
        std_r: f64 = 1.0,
        std_g: f64 = 1.0,
        std_b: f64 = 1.0,
        std_a: f64 = 1.0,
        scale: f64 = 1.0,
        max_random_contrast: f64 = 0.0,
        max_random_illumination: f64 = 0.0,
    }
    Classification {
        rotate: i64 = -1,
        max_rotate_angle: u16 = 0,
        rotate_list: Vec<f64> = Vec::new(),
        max_shear_ratio: f64 = 0.0,
        min_random_scale: f64 = 1.0,
        max_random_scale: f64 = 1.0,
        min_aspect_ratio: Option<f64> = None,
        max_aspect_ratio: f64 = 0.0,
        min_img_size: f64 = 0.0,
        max_img_size: f64 = 1e10,
        pad: usize = 0,
        rand_crop: bool = false,
        min_crop_size: i64 = -1,
        max_crop_size: i64 = -1,
        random_resized_crop: bool = false,
        min_random_area: f64 = 1.0,
        max_random_area: f64 = 1.0,
        brightness: f64 = 0.0,
        contrast: f64 = 0.0,
        saturation: f64 = 0.0,
        random_h: f64 = 0.0,
        random_s: f64 = 0.0,
        random_l: f64 = 0.0,
        pca_noise: f64 = 0.0,
        mirror: bool = false,
        rand_mirror: bool = false,
    }
    Detection {
        label_pad_width: i64 = 0,
        label_pad_value: f64 = -1.0,
        resize_mode: String = "force".to_owned(),
        random_hue_prob: f64 = 0.0,
        random_saturation_prob: f64 = 0.0,
        random_illumination_prob: f64 = 0.0,
        random_contrast_prob: f64 = 0.0,
        max_random_hue: f64 = 0.0,
        max_random_saturation: f64 = 0.0,
        rand_mirror_prob: f64 = 0.0,
        rand_pad_prob: f64 = 0.0,
        max_pad_scale: f64 = 1.0,
        rand_crop_prob: f64 = 0.0,
        num_crop_sampler: u16 = 1,
        max_crop_trials: Vec<usize> = vec![25],
        min_crop_scales: Vec<f64> = vec![0.0],
        max_crop_scales: Vec<f64> = vec![1.0],
        min_crop_aspect_ratios: Vec<f64> = vec![1.0],
        max_crop_aspect_ratios: Vec<f64> = vec![1.0],
        min_crop_overlaps: Vec<f64> = vec![0.0],
        max_crop_overlaps: Vec<f64> = vec![1.0],
        min_crop_sample_coverages: Vec<f64> = vec![0.0],
        max_crop_sample_coverages: Vec<f64> = vec![1.0],
        min_crop_object_coverages: Vec<f64> = vec![0.0],
        max_crop_object_coverages: Vec<f64> = vec![1.0],
        crop_emit_mode: String = "center".to_owned(),
        emit_overlap_thresh: f64 = 0.3,
    }
}

impl Params {
    /// The defaults, with these parameters [`set`](Self::set).
    pub fn parse(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Result<Self> {
        let mut params = Self::default();
        pairs.into_iter().try_for_each(|(name, text)| params.set(name.as_ref(), text.as_ref()))?;
        Ok(params)
    }
}

impl TryFrom<BTreeMap<String, Loose>> for Params {
    type Error = Error;

    fn try_from(values: BTreeMap<String, Loose>) -> Result<Self> {
        Self::parse(values.iter().map(|(name, value)| (name, value.to_string())))
    }
}

fn value<T: FromText>(name: &str, text: &str) -> Result<T> {
    T::from_text(text).ok_or_else(|| Error::Invalid(format!("{name} is {text:?}, but must be {}", T::expected())))
}

fn unknown(name: &str) -> Error {
    let nearest = Params::NAMES.iter().min_by_key(|known| strsim::damerau_levenshtein(known, name)).unwrap_or(&"");
    Error::Invalid(format!("there is no parameter {name:?}; did you mean {nearest:?}?"))
}
