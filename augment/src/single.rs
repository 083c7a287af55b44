//! One image at a time, in memory that each thread keeps.

use std::cell::RefCell;

use image_decode::{Decoder, Image, Picture, PictureBuffers};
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
