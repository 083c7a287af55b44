//! All that happens between a picture and the row of a batch: its views are drawn, applied and stored.

use dataloader::sampler::fingerprint;
use pixels::{Layout, Means, Numbers, Rect, Renderer, Size, Target};

use crate::decode::Decoder;
use crate::draft::Draft;
use crate::error::{Error, Result, require};
use crate::noise;
use crate::op::{Erasure, Op};
use crate::picture::Picture;
use crate::program::Program;
use crate::transform::{Scaling, Transform};
use crate::view::{View, ViewBuffers};
use crate::{DType, Rng};

/// The form of a batch's numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Format {
    pub dtype: DType,
    pub layout: Layout,
    pub bgr: bool,
}

/// One view, as it is for every image.
pub(crate) struct Output {
    program: Program,
    pub size: Size,
}

pub(crate) struct Pipeline {
    pub decoder: Decoder,
    pub format: Format,
    pub outputs: Vec<Output>,
}

/// One view of the image that a worker is at.
pub(crate) struct ViewState {
    pub draft: Draft,
    rng: Rng,
    next_instruction: usize,
}

impl Pipeline {
    /// Checks all options. `size_of` is asked for the size of a view whose steps do not tell theirs.
    pub fn new<'a>(
        decoder: Decoder,
        format: Format,
        views: impl IntoIterator<Item = (Option<&'a str>, &'a [Transform])>,
        size_of: &dyn Fn(&[Transform]) -> Result<Size>,
    ) -> Result<Self> {
        decoder.check()?;
        require(matches!(format.dtype, DType::F32 | DType::F16 | DType::BF16 | DType::U8 | DType::I8), || {
            format!("the dtype is {}, but must be float32, float16, bfloat16, uint8 or int8", format.dtype)
        })?;
        let output = |(name, steps): (Option<&str>, _)| match (Output::compile(steps, &decoder, size_of), name) {
            (Err(error), Some(name)) => Err(Error::Invalid(format!("view {name}: {error}"))),
            (output, _) => output,
        };
        Ok(Self { outputs: views.into_iter().map(output).collect::<Result<_>>()?, decoder, format })
    }

    /// Gives each view the picture's size and a random stream. The first view's is the sample's own.
    pub fn start(&self, picture: &Picture<'_>, rng: &Rng, views: &mut Vec<ViewState>) {
        views.resize_with(self.outputs.len(), || ViewState {
            draft: Draft::default(),
            rng: Rng::new(0),
            next_instruction: 0,
        });
        for (number, view) in views.iter_mut().enumerate() {
            view.draft.start(picture.size(), self.decoder.max_pixels);
            view.next_instruction = 0;
            view.rng = match number {
                0 => rng.clone(),
                _ => Rng::new(fingerprint([rng.clone().next_u64(), number as u64])),
            };
        }
    }

    /// Draws all views before any is applied, so that the picture knows what to decode.
    pub fn draw(&self, picture: &mut Picture<'_>, views: &mut [ViewState]) -> Result<()> {
        for (output, view) in self.outputs.iter().zip(views) {
            output.program.draw(&mut view.next_instruction, &mut view.draft, &mut view.rng)?;
            let mut geometry = picture.upright();
            for op in &view.draft.ops {
                if !op.fold_into(&mut geometry) {
                    break;
                }
            }
            picture.want(&geometry);
        }
        Ok(())
    }

    /// Applies one view, and writes it into its field of the row.
    pub fn store(
        &self,
        output: &Output,
        state: &mut ViewState,
        picture: &mut Picture<'_>,
        buffers: &mut ViewBuffers,
        field: &mut [u8],
    ) -> Result<()> {
        let mut view = View::new(picture, buffers);
        view.follow(&output.program, state.next_instruction, &mut state.draft, &mut state.rng)?;
        require(view.size() == output.size, || {
            format!("the transforms gave an image of {}, but the batch holds {}", view.size(), output.size)
        })?;
        let (ops, dtype) = (&state.draft.ops[..], self.format.dtype);
        let mut target = self.target(&output.program, ops, field);
        view.store(&mut target)?;
        for (place, op) in ops.iter().enumerate() {
            if let Op::Erase(erasure) = op {
                let as_floats = if matches!(dtype, DType::U8 | DType::I8) {
                    Some(output.program.scaling(ops, DType::F32))
                } else {
                    None
                };
                let rect = flipped(erasure.rect, output.size, flips(&ops[place..]));
                erase(&Erasure { rect, ..*erasure }, as_floats, output.size, &mut buffers.renderer, &mut target);
            }
        }
        Ok(())
    }

    fn target<'a>(&self, program: &'a Program, ops: &[Op], field: &'a mut [u8]) -> Target<'a> {
        let Format { dtype, layout, bgr } = self.format;
        let mut target = Target::new(numbers(dtype, field), layout, self.decoder.channels);
        target.bgr = bgr;
        Scaling { scale: target.scale, shift: target.shift } = program.scaling(ops, dtype);
        let mean_image = program.normalize.as_ref().and_then(|normalize| normalize.mean_image.as_ref());
        if let Some(mean) = mean_image.filter(|_| dtype != DType::U8) {
            let store = ops.iter().position(|op| matches!(op, Op::Normalize { .. })).unwrap_or(0);
            target.means = Some(Means { values: mean.values(), flipped: flips(&ops[store..]) });
        }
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

/// A batch of integers gets the pixels that `as_floats` would turn into the erasure's numbers.
fn erase(erasure: &Erasure, as_floats: Option<Scaling>, size: Size, renderer: &mut Renderer, target: &mut Target<'_>) {
    let (mut noise, stored_shift) = (erasure.noise.map(Rng::new), target.shift);
    renderer.overwrite(target, size, erasure.rect, |channel, numbers| {
        match &mut noise {
            Some(rng) => noise::fill(numbers, rng),
            None => numbers.fill(erasure.value[channel]),
        }
        if let Some(Scaling { scale, shift }) = as_floats {
            for number in numbers {
                *number = ((*number - shift[channel]) / scale[channel]).clamp(0.0, 255.0) + stored_shift[channel];
            }
        }
    });
}

impl Output {
    fn compile(steps: &[Transform], decoder: &Decoder, size_of: &dyn Fn(&[Transform]) -> Result<Size>) -> Result<Self> {
        let program = Program::compile(steps)?;
        let size = program.size.map_or_else(|| size_of(steps), Ok)?;
        if let Some(mean) = program.normalize.as_ref().and_then(|normalize| normalize.mean_image.as_ref()) {
            mean.check_fits(size, decoder.channels)?;
        }
        decoder.admit(size)?;
        Ok(Self { program, size })
    }
}

/// The dtype must be one that [`Pipeline::new`] takes.
pub(crate) fn numbers(dtype: DType, bytes: &mut [u8]) -> Numbers<'_> {
    match dtype {
        DType::F32 => Numbers::F32(bytemuck::cast_slice_mut(bytes)),
        DType::F16 => Numbers::F16(bytemuck::cast_slice_mut(bytes)),
        DType::BF16 => Numbers::BF16(bytemuck::cast_slice_mut(bytes)),
        DType::I8 => Numbers::I8(bytemuck::cast_slice_mut(bytes)),
        _ => Numbers::U8(bytes),
    }
}
