//! The boxes of a draft. Where it is unknown how their values follow the image, they are refused.

use image_decode::Picture;
use pixels::Size;

use crate::boxes::{CORNERS, is_in_pixels};
use crate::draft::Draft;
use crate::error::{Result, require};
use crate::keypoints::Keypoints;

/// What the user has said of the boxes. Where it says nothing and that matters, they are refused.
#[derive(Clone, Debug, Default)]
pub struct BoxRules {
    /// Whether corners and points are stored in pixels. With `None`, they must look like fractions.
    pub are_in_pixels: Option<bool>,
    /// Which further values are points.
    pub keypoints: Option<Keypoints>,
    /// Makes the results fractions of the picture without the margin that a final `Fit` gives it, as MXNet has them.
    pub leave_out_margin: bool,
}

impl BoxRules {
    /// Refuses options that are out of range.
    pub fn check(&self) -> Result<()> {
        self.keypoints.iter().try_for_each(Keypoints::check)
    }

    /// Gives a draft that has just been started its objects, less those that have no area. Each has `object_len` values:
    /// its class, left, top, right and bottom, and any more.
    pub fn load(&self, objects: &[f32], object_len: usize, picture: &Picture<'_>, draft: &mut Draft) -> Result<()> {
        require(object_len >= CORNERS.end && objects.len().is_multiple_of(object_len), || {
            format!("{} values are no objects of {object_len} each, with a class and four corners", objects.len())
        })?;
        draft.boxes.load(objects, object_len);
        require(picture.decoder().exif.is_some() || !picture.is_turned() || draft.boxes.values().is_empty(), || {
            "its EXIF orientation turns it, and its boxes may have been drawn before that or after; give exif=True if \
             they fit the upright image, or exif=False if they fit the stored one"
                .to_owned()
        })?;
        let no_keypoints = Keypoints::default();
        let keypoints = self.keypoints.as_ref().unwrap_or(&no_keypoints);
        let size = [picture.size().width as f32, picture.size().height as f32];
        for object in draft.boxes.objects_mut() {
            let (corners, further) = object[CORNERS.start..].split_at_mut(CORNERS.len());
            let points = corners.chunks_exact_mut(2).chain(keypoints.placed(further)?);
            for point in points {
                require(self.are_in_pixels.is_some() || !is_in_pixels(&point[..2]), || {
                    format!(
                        "it has a corner or a point at {:?}, which is no fraction of the image; give \
                         boxes_in_pixels=True if they are in pixels",
                        &point[..2]
                    )
                })?;
                if self.are_in_pixels == Some(true) {
                    point[0] /= size[0];
                    point[1] /= size[1];
                }
            }
        }
        Ok(())
    }

    /// Once a draft has been drawn to its end: the objects that are left, and the size that they are fractions of.
    pub fn finish<'a>(&self, draft: &'a mut Draft) -> Result<(&'a [f32], Size)> {
        let frame = draft.content.filter(|_| self.leave_out_margin).unwrap_or(draft.size());
        draft.boxes.reframe(draft.window(0.0, 0.0, frame));
        let has_moved = draft.boxes.have_moved();
        let motion = draft.boxes.motion();
        for object in draft.boxes.objects_mut() {
            let further = &mut object[CORNERS.end..];
            match &self.keypoints {
                Some(keypoints) => keypoints.follow(further, &motion)?,
                None => require(!(has_moved && may_be_points(further)), || {
                    format!(
                        "its objects have {} further values after the box, which may be points; describe those with \
                         keypoints so that they follow the image, or give keypoints=0 if they are none",
                        further.len()
                    )
                })?,
            }
        }
        Ok((draft.boxes.values(), frame))
    }
}

/// One value is no point, and neither are flags such as "difficult" and "truncated".
fn may_be_points(further: &[f32]) -> bool {
    further.len() >= 2 && !further.iter().all(|value| [-1.0, 0.0, 1.0].contains(value))
}
