//! Points that an object has after its box, such as the landmarks of a face.

use pixels::Matrix;

use crate::error::{Result, require};
use crate::{checks, options};

options! {
    /// Which of the values after each box are points. They follow the image as the box does, but are not clipped, so
    /// one that a crop cuts off lies outside 0 to 1. A point at (0, 0), or with both coordinates below 0, stands for a
    /// missing one and stays as it is.
    pub struct Keypoints {
        /// The number of points. At 0 all further values stay as they are.
        count: usize = 0,
        /// The values of each point: 2 for x and y, or 3 with one more that stays, such as its visibility.
        values: usize = 2,
        /// The number of other values between the box and the first point.
        start: usize = 0,
        /// For each point, the one that it is in a mirrored image, such as the right eye for the left. Without these,
        /// the points keep their order.
        mirrored: Vec<usize> = Vec::new(),
    }
}

impl Keypoints {
    pub(crate) fn check(&self) -> Result<()> {
        checks::that(matches!(self.values, 2 | 3), "keypoints: values", self.values, "2 or 3")?;
        checks::that(self.count.max(self.start) < 1 << 16, "keypoints: count", self.count, "below 65536")?;
        let is_mutual = |(point, &other): (usize, &usize)| self.mirrored.get(other) == Some(&point);
        let holds = self.mirrored.len() == self.count && self.mirrored.iter().enumerate().all(is_mutual);
        let range = "the partner of each point, or the point itself";
        checks::that(self.mirrored.is_empty() || holds, "keypoints: mirrored", &self.mirrored, range)
    }

    fn all<'a>(&self, further: &'a mut [f32]) -> Result<&'a mut [f32]> {
        let end = self.start + self.count * self.values;
        require(further.len() >= end, || {
            format!("its objects have {} values after the box, but keypoints needs {end}", further.len())
        })?;
        Ok(&mut further[self.start..end])
    }

    /// The points among an object's further values that are not missing.
    pub(crate) fn placed<'a>(&self, further: &'a mut [f32]) -> Result<impl Iterator<Item = &'a mut [f32]> + use<'a>> {
        let is_missing = |point: &[f32]| point[..2] == [0.0, 0.0] || (point[0] < 0.0 && point[1] < 0.0);
        Ok(self.all(further)?.chunks_exact_mut(self.values).filter(move |point| !is_missing(point)))
    }

    /// `motion` takes a point of the stored image to its place in the result.
    pub(crate) fn follow(&self, further: &mut [f32], motion: &Matrix) -> Result<()> {
        for point in self.placed(further)? {
            let [x, y] = [point[0], point[1]].map(f64::from);
            point[..2].copy_from_slice(&motion.map(|[by_x, by_y, shift]| (by_x * x + by_y * y + shift) as f32));
        }
        let is_mirrored = motion[0][0] * motion[1][1] < motion[0][1] * motion[1][0];
        let points = self.all(further)?;
        for (point, &partner) in
            self.mirrored.iter().enumerate().filter(|&(point, &partner)| is_mirrored && point < partner)
        {
            (0..self.values).for_each(|value| points.swap(point * self.values + value, partner * self.values + value));
        }
        Ok(())
    }
}
