//! Applies ops to pictures, in memory that it keeps.

use image_decode::mask::BORDER;
use image_decode::{Image, Picture};
use pixels::{Border, Curve, Resampling, Warp};
use sampler::Rng;

use crate::destination::Destination;
use crate::draft::Draft;
use crate::error::{Result, require};
use crate::op::Op;
use crate::painting::{Painting, PaintingBuffers};
use crate::recipe::Recipe;

/// The memory that one thread keeps from view to view. [`render`](crate::render) is the short way to use one.
#[derive(Default)]
pub struct Canvas(PaintingBuffers);

impl Canvas {
    /// Tells a picture what some ops will read of it. Do that for all its views first, and it is decoded once.
    pub fn plan(picture: &mut Picture<'_>, ops: &[Op]) -> Result<()> {
        Op::size_after(ops, picture.size(), picture.decoder())?;
        let mut geometry = picture.upright();
        for op in ops {
            if !op.fold_into(&mut geometry) {
                break;
            }
        }
        picture.want(&geometry);
        Ok(())
    }

    /// Renders one view of a picture.
    pub fn render(&mut self, picture: &mut Picture<'_>, ops: &[Op], destination: Destination<'_>) -> Result<()> {
        destination.fill(self.paint(picture, ops)?, ops)
    }

    /// As [`render`](Self::render), for a draft that was [drawn](Recipe::draw_into) for this picture. If that has stopped
    /// at a user's own step, this calls the step and draws on.
    pub fn render_draft(
        &mut self,
        picture: &mut Picture<'_>,
        recipe: &Recipe,
        draft: &mut Draft,
        rng: &mut Rng,
        destination: Destination<'_>,
    ) -> Result<()> {
        let mut painting = Painting::new(picture, &mut self.0);
        painting.follow(recipe, draft, rng)?;
        destination.fill(painting, &draft.ops)
    }

    /// Takes a [mask](Picture::of_mask) through the geometry of some ops, with the nearest kernel. `out` gets its classes
    /// row by row, and `ignore` where padding or a warp has added pixels.
    pub fn render_mask(&mut self, mask: &mut Picture<'_>, ops: &[Op], ignore: i64, out: &mut [i64]) -> Result<()> {
        let ops: Vec<_> = ops.iter().filter_map(for_mask).collect();
        let mut painting = self.paint(mask, &ops)?;
        let size = painting.size();
        require(out.len() == size.area() && painting.channels() == 3, || {
            format!("{} numbers and a picture of {} channels are no mask of {size}", out.len(), painting.channels())
        })?;
        let mut planes = painting.pixels()?.iter();
        let [low, high, is_border] = [(); 3].map(|()| planes.next().expect("a mask has three channels"));
        for (((out, &low), &high), &is_border) in out.iter_mut().zip(low).zip(high).zip(is_border) {
            *out = if is_border == 0 { u16::from_le_bytes([low, high]).into() } else { ignore };
        }
        Ok(())
    }

    /// Draws a recipe for a picture, and renders that into new memory.
    pub(crate) fn image(&mut self, picture: &mut Picture<'_>, recipe: &Recipe, rng: &mut Rng) -> Result<Image> {
        recipe.check_gives_bytes()?;
        let mut draft = Draft::default();
        draft.start(picture.size(), picture.decoder().max_pixels);
        recipe.draw_into(&mut draft, rng)?;
        let mut painting = Painting::new(picture, &mut self.0);
        painting.follow(recipe, &mut draft, rng)?;
        painting.into_image()
    }

    fn paint<'a, 'p>(&'a mut self, picture: &'a mut Picture<'p>, ops: &[Op]) -> Result<Painting<'a, 'p>> {
        Op::size_after(ops, picture.size(), picture.decoder())?;
        let mut painting = Painting::new(picture, &mut self.0);
        ops.iter().try_for_each(|op| painting.apply(op))?;
        Ok(painting)
    }
}

fn for_mask(op: &Op) -> Option<Op> {
    const NEAREST: Resampling = Resampling { curve: Curve::Nearest, antialias: true };
    Some(match *op {
        Op::Colour(_) | Op::Table(_) | Op::Channels(_) | Op::Reorder(_) => return None,
        Op::Fill(..) | Op::Normalize(_) | Op::Erase(_) => return None,
        // Every curve is centred on its pixel as Pillow's nearest is, but for OpenCV's nearest.
        Op::Resize(_, Resampling { curve: Curve::Nearest, .. }) => op.clone(),
        Op::Resize(size, _) => Op::Resize(size, NEAREST),
        Op::ResizePart(part, size, _) => Op::ResizePart(part, size, NEAREST),
        Op::Pad { left, top, size, .. } => Op::Pad { left, top, size, border: Border::Constant(BORDER) },
        Op::Warp(warp) => Op::Warp(Warp { curve: Curve::Nearest, fill: BORDER, ..warp }),
        Op::Crop(_) | Op::Transpose | Op::FlipHorizontal | Op::FlipVertical => op.clone(),
    })
}
