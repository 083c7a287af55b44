//! The outputs of each image: their steps, sizes and random streams, and the form of their numbers.

use augment::{Canvas, Destination, Draft, Recipe, Transform};
use dataloader::sampler::fingerprint;
use dataloader::{DType, Rng};
use image_decode::{Decoder, Picture};
use pixels::{Layout, Numbers, Size};

use crate::error::{Error, Result, require};

/// The form of a batch's numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Format {
    pub dtype: DType,
    pub layout: Layout,
    pub bgr: bool,
}

/// One view, as it is for every image.
pub(crate) struct Output {
    /// `None` unless the batch is one of views.
    pub name: Option<String>,
    pub recipe: Recipe,
    pub size: Size,
}

pub(crate) struct Views {
    pub decoder: Decoder,
    pub format: Format,
    pub outputs: Vec<Output>,
}

/// One view of the image that a worker is at.
pub(crate) struct ViewState {
    pub draft: Draft,
    rng: Rng,
}

impl Views {
    /// Checks all options. `size_of` is asked for the size of a view whose steps do not tell theirs.
    pub fn new(
        decoder: Decoder,
        format: Format,
        views: Vec<(Option<String>, Vec<Transform>)>,
        size_of: &dyn Fn(&Recipe) -> Result<Size>,
    ) -> Result<Self> {
        decoder.check()?;
        require(matches!(format.dtype, DType::F32 | DType::F16 | DType::BF16 | DType::U8 | DType::I8), || {
            format!("the dtype is {}, but must be float32, float16, bfloat16, uint8 or int8", format.dtype)
        })?;
        let mut outputs = Vec::new();
        for (name, steps) in views {
            let (recipe, size) = compile(&steps, &decoder, size_of).map_err(|error| match &name {
                Some(name) => Error::Invalid(format!("view {name}: {error}")),
                None => error,
            })?;
            outputs.push(Output { name, recipe, size });
        }
        Ok(Self { decoder, format, outputs })
    }

    /// Gives each view the picture's size and a random stream. The first view's is the sample's own.
    pub fn start(&self, picture: &Picture<'_>, rng: &Rng, states: &mut Vec<ViewState>) {
        states.resize_with(self.outputs.len(), || ViewState { draft: Draft::default(), rng: Rng::new(0) });
        for (number, state) in states.iter_mut().enumerate() {
            state.draft.start(picture.size(), self.decoder.max_pixels);
            state.rng = match number {
                0 => rng.clone(),
                _ => Rng::new(fingerprint([rng.clone().next_u64(), number as u64])),
            };
        }
    }

    /// Draws all views before any is rendered, so that the picture knows what to decode.
    pub fn draw(&self, picture: &mut Picture<'_>, states: &mut [ViewState]) -> Result<()> {
        for (output, state) in self.outputs.iter().zip(states) {
            output.recipe.draw_into(&mut state.draft, &mut state.rng)?;
            Canvas::plan(picture, state.draft.ops())?;
        }
        Ok(())
    }

    /// Renders one view into its field of the row.
    pub fn render(
        &self,
        output: &Output,
        state: &mut ViewState,
        picture: &mut Picture<'_>,
        canvas: &mut Canvas,
        field: &mut [u8],
    ) -> Result<()> {
        let mut destination = Destination::new(numbers(self.format.dtype, field), output.size, self.format.layout);
        destination.bgr = self.format.bgr;
        destination.mean_image = output.recipe.mean_image();
        Ok(canvas.render_draft(picture, &output.recipe, &mut state.draft, &mut state.rng, destination)?)
    }
}

impl Output {
    /// The name of one of its fields, such as `data` or `masks.left`.
    pub fn field_name(&self, kind: &str) -> String {
        self.name.as_ref().map_or(kind.to_owned(), |name| format!("{kind}.{name}"))
    }
}

fn compile(
    steps: &[Transform],
    decoder: &Decoder,
    size_of: &dyn Fn(&Recipe) -> Result<Size>,
) -> Result<(Recipe, Size)> {
    let recipe = Recipe::new(steps)?;
    let size = recipe.output_size(None).map_or_else(|| size_of(&recipe), Ok)?;
    if let Some(mean) = recipe.mean_image() {
        mean.check_fits(size, decoder.channels)?;
    }
    decoder.admit(size)?;
    Ok((recipe, size))
}

/// The dtype must be one that [`Views::new`] takes.
pub(crate) fn numbers(dtype: DType, bytes: &mut [u8]) -> Numbers<'_> {
    match dtype {
        DType::F32 => Numbers::F32(bytemuck::cast_slice_mut(bytes)),
        DType::F16 => Numbers::F16(bytemuck::cast_slice_mut(bytes)),
        DType::BF16 => Numbers::BF16(bytemuck::cast_slice_mut(bytes)),
        DType::I8 => Numbers::I8(bytemuck::cast_slice_mut(bytes)),
        _ => Numbers::U8(bytes),
    }
}
