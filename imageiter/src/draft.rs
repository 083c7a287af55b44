//! One view of one image while its steps are drawn. It follows the size and the boxes, and has no pixels.

use pixels::{Border, Rect, Size, Warp};

use crate::Rng;
use crate::boxes::{Boxes, Corners, KeepBox};
use crate::error::{Result, require};
use crate::limits::admit;
use crate::op::{ColourOp, Op};

#[derive(Default)]
pub(crate) struct Draft {
    size: Size,
    max_pixels: usize,
    pub ops: Vec<Op>,
    pub boxes: Boxes,
    /// The part at the top left that is picture, while the latest step that moved pixels is a `Fit`.
    pub content: Option<Size>,
    pub was_resized_by_user: bool,
}

impl Draft {
    pub fn start(&mut self, size: Size, max_pixels: usize) {
        (self.size, self.max_pixels, self.content) = (size, max_pixels, None);
        self.was_resized_by_user = false;
        self.ops.clear();
        self.boxes.clear();
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// Goes on from the image that a user's step has left.
    pub fn resume_at(&mut self, size: Size) {
        self.was_resized_by_user |= size != self.size;
        self.size = size;
    }

    fn push_geometry(&mut self, op: Op, size: Size) {
        self.ops.push(op);
        (self.size, self.content) = (size, None);
    }

    /// A rectangle in pixels, as fractions of the image.
    pub fn window(&self, left: f32, top: f32, size: Size) -> Corners {
        let (width, height) = (self.size.width as f32, self.size.height as f32);
        [left / width, top / height, (left + size.width as f32) / width, (top + size.height as f32) / height]
    }

    pub fn crop(&mut self, left: usize, top: usize, size: Size) -> Result<()> {
        self.crop_keeping(Rect { left, top, size }, KeepBox::Center)
    }

    pub fn crop_keeping(&mut self, rect: Rect, rule: KeepBox) -> Result<()> {
        let needed = Size::new(rect.columns().end, rect.rows().end);
        require(self.size.holds(needed), || {
            format!("a crop that needs {needed} does not fit the image of {}; resize or enlarge it first", self.size)
        })?;
        self.boxes.crop(self.window(rect.left as f32, rect.top as f32, rect.size), rule);
        self.push_geometry(Op::Crop(rect), rect.size);
        Ok(())
    }

    pub fn resize(&mut self, size: Size, resampling: pixels::Resampling) -> Result<()> {
        if size != self.size {
            admit(size, self.max_pixels)?;
            self.push_geometry(Op::Resize(size, resampling), size);
        }
        Ok(())
    }

    pub fn flip_horizontally(&mut self, probability: f64, rng: &mut Rng) {
        if rng.chance(probability) {
            self.boxes.flip_horizontally();
            self.push_geometry(Op::FlipHorizontal, self.size);
        }
    }

    pub fn flip_vertically(&mut self, probability: f64, rng: &mut Rng) {
        if rng.chance(probability) {
            self.boxes.flip_vertically();
            self.push_geometry(Op::FlipVertical, self.size);
        }
    }

    /// Places the image in a larger one.
    pub fn pad(&mut self, left: usize, top: usize, size: Size, border: Border) -> Result<()> {
        admit(size, self.max_pixels)?;
        self.boxes.reframe(self.window(-(left as f32), -(top as f32), size));
        self.push_geometry(Op::Pad { left, top, size, border }, size);
        Ok(())
    }

    /// `forward` takes a point of the image, which reaches from 0 to its size, to its place in the result.
    pub fn warp(&mut self, warp: Warp, forward: &pixels::Matrix) -> Result<()> {
        admit(warp.size, self.max_pixels)?;
        self.boxes.warp(forward, self.size, warp.size);
        self.push_geometry(Op::Warp(warp), warp.size);
        Ok(())
    }

    pub fn colour(&mut self, op: ColourOp) {
        self.ops.push(Op::Colour(op));
    }
}
