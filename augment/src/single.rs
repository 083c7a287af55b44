//! One image at a time, in memory that each thread keeps.

use std::cell::RefCell;

use image_decode::{Decoder, FlawlessJpeg, Image, Picture, PictureBuffers};
use pixels::Curve;
use sampler::Rng;

use crate::canvas::Canvas;
use crate::destination::Destination;
use crate::error::Result;
use crate::op::Op;
use crate::recipe::Recipe;

/// Decodes what the views reach of an encoded image, once, and renders each view's ops into its destination.
pub fn render<'a>(
    bytes: &[u8],
    decoder: &Decoder,
    views: impl IntoIterator<Item = (&'a [Op], Destination<'a>)>,
) -> Result<()> {
    let views: Vec<_> = views.into_iter().collect();
    with_memory_of_this_thread(|buffers, canvas| {
        let mut picture = Picture::open(bytes, decoder, buffers)?;
        for (ops, _) in &views {
            Canvas::plan(&mut picture, ops)?;
        }
        views.into_iter().try_for_each(|(ops, destination)| canvas.render(&mut picture, ops, destination))
    })
}

/// Renders one view of a surveyed JPEG, which starts with the channels that it has and is not turned by its EXIF.
/// What the `later` views reach is decoded with it, and kept for their calls. `reduce` is that of a [`Decoder`].
pub fn render_surveyed(
    jpeg: &mut FlawlessJpeg<impl AsRef<[u8]>>,
    reduce: bool,
    (mut ops, destination): (Vec<Op>, Destination<'_>),
    mut later: Vec<Vec<Op>>,
) -> Result<()> {
    let is_exact = picks_unresized_pixels(&ops);
    let channels = if is_exact { None } else { take_first_channels(&mut ops) };
    let decoder = Decoder::default().exif(false).reduce(reduce).channels(channels.unwrap_or(jpeg.channels()));
    with_memory_of_this_thread(|buffers, canvas| {
        jpeg.with_picture(&decoder, buffers, !later.is_empty(), |picture| {
            for ops in &mut later {
                take_first_channels(ops);
                Canvas::plan(picture, ops)?;
            }
            if is_exact {
                picture.decode_exactly()?;
            }
            canvas.render(picture, &ops, destination)
        })
    })
}

/// Takes out a change of channels that only geometry comes before, since the decoder makes it at no cost.
fn take_first_channels(ops: &mut Vec<Op>) -> Option<usize> {
    let only_moves = |op: &Op| {
        matches!(
            op,
            Op::Crop(_) | Op::Resize(..) | Op::ResizePart(..) | Op::Transpose | Op::FlipHorizontal | Op::FlipVertical
        )
    };
    let place = ops.iter().position(|op| !only_moves(op))?;
    let Op::Channels(channels @ (1 | 3)) = ops[place] else { return None };
    ops.remove(place);
    Some(channels)
}

/// Masks are moved so, and their levels must not be rounded otherwise than a library rounds them.
fn picks_unresized_pixels(ops: &[Op]) -> bool {
    let first_resampling = ops.iter().find_map(|op| match op {
        Op::Resize(_, resampling) | Op::ResizePart(.., resampling) => Some(resampling.curve),
        Op::Warp(warp) => Some(warp.curve),
        _ => None,
    });
    first_resampling == Some(Curve::Nearest)
}

impl Recipe {
    /// Decodes and transforms an image into new memory. `Normalize` is refused, since the result is bytes.
    pub fn decode(&self, bytes: &[u8], decoder: &Decoder, rng: &mut Rng) -> Result<Image> {
        with_memory_of_this_thread(|buffers, canvas| {
            canvas.image(&mut Picture::open(bytes, decoder, buffers)?, self, rng)
        })
    }

    /// As [`decode`](Self::decode), for an image that is decoded already.
    pub fn apply(&self, image: Image, rng: &mut Rng) -> Result<Image> {
        with_memory_of_this_thread(|buffers, canvas| canvas.image(&mut Picture::of_image(image, buffers)?, self, rng))
    }
}

fn with_memory_of_this_thread<T>(work: impl FnOnce(&mut PictureBuffers, &mut Canvas) -> T) -> T {
    thread_local!(static CANVAS: RefCell<Canvas> = RefCell::default());
    PictureBuffers::with_those_of_this_thread(|buffers| {
        // It is in use if a user's step decodes an image itself.
        CANVAS.with(|canvas| match canvas.try_borrow_mut() {
            Ok(mut canvas) => work(buffers, &mut canvas),
            Err(_) => work(buffers, &mut Canvas::default()),
        })
    })
}
