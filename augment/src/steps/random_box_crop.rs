//! Crops that are drawn until they suit the boxes.

use pixels::{Rect, Size};
use sampler::Rng;

use crate::boxes::{Corners, KeepBox, area, intersection};
use crate::draft::Draft;
use crate::error::Result;
use crate::step::Step;
use crate::{checks, options};

options! {
    /// One way to draw a crop for [`Transform::RandomBoxCrop`](crate::Transform::RandomBoxCrop). Each pair is least and most.
    ///
    /// A crop is taken if one box is within all three of the ranges `overlap`, `sample_coverage` and `object_coverage`.
    #[derive(Copy)]
    pub struct BoxCrop {
        /// The square root of the crop's share of the area.
        scale: (f64, f64) = (0.0, 1.0),
        /// The crop's width over its height.
        ratio: (f64, f64) = (1.0, 1.0),
        /// Intersection over union.
        overlap: (f64, f64) = (0.0, 1.0),
        /// Intersection over the crop's area.
        sample_coverage: (f64, f64) = (0.0, 1.0),
        /// Intersection over the box's area.
        object_coverage: (f64, f64) = (0.0, 1.0),
        /// The most crops to draw, up to 10,000.
        trials: usize = 25,
    }
}

impl BoxCrop {
    fn check(&self) -> Result<()> {
        checks::range_within("scale", self.scale, 0.0, 1.0)?;
        checks::positive_range("ratio", self.ratio)?;
        checks::range_within("overlap", self.overlap, 0.0, 1.0)?;
        checks::range_within("sample_coverage", self.sample_coverage, 0.0, 1.0)?;
        checks::range_within("object_coverage", self.object_coverage, 0.0, 1.0)?;
        checks::that(self.trials <= 10_000, "trials", self.trials, "at most 10,000")
    }

    fn draw(&self, Size { width, height }: Size, rng: &mut Rng) -> Rect {
        let scale = rng.uniform(self.scale.0, self.scale.1).max(1e-6);
        let image_ratio = width as f64 / height as f64;
        // Beyond these bounds, one side would be longer than the image's.
        let fitting = |ratio: f64| (ratio / image_ratio).max(scale * scale).min(1.0 / (scale * scale));
        let stretch = rng.uniform(fitting(self.ratio.0), fitting(self.ratio.1)).sqrt();
        let side = |share: f64, whole: usize| ((share * whole as f64).round() as usize).clamp(1, whole);
        let size = Size::new(side(scale * stretch, width), side(scale / stretch, height));
        Rect { left: rng.below(width - size.width + 1), top: rng.below(height - size.height + 1), size }
    }

    fn suits(&self, object: Corners, window: Corners) -> bool {
        let shared = intersection(object, window);
        let within = |(least, most): (f64, f64), whole: f32| (least..=most).contains(&(shared / whole).min(1.0).into());
        within(self.overlap, area(object) + area(window) - shared)
            && within(self.sample_coverage, area(window))
            && within(self.object_coverage, area(object))
    }
}

pub(super) struct RandomBoxCrop {
    pub ways: Vec<BoxCrop>,
    pub keep: KeepBox,
}

impl Step for RandomBoxCrop {
    fn check(&self) -> Result<()> {
        self.ways.iter().try_for_each(BoxCrop::check)
    }

    fn output_size(&self, _: Option<Size>) -> Option<Size> {
        None
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let mut ways = self.ways.clone();
        rng.shuffle(&mut ways);
        for way in ways.iter().flat_map(|way| std::iter::repeat_n(way, way.trials)) {
            let rect = way.draw(draft.size(), rng);
            let window = draft.window(rect.left as f32, rect.top as f32, rect.size);
            let boxes = &draft.boxes;
            let suits = boxes.corners().any(|object| way.suits(object, window))
                && boxes.corners().any(|object| self.keep.keeps(object, window));
            if suits || boxes.values().is_empty() {
                return draft.crop_keeping(rect, self.keep);
            }
        }
        Ok(())
    }
}
