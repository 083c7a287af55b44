//! One output of a picture while its drawn steps are applied. Geometry and look-up tables wait until pixels are needed.

use std::mem;

use image_decode::memory::{check_memory, reserve};
use image_decode::{Image, Picture};
use pixels::{Curve, Geometry, Lut, Planes, Renderer, Scratch, Size, Target, Warp, WarpStyle, alpha, colour};
use sampler::Rng;

use crate::custom::Custom;
use crate::draft::Draft;
use crate::error::{Result, require};
use crate::op::{ColourOp, Op};
use crate::recipe::Recipe;

/// The most bytes that a warp or a blur takes besides its result.
const SCRATCH_PER_PIXEL: usize = 4;

/// What one worker keeps from view to view.
#[derive(Default)]
pub(crate) struct PaintingBuffers {
    planes: Planes,
    spare: Planes,
    renderer: Renderer,
    scratch: Scratch,
    /// For a user's step.
    image: Image,
}

pub(crate) struct Painting<'a, 'p> {
    /// What `geometry` reads, until the view has `planes` of its own.
    picture: Option<&'a mut Picture<'p>>,
    /// Waits to be applied to `planes`. Crops and flips may pass it, and a resize may not.
    lut: Option<Lut>,
    geometry: Geometry,
    /// Whether red and blue change places when `geometry` is rendered. No table waits then.
    is_swapped: bool,
    channels: usize,
    buffers: &'a mut PaintingBuffers,
}

impl<'a, 'p> Painting<'a, 'p> {
    pub fn new(picture: &'a mut Picture<'p>, buffers: &'a mut PaintingBuffers) -> Self {
        Self {
            geometry: picture.upright(),
            channels: picture.channels(),
            picture: Some(picture),
            lut: None,
            is_swapped: false,
            buffers,
        }
    }

    pub fn size(&self) -> Size {
        self.geometry.size()
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    pub fn renderer(&mut self) -> &mut Renderer {
        &mut self.buffers.renderer
    }

    /// Applies what is drawn. At each user's step it calls that, and draws on.
    pub fn follow(&mut self, recipe: &Recipe, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        let mut applied = 0;
        loop {
            draft.ops[applied..].iter().try_for_each(|op| self.apply(op))?;
            let Some(custom) = recipe.custom_at(draft) else { return Ok(()) };
            self.edit(custom, rng)?;
            applied = draft.ops.len();
            draft.resume_at(self.size());
            draft.next_instruction += 1;
            recipe.draw_into(draft, rng)?;
        }
    }

    pub fn apply(&mut self, op: &Op) -> Result<()> {
        if matches!(op, Op::Resize(..) | Op::ResizePart(..)) && (self.geometry.resizes() || self.lut.is_some()) {
            self.pixels()?;
        }
        if *op == Op::SWAP_RED_AND_BLUE && self.channels > 1 {
            if self.lut.is_some() {
                self.pixels()?;
            }
            self.is_swapped ^= true;
        }
        if op.fold_into(&mut self.geometry) {
            return Ok(());
        }
        match *op {
            Op::Pad { left, top, size, border } => {
                self.redraw(size, |from, to, _| from.pad_into(to, left, top, size, border))
            }
            Op::Warp(warp) => {
                check_memory(self.size(), SCRATCH_PER_PIXEL + 2 * self.channels)?;
                self.warp(warp)
            }
            Op::Colour(op) => self.change_colour(op),
            Op::Table(ref lut) => self.look_up(Lut::clone(lut)),
            Op::Channels(channels) => self.set_channels(channels),
            Op::Reorder(order) => self.pixels().map(|planes| colour::reorder(planes, order)),
            Op::Fill(rect, colour) => self.pixels().map(|planes| planes.fill(rect, colour)),
            _ => unreachable!("{op:?} folds"),
        }
    }

    fn warp(&mut self, warp: Warp) -> Result<()> {
        let weighs_by_alpha = self.channels == 4 && warp.style == WarpStyle::Pillow && warp.curve != Curve::Nearest;
        if weighs_by_alpha {
            alpha::premultiply(self.pixels()?);
        }
        self.redraw(warp.size, |from, to, scratch| warp.apply(from, to, scratch))?;
        if weighs_by_alpha {
            alpha::unpremultiply(self.pixels()?);
        }
        Ok(())
    }

    fn set_channels(&mut self, channels: usize) -> Result<()> {
        require(self.channels != 4, || "an image with alpha keeps its channels".to_owned())?;
        check_memory(self.size(), channels)?;
        let planes = self.pixels()?;
        if channels == 1 {
            colour::grey(planes);
        }
        planes.set_channels(channels);
        self.channels = channels;
        Ok(())
    }

    fn change_colour(&mut self, op: ColourOp) -> Result<()> {
        let lut = match op {
            ColourOp::Brightness(blend) => colour::brightness(blend),
            ColourOp::Offset(levels) => colour::offset(levels, self.channels),
            ColourOp::Posterize(bits) => colour::posterize(bits),
            ColourOp::Solarize(threshold) => colour::solarize(threshold),
            ColourOp::SolarizeAdd(levels) => {
                Lut::new(|level| if level < 128 { level.saturating_add(levels) } else { level })
            }
            ColourOp::AutoContrast => colour::autocontrast(self.pixels()?),
            ColourOp::Equalize => colour::equalize(self.pixels()?),
            ColourOp::Contrast(blend) => colour::contrast(self.pixels()?, blend),
            ColourOp::Saturation(blend) => return self.pixels().map(|planes| colour::saturate(planes, blend)),
            ColourOp::Hue(turns) => return self.pixels().map(|planes| colour::shift_hue(planes, turns)),
            ColourOp::Grey => return self.pixels().map(colour::grey),
            ColourOp::Sharpness(blend) => return self.redraw(self.size(), |from, to, _| from.sharpen_into(to, blend)),
            ColourOp::Blur(blur) => {
                self.pixels()?;
                check_memory(self.size(), SCRATCH_PER_PIXEL)?;
                blur.apply(&mut self.buffers.planes, &mut self.buffers.scratch);
                return Ok(());
            }
            ColourOp::LowResolution { through, down, up } => {
                let whole = self.size();
                self.apply(&Op::Resize(through, down))?;
                return self.apply(&Op::Resize(whole, up));
            }
            ColourOp::Hsv { hue, saturation, value } => {
                return self.pixels().map(|planes| colour::shift_hsv(planes, hue, saturation, value));
            }
            ColourOp::Hsl { hue, saturation, lightness } => {
                return self.pixels().map(|planes| colour::shift_hsl(planes, hue, saturation, lightness));
            }
        };
        self.look_up(lut)
    }

    fn look_up(&mut self, lut: Lut) -> Result<()> {
        if self.picture.is_some() || self.geometry.resizes() || self.is_swapped {
            self.pixels()?;
        }
        self.lut = Some(match &self.lut {
            Some(waiting) => waiting.then(&lut),
            None => lut,
        });
        Ok(())
    }

    fn is_rendered(&self) -> bool {
        self.picture.is_none() && !self.is_swapped && self.geometry == Geometry::whole(self.buffers.planes.size())
    }

    /// Does all that waits, and gives the result to change in place.
    pub fn pixels(&mut self) -> Result<&mut Planes> {
        if !self.is_rendered() {
            let mut result = mem::take(&mut self.buffers.spare);
            reserve(&mut result, self.size(), self.channels)?.reshape(self.size(), self.channels);
            self.render(&mut result.target())?;
            self.buffers.spare = mem::replace(&mut self.buffers.planes, result);
            self.picture = None;
            self.is_swapped = false;
            self.geometry = Geometry::whole(self.size());
        }
        if let Some(lut) = self.lut.take() {
            lut.apply(&mut self.buffers.planes);
        }
        Ok(&mut self.buffers.planes)
    }

    /// Does the geometry, and leaves the table waiting.
    fn render(&mut self, target: &mut Target<'_>) -> Result<()> {
        let PaintingBuffers { planes, renderer, .. } = &mut *self.buffers;
        let follow_swap = |target: &mut Target<'_>| {
            if self.is_swapped {
                target.bgr ^= true;
                target.scale.swap(0, 2);
                target.shift.swap(0, 2);
            }
        };
        follow_swap(target);
        match &mut self.picture {
            Some(picture) => picture.render(&self.geometry, renderer, target)?,
            None => renderer.render(&planes.input(), &self.geometry, target),
        }
        follow_swap(target);
        Ok(())
    }

    fn redraw(&mut self, size: Size, draw: impl FnOnce(&Planes, &mut Planes, &mut Scratch)) -> Result<()> {
        self.pixels()?;
        let PaintingBuffers { planes, spare, scratch, .. } = &mut *self.buffers;
        draw(planes, reserve(spare, size, self.channels)?, scratch);
        mem::swap(planes, spare);
        self.geometry = Geometry::whole(planes.size());
        Ok(())
    }

    /// Lets a user's code change the image, and its size too.
    fn edit(&mut self, custom: &Custom, rng: &mut Rng) -> Result<()> {
        self.pixels()?;
        let PaintingBuffers { planes, image, .. } = &mut *self.buffers;
        image.copy_from_planes(planes)?;
        custom.call(image, rng)?;
        require(image.channels() == self.channels, || {
            format!("a transform made {} channels out of {}", image.channels(), self.channels)
        })?;
        image.copy_to_planes(planes)?;
        self.geometry = Geometry::whole(image.size());
        Ok(())
    }

    /// Does all that waits, straight into the target.
    pub fn store(&mut self, target: &mut Target<'_>) -> Result<()> {
        if self.is_swapped && target.means.is_some() {
            self.pixels()?;
        }
        if self.is_rendered() {
            self.buffers.renderer.store(&self.buffers.planes, self.lut.as_ref(), target);
            return Ok(());
        }
        if let Some(lut) = self.lut.take() {
            lut.apply(&mut self.buffers.planes);
        }
        self.render(target)
    }

    pub fn into_image(mut self) -> Result<Image> {
        if let Some(picture) = self.picture.as_mut().filter(|_| !self.is_swapped) {
            return Ok(picture.to_image(&self.geometry)?);
        }
        let mut image = Image::default();
        image.copy_from_planes(self.pixels()?)?;
        Ok(image)
    }
}
