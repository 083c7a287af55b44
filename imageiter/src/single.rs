//! Single images into new memory, outside any loader.

use std::cell::RefCell;

use crate::Rng;
use crate::decode::Decoder;
use crate::decoded::Image;
use crate::draft::Draft;
use crate::error::Result;
use crate::picture::{Picture, PictureBuffers};
use crate::program::Program;
use crate::transform::Transform;
use crate::view::{View, ViewBuffers};

#[derive(Default)]
struct Buffers {
    picture: PictureBuffers,
    view: ViewBuffers,
}

fn with_buffers_of_this_thread<T>(work: impl FnOnce(&mut Buffers) -> T) -> T {
    thread_local!(static BUFFERS: RefCell<Buffers> = RefCell::default());
    // They are in use if a user's transform decodes an image itself.
    BUFFERS.with(|buffers| match buffers.try_borrow_mut() {
        Ok(mut buffers) => work(&mut buffers),
        Err(_) => work(&mut Buffers::default()),
    })
}

fn run(
    program: &Program,
    mut picture: Picture<'_>,
    max_pixels: usize,
    buffers: &mut ViewBuffers,
    rng: &mut Rng,
) -> Result<Image> {
    let (mut draft, mut next) = (Draft::default(), 0);
    draft.start(picture.size(), max_pixels);
    program.draw(&mut next, &mut draft, rng)?;
    let mut view = View::new(&mut picture, buffers);
    view.follow(program, next, &mut draft, rng)?;
    view.into_image()
}

impl Decoder {
    /// Decodes a whole image into new memory.
    pub fn decode(&self, bytes: &[u8]) -> Result<Image> {
        self.decode_with(bytes, &[], &mut Rng::new(0))
    }

    /// Decodes and transforms an image into new memory. [`Transform::Normalize`] is refused: the result is bytes.
    pub fn decode_with(&self, bytes: &[u8], transforms: &[Transform], rng: &mut Rng) -> Result<Image> {
        self.check()?;
        self.decode_by(bytes, &Program::compile_for_bytes(transforms)?, false, rng)
    }

    pub(crate) fn decode_by(&self, bytes: &[u8], program: &Program, reduces: bool, rng: &mut Rng) -> Result<Image> {
        with_buffers_of_this_thread(|Buffers { picture, view }| {
            run(program, Picture::open(bytes, self, None, reduces, picture)?, self.max_pixels, view, rng)
        })
    }
}

impl Image {
    /// The image after some steps. [`Transform::Normalize`] is refused: the result is bytes.
    pub fn transformed(self, transforms: &[Transform], rng: &mut Rng) -> Result<Self> {
        let decoder = Decoder::default().channels(self.channels);
        decoder.check()?;
        let program = Program::compile_for_bytes(transforms)?;
        with_buffers_of_this_thread(|Buffers { picture, view }| {
            run(&program, Picture::of_image(self, &decoder, picture), decoder.max_pixels, view, rng)
        })
    }
}
