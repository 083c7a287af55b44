//! Whether ops that a caller has written fit their image, so that none can panic.

use image_decode::Decoder;
use pixels::{Blur, Rect, Size};

use crate::checks;
use crate::error::{Result, require};
use crate::op::{ColourOp, Erasure, Op};

impl Op {
    /// The size of an image after some ops, or why they do not fit it.
    pub fn size_after(ops: &[Self], mut size: Size, decoder: &Decoder) -> Result<Size> {
        let mut is_stored = false;
        for (number, op) in ops.iter().enumerate() {
            let may_follow_store = matches!(op, Self::FlipHorizontal | Self::FlipVertical | Self::Erase(_));
            require(!is_stored || may_follow_store, || {
                format!("op {number} is {op:?}, but only flips and erasing may follow `Normalize` or `Erase`")
            })?;
            require(op.fits(size), || format!("op {number} is {op:?}, which does not fit an image of {size}"))?;
            is_stored |= matches!(op, Self::Normalize(_) | Self::Erase(_));
            size = op.new_size(size).unwrap_or(size);
            decoder.admit(size)?;
        }
        Ok(size)
    }

    fn new_size(&self, image: Size) -> Option<Size> {
        match *self {
            Self::Crop(Rect { size, .. }) | Self::Resize(size, _) | Self::Pad { size, .. } => Some(size),
            Self::ResizePart(_, size, _) => Some(size),
            Self::Transpose => Some(Size::new(image.height, image.width)),
            Self::Warp(warp) => Some(warp.size),
            _ => None,
        }
    }

    fn fits(&self, image: Size) -> bool {
        let is_within = |left: usize, top: usize, inner: Size, outer: Size| {
            outer.holds(Size::new(left.saturating_add(inner.width), top.saturating_add(inner.height)))
        };
        let has_sound_size = self.new_size(image).is_none_or(|size| checks::size(size).is_ok());
        has_sound_size
            && match *self {
                Self::Crop(rect) | Self::Fill(rect, _) | Self::Erase(Erasure { rect, .. }) => {
                    is_within(rect.left, rect.top, rect.size, image)
                }
                Self::Pad { left, top, size, .. } => is_within(left, top, image, size),
                Self::Warp(warp) => warp.backward.as_flattened().iter().all(|term| term.is_finite()),
                Self::ResizePart([left, top, right, bottom], ..) => {
                    let is_part = |start: f64, end: f64, side: usize| 0.0 <= start && start < end && end <= side as f64;
                    is_part(left, right, image.width) && is_part(top, bottom, image.height)
                }
                Self::Channels(channels) => matches!(channels, 1 | 3),
                Self::Reorder(order) => order.iter().all(|&channel| channel < 3),
                Self::Colour(op) => op.fits(image),
                _ => true,
            }
    }
}

impl ColourOp {
    fn fits(self, image: Size) -> bool {
        let is_deviation = |sigma: f64| (0.0..=100.0).contains(&sigma);
        let is_taps = |side: usize| side % 2 == 1 && side < 256;
        match self {
            Self::Posterize(bits) => bits <= 8,
            Self::Blur(Blur::Boxes { sigma }) => is_deviation(sigma),
            Self::Blur(Blur::Sampled { sigma, size }) => {
                is_deviation(sigma) && is_taps(size.width) && is_taps(size.height)
            }
            Self::LowResolution { through, .. } => through.area() > 0 && image.holds(through),
            _ => true,
        }
    }
}
