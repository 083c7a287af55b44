//! Segmentation masks: whether one fits its image, and how it follows a view.

use std::sync::Arc;

use pixels::{Border, Curve, Resampling, Size, Warp};

use crate::decode::mask::{self, BORDER};
use crate::error::{Result, require};
use crate::op::Op;
use crate::pairing::Pairs;
use crate::picture::Picture;
use crate::source::Source;
use crate::view::{View, ViewBuffers};

pub(crate) struct Masks {
    pub source: Arc<dyn Source>,
    pub pairs: Pairs,
    /// The value of the pixels that steps add.
    pub ignore: i64,
    pub may_be_lossy: bool,
    /// Whether the user has said which way up they are meant, by giving `exif`.
    pub has_orientation: bool,
}

/// What is left of an image when its mask is read.
pub(crate) struct ImageOutline {
    pub id: u64,
    pub upright: pixels::Geometry,
}

impl Masks {
    pub fn check_encoding(&self, bytes: &[u8]) -> Result<()> {
        match mask::loss(bytes).filter(|_| !self.may_be_lossy) {
            Some(loss) => Err(crate::Error::Invalid(format!(
                "the mask {loss}, so its edges hold classes that it never had; keep masks as PNG at their own size, or \
                 give lossy_masks=True to take its levels as they are"
            ))),
            None => Ok(()),
        }
    }

    /// `describe_image` is for messages.
    pub fn check_fit(
        &self,
        mask: &Picture<'_>,
        image: &ImageOutline,
        describe_image: impl Fn() -> String,
    ) -> Result<()> {
        let size = image.upright.size();
        require(mask.size() == size, || {
            let is_turned = mask.size() == Size::new(size.height, size.width);
            let hint = if is_turned { "; if an EXIF orientation turns only one of them, change `exif`" } else { "" };
            format!("the mask is {}, but its image {} is {size}{hint}", mask.size(), describe_image())
        })?;
        let sizes_tell = mask.stored_size() != image.upright.reach().size;
        require(self.has_orientation || sizes_tell || mask.upright() == image.upright, || {
            format!(
                "the mask has another EXIF orientation than its image {}, and may have been drawn either way; give \
                 exif=True if it fits the upright image, or exif=False if it fits the stored one",
                describe_image()
            )
        })
    }

    /// Takes the mask through the geometry of one view.
    pub fn store(&self, mask: &mut Picture<'_>, ops: &[Op], buffers: &mut ViewBuffers, out: &mut [i64]) -> Result<()> {
        let mut view = View::new(mask, buffers);
        ops.iter().filter_map(for_mask).try_for_each(|op| view.apply(&op))?;
        let mut planes = view.pixels()?.iter();
        let [low, high, is_border] = [(); 3].map(|()| planes.next().expect("a mask has three channels"));
        for (((out, &low), &high), &is_border) in out.iter_mut().zip(low).zip(high).zip(is_border) {
            *out = if is_border == 0 { u16::from_le_bytes([low, high]).into() } else { self.ignore };
        }
        Ok(())
    }
}

fn for_mask(op: &Op) -> Option<Op> {
    Some(match *op {
        Op::Colour(_) | Op::Normalize { .. } | Op::Erase(_) => return None,
        // Every curve is centred on its pixel as Pillow's nearest is, but for OpenCV's nearest.
        Op::Resize(_, Resampling { curve: Curve::Nearest, .. }) => *op,
        Op::Resize(size, _) => Op::Resize(size, Resampling { curve: Curve::Nearest, antialias: true }),
        Op::Pad { left, top, size, .. } => Op::Pad { left, top, size, border: Border::Constant(BORDER) },
        Op::Warp(warp) => Op::Warp(Warp { curve: Curve::Nearest, fill: BORDER, ..warp }),
        Op::Crop(_) | Op::FlipHorizontal | Op::FlipVertical => *op,
    })
}
