//! Segmentation masks: their classes, and whether one fits its image.

use std::collections::HashSet;
use std::sync::Arc;

use augment::{Canvas, Op};
use image_decode::Picture;
use image_decode::mask::{self, MaskColour};
use image_source::{Pairs, Source};
use pixels::Size;

use crate::error::{Result, require};

pub(crate) struct Masks {
    pub source: Arc<dyn Source>,
    pub pairs: Pairs,
    /// Both are empty if the masks hold their classes as they are.
    pub colours: Vec<MaskColour>,
    pub classes: Vec<i64>,
    /// The value of the pixels that steps add.
    pub ignore: i64,
    pub may_be_lossy: bool,
}

/// What is left of an image when its mask is read.
pub(crate) struct ImageOutline {
    pub id: u64,
    pub upright: pixels::Geometry,
}

impl Masks {
    pub fn checked_colours(listed: &[(MaskColour, i64)]) -> Result<(Vec<MaskColour>, Vec<i64>)> {
        require(listed.len() <= 1 << 16, || format!("mask_colors has {} entries, but can have 65536", listed.len()))?;
        let mut seen = HashSet::new();
        for (colour, _) in listed {
            require(seen.insert(colour), || format!("mask_colors lists {colour} twice"))?;
        }
        Ok(listed.iter().copied().unzip())
    }

    pub fn render(&self, canvas: &mut Canvas, mask: &mut Picture<'_>, ops: &[Op], out: &mut [i64]) -> Result<()> {
        if self.classes.is_empty() {
            return Ok(canvas.render_mask(mask, ops, self.ignore, out)?);
        }
        canvas.render_mask(mask, ops, self.classes.len() as i64, out)?;
        out.iter_mut().for_each(|place| *place = self.classes.get(*place as usize).copied().unwrap_or(self.ignore));
        Ok(())
    }

    pub fn check_encoding(&self, bytes: &[u8]) -> Result<()> {
        match mask::loss(bytes).filter(|_| !self.may_be_lossy) {
            Some(loss) => Err(crate::Error::Invalid(format!(
                "the mask {loss}, so its edges hold classes that it never had; keep masks as PNG at their own size, or \
                 give lossy_masks=True to take its levels as they are"
            ))),
            None => Ok(()),
        }
    }
}

/// `describe_image` is for messages.
pub(crate) fn check_fit(mask: &Picture<'_>, image: &ImageOutline, describe_image: impl Fn() -> String) -> Result<()> {
    let size = image.upright.size();
    require(mask.size() == size, || {
        let is_turned = mask.size() == Size::new(size.height, size.width);
        let hint = if is_turned { "; if an EXIF orientation turns only one of them, change `exif`" } else { "" };
        format!("the mask is {}, but its image {} is {size}{hint}", mask.size(), describe_image())
    })?;
    let sizes_tell = mask.stored_size() != image.upright.reach().size;
    require(mask.decoder().exif.is_some() || sizes_tell || mask.upright() == image.upright, || {
        format!(
            "the mask has another EXIF orientation than its image {}, and may have been drawn either way; give \
             exif=True if it fits the upright image, or exif=False if it fits the stored one",
            describe_image()
        )
    })
}
