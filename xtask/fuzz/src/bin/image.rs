//! Every format but JPEG, as a whole image, as a crop and as a mask. Where the whole decodes, so does each crop.
#![no_main]

use imageiter::image_decode::pixels::{Planes, Rect, Renderer};
use imageiter::image_decode::{Picture, PictureBuffers};
use imageiter::{Decoder, MaskColour, Size};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let decoder = Decoder::default().max_pixels(64 * 64).channels([1, 3, 4][input.len() % 3]).white(4095);
    let mut buffers = PictureBuffers::default();
    let _ = decoder.size_from_start(input);
    let _ = Picture::of_mask(input, &decoder, &[MaskColour::Level(0), MaskColour::Rgb([255; 3])], &mut buffers);
    let whole = decoder.decode(input);
    let Ok(mut picture) = Picture::open(input, &decoder, &mut buffers) else { return };
    let Size { width, height } = picture.size();
    let rect = Rect { left: input.len() % width, top: input.len() % height, size: Size::square(1) };
    let mut geometry = picture.upright();
    geometry.crop(rect);
    let mut pixel = Planes::default();
    pixel.reshape(rect.size, picture.channels());
    let cropped = picture.render(&geometry, &mut Renderer::default(), &mut pixel.target());
    assert!(cropped.is_ok() || whole.is_err());
});
