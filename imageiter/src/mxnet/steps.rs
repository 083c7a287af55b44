//! From parameters to transforms.

use augment::steps::{Affine, Angles, BoxCrop};
use augment::{Filter, KeepBox, Kernel, Transform};
use pixels::Size;

use super::Params;
use crate::error::{Error, Result, require};

impl Params {
    fn filter(&self) -> Result<Filter> {
        let kernel = match self.inter_method {
            9 => Kernel::Auto,
            10 => Kernel::Random,
            method => *Kernel::FIXED
                .get(method)
                .ok_or_else(|| Error::Invalid(format!("inter_method is {method}, but must be 0 to 4, 9 or 10")))?,
        };
        Ok(Filter { kernel, antialias: false })
    }

    fn first_resize(&self) -> Result<Vec<Transform>> {
        require(self.resize == -1 || self.resize > 0, || {
            format!("resize is {}, but must be positive or -1", self.resize)
        })?;
        Ok(Vec::from_iter(
            (self.resize > 0).then_some(Transform::ResizeShort { side: self.resize as usize, filter: self.filter()? }),
        ))
    }

    /// The steps with all augmentation left out.
    pub(super) fn plain_steps(&self, size: Size) -> Result<Vec<Transform>> {
        Ok([
            self.first_resize()?,
            vec![Transform::Enlarge { size, filter: self.filter()? }, Transform::CenterCrop { size }],
        ]
        .concat())
    }

    pub(super) fn classification_steps(&self, size: Size) -> Result<Vec<Transform>> {
        let mut steps = self.first_resize()?;
        let fill = self.fill_value.unwrap_or(255);
        let ratio = match self.min_aspect_ratio {
            Some(least) => (least, self.max_aspect_ratio),
            None if self.max_aspect_ratio == 1.0 => (1e-3, 2.0),
            None => (1.0 - self.max_aspect_ratio, 1.0 + self.max_aspect_ratio),
        };
        require(0.0 < ratio.0 && ratio.0 <= ratio.1, || {
            format!(
                "min_aspect_ratio and max_aspect_ratio give the range {ratio:?}, which must be positive and in order"
            )
        })?;
        steps.extend(self.affine(ratio, fill)?.map(Transform::Affine));
        steps.extend((self.pad > 0).then_some(Transform::Pad { width: self.pad, fill }));
        steps.extend(self.crop(size, ratio)?);

        let Self { brightness, contrast, saturation, random_h, random_s, random_l, pca_noise, .. } = *self;
        let optional = [
            ([brightness, contrast, saturation], Transform::ColorJitter { brightness, contrast, saturation }),
            (
                [random_h, random_s, random_l],
                Transform::Hsl { hue: 2.0 * random_h, saturation: random_s, lightness: random_l, uniform: false },
            ),
            ([pca_noise; 3], Transform::PcaNoise { std: pca_noise }),
        ];
        steps.extend(optional.into_iter().filter(|(amounts, _)| *amounts != [0.0; 3]).map(|(_, step)| step));
        Ok(steps)
    }

    fn affine(&self, ratio: (f64, f64), fill: u8) -> Result<Option<Affine>> {
        let limit = i32::from(self.max_rotate_angle);
        let angles = match self.rotate {
            _ if !self.rotate_list.is_empty() => self.rotate_list.clone(),
            -1 | 0 => (-limit..=limit).map(f64::from).collect(),
            angle => vec![angle as f64],
        };
        let still = Affine::default()
            .angles(Angles::OneOf(vec![0.0]))
            .fill(fill)
            .kernel(self.filter()?.kernel)
            .off_center(true);
        let affine = still
            .clone()
            .angles(Angles::OneOf(angles))
            .shear(self.max_shear_ratio)
            .scale((self.min_random_scale, self.max_random_scale))
            .ratio(if self.random_resized_crop { (1.0, 1.0) } else { ratio })
            .sides((self.min_img_size, self.max_img_size));
        Ok((affine != still).then_some(affine))
    }

    fn crop(&self, size: Size, ratio: (f64, f64)) -> Result<Vec<Transform>> {
        let filter = self.filter()?;
        let area = (self.min_random_area, self.max_random_area);
        let sides = (self.min_crop_size, self.max_crop_size);
        let has_other_crop =
            self.rand_crop || sides != (-1, -1) || (self.min_random_scale, self.max_random_scale) != (1.0, 1.0);
        require(!(self.random_resized_crop && has_other_crop), || {
            "random_resized_crop cannot go with rand_crop, min_crop_size, max_crop_size, min_random_scale or max_random_scale".to_owned()
        })?;
        if self.random_resized_crop && (area, ratio) != ((1.0, 1.0), (1.0, 1.0)) {
            return Ok(vec![Transform::RandomAreaCrop {
                size,
                area: (area.0.max(f64::MIN_POSITIVE), area.1),
                ratio,
                filter,
            }]);
        }
        if sides != (-1, -1) {
            require(0 < sides.0 && sides.0 <= sides.1, || {
                format!("min_crop_size and max_crop_size are {sides:?}, but must both be given, in order")
            })?;
            let crop =
                Transform::RandomSideCrop { sides: (sides.0 as usize, sides.1 as usize), centered: !self.rand_crop };
            return Ok(vec![crop, Transform::Resize { size, filter }]);
        }
        Ok(vec![
            Transform::Enlarge { size, filter },
            if self.rand_crop { Transform::RandomCrop { size } } else { Transform::CenterCrop { size } },
        ])
    }

    pub(super) fn detection_steps(&self, size: Size) -> Result<Vec<Transform>> {
        let hsl = |hue, saturation, lightness| Transform::Hsl { hue, saturation, lightness, uniform: true };
        let keep = match self.crop_emit_mode.as_str() {
            "center" => KeepBox::Center,
            "overlap" => KeepBox::Overlap(self.emit_overlap_thresh),
            other => return Err(Error::Invalid(format!("crop_emit_mode is {other:?}, but must be center or overlap"))),
        };
        let optional = [
            (self.random_hue_prob, hsl(2.0 * self.max_random_hue, 0.0, 0.0)),
            (self.random_saturation_prob, hsl(0.0, self.max_random_saturation, 0.0)),
            (self.random_illumination_prob, hsl(0.0, 0.0, self.max_random_illumination)),
            // What MXNet calls contrast here multiplies the pixels.
            (
                self.random_contrast_prob,
                Transform::ColorJitter { brightness: self.max_random_contrast, contrast: 0.0, saturation: 0.0 },
            ),
            (self.rand_mirror_prob, Transform::FlipHorizontal { probability: 1.0 }),
            (
                self.rand_pad_prob,
                Transform::RandomExpand { max_scale: self.max_pad_scale, fill: self.fill_value.unwrap_or(127) },
            ),
            (self.rand_crop_prob, Transform::RandomBoxCrop { ways: self.box_crops()?, keep }),
        ];
        let optional = optional.into_iter().filter(|(probability, _)| *probability != 0.0);
        let optional =
            optional.map(|(probability, step)| Transform::Sometimes { probability, transform: Box::new(step) });
        Ok(self.first_resize()?.into_iter().chain(optional).chain([self.final_resize(size)?]).collect())
    }

    pub(super) fn final_resize(&self, size: Size) -> Result<Transform> {
        match (self.resize_mode.as_str(), self.filter()?) {
            ("force", filter) => Ok(Transform::Resize { size, filter }),
            (mode @ ("fit" | "shrink"), filter) => Ok(Transform::Fit { size, enlarge: mode == "fit", filter }),
            (other, _) => Err(Error::Invalid(format!("resize_mode is {other:?}, but must be force, fit or shrink"))),
        }
    }

    fn box_crops(&self) -> Result<Vec<BoxCrop>> {
        fn pick<T: Copy>(name: &str, values: &[T], number: usize, count: usize) -> Result<T> {
            require(values.len() == 1 || values.len() == count, || {
                format!("{name} has {} values, but num_crop_sampler is {count}", values.len())
            })?;
            Ok(values[number % values.len()])
        }
        let count = usize::from(self.num_crop_sampler);
        let way = |number: usize| {
            let range = |name: &str, least: &[f64], most: &[f64]| -> Result<_> {
                Ok((
                    pick(&format!("min_crop_{name}"), least, number, count)?,
                    pick(&format!("max_crop_{name}"), most, number, count)?,
                ))
            };
            Ok(BoxCrop::default()
                .scale(range("scales", &self.min_crop_scales, &self.max_crop_scales)?)
                .ratio(range("aspect_ratios", &self.min_crop_aspect_ratios, &self.max_crop_aspect_ratios)?)
                .overlap(range("overlaps", &self.min_crop_overlaps, &self.max_crop_overlaps)?)
                .sample_coverage(range(
                    "sample_coverages",
                    &self.min_crop_sample_coverages,
                    &self.max_crop_sample_coverages,
                )?)
                .object_coverage(range(
                    "object_coverages",
                    &self.min_crop_object_coverages,
                    &self.max_crop_object_coverages,
                )?)
                .trials(pick("max_crop_trials", &self.max_crop_trials, number, count)?))
        };
        (0..count).map(way).collect()
    }
}
