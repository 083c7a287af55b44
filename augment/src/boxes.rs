//! The objects of a detection label, as they follow the image.

use std::ops::Range;

use pixels::{Matrix, Size};
use serde::{Deserialize, Serialize};

/// Which boxes survive a crop. They are clipped to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KeepBox {
    /// Those whose centre is inside. All plain crops go by this rule.
    #[default]
    Center,
    /// Those that have more than this share of their area inside.
    Overlap(f64),
}

/// Left, top, right and bottom, as fractions of the image's width and height.
pub(crate) type Corners = [f32; 4];

pub(crate) fn area([left, top, right, bottom]: Corners) -> f32 {
    (right - left).max(0.0) * (bottom - top).max(0.0)
}

pub(crate) fn intersection(a: Corners, b: Corners) -> f32 {
    area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])])
}

/// Whether some corners are no fractions. A box may reach a little past its image, but not twice as far.
pub fn is_in_pixels(corners: &[f32]) -> bool {
    corners.iter().any(|&corner| corner > 2.0)
}

impl KeepBox {
    pub(crate) fn keeps(self, object: Corners, window: Corners) -> bool {
        let is_centred =
            |axis: usize| (window[axis]..window[axis + 2]).contains(&((object[axis] + object[axis + 2]) / 2.0));
        match self {
            Self::Center => is_centred(0) && is_centred(1),
            Self::Overlap(share) => intersection(object, window) > share as f32 * area(object),
        }
    }
}

/// Where the corners stand among an object's values, after its class.
pub(crate) const CORNERS: Range<usize> = 1..5;

const STILL: Matrix = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

/// Empty for an image with no detection label, and then every step costs next to nothing.
pub(crate) struct Boxes {
    values: Vec<f32>,
    object_len: usize,
    /// Takes a point of the stored image to where it is now, both as fractions.
    motion: Matrix,
}

impl Default for Boxes {
    fn default() -> Self {
        Self { values: Vec::new(), object_len: 0, motion: STILL }
    }
}

impl Boxes {
    pub fn clear(&mut self) {
        self.values.clear();
        self.motion = STILL;
    }

    /// Takes the objects that have a width and a height.
    pub fn load(&mut self, objects: &[f32], object_len: usize) {
        self.object_len = object_len;
        objects.clone_into(&mut self.values);
        self.update(Some);
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub fn corners(&self) -> impl Iterator<Item = Corners> + Clone {
        self.values.chunks_exact(self.object_len.max(1)).map(|object| [object[1], object[2], object[3], object[4]])
    }

    pub fn objects_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.values.chunks_exact_mut(self.object_len.max(1))
    }

    pub fn motion(&self) -> Matrix {
        self.motion
    }

    /// Whether any point of the image is now at another fraction of its width or height.
    pub fn have_moved(&self) -> bool {
        self.motion != STILL
    }

    fn move_points(&mut self, step: Matrix) {
        let [across, down] = self.motion;
        self.motion = step.map(|[by_x, by_y, shift]| {
            let mut row: [f64; 3] = std::array::from_fn(|column| by_x * across[column] + by_y * down[column]);
            row[2] += shift;
            row
        });
    }

    pub fn flip_horizontally(&mut self) {
        self.update(|[left, top, right, bottom]| Some([1.0 - right, top, 1.0 - left, bottom]));
        self.move_points([[-1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]);
    }

    pub fn flip_vertically(&mut self) {
        self.update(|[left, top, right, bottom]| Some([left, 1.0 - bottom, right, 1.0 - top]));
        self.move_points([[1.0, 0.0, 0.0], [0.0, -1.0, 1.0]]);
    }

    /// Changes or drops each box. One that is left with no area is dropped too.
    fn update(&mut self, change: impl Fn(Corners) -> Option<Corners>) {
        let len = self.object_len.max(1);
        let mut kept = 0;
        for start in (0..self.values.len()).step_by(len) {
            let corners = std::array::from_fn(|corner| self.values[start + 1 + corner]);
            if let Some(corners) = change(corners).filter(|&corners| area(corners) > 0.0) {
                self.values.copy_within(start..start + len, kept);
                self.values[kept + 1..][..4].copy_from_slice(&corners);
                kept += len;
            }
        }
        self.values.truncate(kept);
    }

    /// Makes a window, which may be larger than the image, the new whole.
    pub fn reframe(&mut self, window: Corners) {
        self.update(|corners| {
            Some(std::array::from_fn(|n| (corners[n] - window[n % 2]) / (window[2 + n % 2] - window[n % 2])))
        });
        let [left, top, right, bottom] = window.map(f64::from);
        let width = right - left;
        let height = bottom - top;
        self.move_points([[1.0 / width, 0.0, -left / width], [0.0, 1.0 / height, -top / height]]);
    }

    /// Each box becomes the one around its corners. `forward` works in pixels, from an image of one size to one of another.
    pub fn warp(&mut self, forward: &Matrix, from: Size, to: Size) {
        self.update(|[left, top, right, bottom]| {
            let corners = [(left, top), (right, top), (left, bottom), (right, bottom)].map(|(x, y)| {
                let x = f64::from(x) * from.width as f64;
                let y = f64::from(y) * from.height as f64;
                forward.map(|[by_x, by_y, shift]| by_x * x + by_y * y + shift)
            });
            let extreme = |axis: usize, pick: fn(f64, f64) -> f64| {
                corners.iter().map(|corner| corner[axis]).fold(f64::NAN, pick) as f32
                    / [to.width, to.height][axis] as f32
            };
            Some([extreme(0, f64::min), extreme(1, f64::min), extreme(0, f64::max), extreme(1, f64::max)])
        });
        let in_fractions = |[by_x, by_y, shift]: [f64; 3], side: usize| {
            [by_x * from.width as f64, by_y * from.height as f64, shift].map(|term| term / side as f64)
        };
        self.move_points([in_fractions(forward[0], to.width), in_fractions(forward[1], to.height)]);
        self.crop([0.0, 0.0, 1.0, 1.0], KeepBox::Center);
    }

    pub fn crop(&mut self, window: Corners, rule: KeepBox) {
        self.update(|corners| {
            rule.keeps(corners, window)
                .then(|| std::array::from_fn(|n| corners[n].max(window[n % 2]).min(window[2 + n % 2])))
        });
        self.reframe(window);
    }
}
