//! A detection label on its way into the batch. Where it is unknown how its values follow the image, it is refused.

use recordio::Detection;

use crate::boxes::{CORNERS, is_in_pixels};
use crate::draft::Draft;
use crate::error::{Result, require};
use crate::keypoints::Keypoints;
use crate::picture::Picture;

/// Channels, height, width and the number of values.
pub(crate) const DETECTION_PREFIX: usize = 4;

/// What the user has said of the boxes.
pub(crate) struct BoxRules {
    pub are_in_pixels: Option<bool>,
    pub keypoints: Option<Keypoints>,
    /// Whether the user has said which way up they are meant, by giving `exif`.
    pub has_orientation: bool,
    /// Whether they are fractions of the picture without the margin that a final `Fit` gives it, as MXNet has them.
    pub leave_out_margin: bool,
}

impl BoxRules {
    pub fn load(&self, label: &[f32], picture: &Picture<'_>, draft: &mut Draft) -> Result<()> {
        draft.boxes.load(label)?;
        require(self.has_orientation || !picture.is_turned() || draft.boxes.values().is_empty(), || {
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

    pub fn write(&self, label: &[f32], draft: &mut Draft, channels: usize, fill: f32, out: &mut [f32]) -> Result<()> {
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
        let header = Detection::parse(label)?.header();
        let objects = draft.boxes.values();
        let prefix = [channels, frame.height, frame.width, header.len() + objects.len()].map(|number| number as f32);
        let values = prefix.iter().chain(header).chain(objects).chain(std::iter::repeat(&fill));
        out.iter_mut().zip(values).for_each(|(out, value)| *out = *value);
        Ok(())
    }
}

/// One value is no point, and neither are flags such as "difficult" and "truncated".
fn may_be_points(further: &[f32]) -> bool {
    further.len() >= 2 && !further.iter().all(|value| [-1.0, 0.0, 1.0].contains(value))
}
