//! The last stage: from levels to the caller's numbers, and what is then erased of those.

use pixels::{Layout, Means, Numbers, Rect, Renderer, Size, Target};
use sampler::Rng;

use crate::error::{Result, require};
use crate::mean_image::MeanImage;
use crate::noise;
use crate::op::{Erasure, Op, Scaling};
use crate::painting::Painting;

/// The room for one rendered image.
#[derive(Debug)]
#[non_exhaustive]
pub struct Destination<'a> {
    /// `width × height × channels` of them, all of which are written.
    pub numbers: Numbers<'a>,
    /// The size that the ops must give.
    pub size: Size,
    /// Whether the channels are planes, or lie side by side.
    pub layout: Layout,
    /// Stores blue first and red third. The ops still go by red, green and blue.
    pub bgr: bool,
    /// Is subtracted from each pixel before it is scaled, unless the numbers are `u8`.
    pub mean_image: Option<&'a MeanImage>,
}

impl<'a> Destination<'a> {
    /// Takes a slice of `f32`, `f16`, `bf16`, `u8` or `i8`.
    pub fn new(numbers: impl Into<Numbers<'a>>, size: Size, layout: Layout) -> Self {
        Self { numbers: numbers.into(), size, layout, bgr: false, mean_image: None }
    }

    /// Stores a painting to which `ops` have been applied.
    pub(crate) fn fill(self, mut painting: Painting<'_, '_>, ops: &[Op]) -> Result<()> {
        let Self { size, .. } = self;
        let channels = painting.channels();
        self.check_holds(painting.size(), channels)?;
        let store = ops.iter().position(|op| matches!(op, Op::Normalize(_)));
        let scaling = match store.map(|place| &ops[place]) {
            Some(&Op::Normalize(scaling)) => scaling,
            _ => Scaling::default(),
        };
        let as_floats = matches!(self.numbers, Numbers::U8(_) | Numbers::I8(_)).then_some(scaling);
        let mut target = self.into_target(channels, scaling, &ops[store.unwrap_or(0)..]);
        painting.store(&mut target)?;
        for (place, op) in ops.iter().enumerate() {
            if let Op::Erase(erasure) = op {
                let rect = flipped(erasure.rect, size, flips(&ops[place..]));
                erase(&Erasure { rect, ..*erasure }, as_floats, size, painting.renderer(), &mut target);
            }
        }
        Ok(())
    }

    fn check_holds(&self, size: Size, channels: usize) -> Result<()> {
        require(size == self.size, || {
            format!("the transforms gave an image of {size}, but the batch holds {}", self.size)
        })?;
        require(self.numbers.len() == size.area() * channels, || {
            format!("{} numbers are not an image of {size} with {channels} channels", self.numbers.len())
        })?;
        self.mean_image.map_or(Ok(()), |mean| mean.check_fits(size, channels))
    }

    fn into_target(self, channels: usize, scaling: Scaling, ops_from_store: &[Op]) -> Target<'a> {
        let (scale, shift, mean_image) = match self.numbers {
            Numbers::U8(_) => ([1.0; 4], [0.0; 4], None),
            Numbers::I8(_) => ([1.0; 4], scaling.mean.map(|mean| -mean.round()), self.mean_image),
            _ => (scaling.scale, scaling.shift, self.mean_image),
        };
        let mut target = Target::new(self.numbers, self.layout, channels);
        target.bgr = self.bgr;
        target.scale = scale;
        target.shift = shift;
        target.means = mean_image.map(|mean| Means { values: mean.values(), flipped: flips(ops_from_store) });
        target
    }
}

/// Whether these ops flip across, and down. Flips that follow the store are done before it, with the geometry.
fn flips(ops: &[Op]) -> [bool; 2] {
    [Op::FlipHorizontal, Op::FlipVertical].map(|flip| ops.iter().filter(|&op| *op == flip).count() % 2 == 1)
}

fn flipped(mut rect: Rect, size: Size, [across, down]: [bool; 2]) -> Rect {
    if across {
        rect.left = size.width - rect.columns().end;
    }
    if down {
        rect.top = size.height - rect.rows().end;
    }
    rect
}

/// Integers get the pixels that `as_floats` would turn into the erasure's numbers.
fn erase(erasure: &Erasure, as_floats: Option<Scaling>, size: Size, renderer: &mut Renderer, target: &mut Target<'_>) {
    let mut noise = erasure.noise.map(Rng::new);
    let stored_shift = target.shift;
    renderer.overwrite(target, size, erasure.rect, |channel, numbers| {
        match &mut noise {
            Some(rng) => noise::fill(numbers, rng),
            None => numbers.fill(erasure.value[channel]),
        }
        if let Some(Scaling { scale, shift, .. }) = as_floats {
            for number in numbers {
                *number = ((*number - shift[channel]) / scale[channel]).clamp(0.0, 255.0) + stored_shift[channel];
            }
        }
    });
}
