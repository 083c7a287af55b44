//! One view of one image while its steps are drawn. It follows the size and the boxes, and has no pixels.

use image_decode::memory::admit;
use pixels::{Border, Rect, Size, Warp};

use crate::boxes::{Boxes, Corners, KeepBox};
use crate::error::{Result, require};
use crate::op::{ColourOp, Op};

/// The ops that a [`Recipe`](crate::Recipe) has drawn for one view of one image, and the boxes that have followed them.
/// It keeps its memory from image to image.
#[derive(Default)]
pub struct Draft {
    size: Size,
    max_pixels: usize,
    pub(crate) ops: Vec<Op>,
    pub(crate) boxes: Boxes,
    /// The part at the top left that is picture, while the latest step that moved pixels is a `Fit`.
    pub(crate) content: Option<Size>,
    /// Where drawing goes on in the recipe.
    pub(crate) next_instruction: usize,
    was_resized_by_user: bool,
}

impl Draft {
    /// Starts anew, for an image of this size. No step may make more pixels than `max_pixels`.
    pub fn start(&mut self, size: Size, max_pixels: usize) {
        self.size = size;
        self.max_pixels = max_pixels;
        self.ops.clear();
        self.boxes.clear();
        self.content = None;
        self.next_instruction = 0;
        self.was_resized_by_user = false;
    }

    /// The size after the ops.
    pub fn size(&self) -> Size {
        self.size
    }

    /// What has been drawn so far.
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// Whether a user's own step has changed the size, which no op tells.
    pub fn was_resized_by_user(&self) -> bool {
        self.was_resized_by_user
    }

    /// Goes on from the image that a user's step has left.
    pub(crate) fn resume_at(&mut self, size: Size) {
        self.was_resized_by_user |= size != self.size;
        self.size = size;
    }

    fn push_geometry(&mut self, op: Op, size: Size) {
        self.ops.push(op);
        self.size = size;
        self.content = None;
    }

    /// A rectangle in pixels, as fractions of the image.
    pub(crate) fn window(&self, left: f32, top: f32, size: Size) -> Corners {
        let width = self.size.width as f32;
        let height = self.size.height as f32;
        [left / width, top / height, (left + size.width as f32) / width, (top + size.height as f32) / height]
    }

    pub(crate) fn crop(&mut self, rect: Rect) -> Result<()> {
        self.crop_keeping(rect, KeepBox::Center)
    }

    pub(crate) fn crop_keeping(&mut self, rect: Rect, rule: KeepBox) -> Result<()> {
        let needed = Size::new(rect.left.saturating_add(rect.size.width), rect.top.saturating_add(rect.size.height));
        require(self.size.holds(needed), || {
            format!("a crop that needs {needed} does not fit the image of {}; resize or enlarge it first", self.size)
        })?;
        self.boxes.crop(self.window(rect.left as f32, rect.top as f32, rect.size), rule);
        self.push_geometry(Op::Crop(rect), rect.size);
        Ok(())
    }

    pub(crate) fn resize(&mut self, size: Size, resampling: pixels::Resampling) -> Result<()> {
        if size != self.size {
            admit(size, self.max_pixels)?;
            self.push_geometry(Op::Resize(size, resampling), size);
        }
        Ok(())
    }

    pub(crate) fn flip_horizontally(&mut self) {
        self.boxes.flip_horizontally();
        self.push_geometry(Op::FlipHorizontal, self.size);
    }

    pub(crate) fn flip_vertically(&mut self) {
        self.boxes.flip_vertically();
        self.push_geometry(Op::FlipVertical, self.size);
    }

    /// Places the image in a larger one.
    pub(crate) fn pad(&mut self, left: usize, top: usize, size: Size, border: Border) -> Result<()> {
        admit(size, self.max_pixels)?;
        self.boxes.reframe(self.window(-(left as f32), -(top as f32), size));
        self.push_geometry(Op::Pad { left, top, size, border }, size);
        Ok(())
    }

    /// `forward` takes a point of the image, which reaches from 0 to its size, to its place in the result.
    pub(crate) fn warp(&mut self, warp: Warp, forward: &pixels::Matrix) -> Result<()> {
        admit(warp.size, self.max_pixels)?;
        self.boxes.warp(forward, self.size, warp.size);
        self.push_geometry(Op::Warp(warp), warp.size);
        Ok(())
    }

    pub(crate) fn colour(&mut self, op: ColourOp) {
        self.ops.push(Op::Colour(op));
    }
}
