//! From the samples that a file stores to the channels of bytes that were asked for.

use pixels::Planes;
use pixels::colour::luma;

use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::image::Image;

/// Levels so close to the first pixel's look like one colour, as nearly black ink on transparent black does.
const PLAIN: u8 = 32;

/// The highest value of 12 bits.
const MOST_OF_A_CAMERA: u16 = 4095;

fn has_alpha(channels: usize) -> bool {
    matches!(channels, 2 | 4)
}

/// Writes samples of 16 bits into an image of their shape.
pub(crate) fn narrow(wide: &[u16], image: &mut Image, decoder: &Decoder) -> Result<()> {
    let channels = image.channels;
    let colours = channels - usize::from(has_alpha(channels));
    if decoder.white.is_none() {
        refuse_few_bits(wide.chunks_exact(channels).flat_map(|pixel| &pixel[..colours]).copied())?;
    }
    image.pixels.iter_mut().zip(wide).for_each(|(byte, wide)| *byte = (wide >> 8) as u8);
    if let Some(white) = decoder.white.filter(|&white| white < u16::MAX) {
        let level = |wide: u16| (u32::from(wide.min(white)) * 256 / u32::from(white)).min(255) as u8;
        for (bytes, wide) in image.pixels.chunks_exact_mut(channels).zip(wide.chunks_exact(channels)) {
            bytes[..colours].iter_mut().zip(wide).for_each(|(byte, &wide)| *byte = level(wide));
        }
    }
    Ok(())
}

/// A scale of its own for each file would make dark images as bright as the others.
fn refuse_few_bits(mut values: impl Iterator<Item = u16> + Clone) -> Result<()> {
    let is_widened_byte = |value: u16| value.is_multiple_of(257);
    if values.clone().any(|value| value > MOST_OF_A_CAMERA) || values.clone().all(is_widened_byte) {
        return Ok(());
    }
    let highest = values.by_ref().max().unwrap_or(0);
    Err(Error::Decode(format!(
        "it has 16 bits, but its highest value is {highest}, which would leave it nearly black; give the value of full \
         brightness as `white`, such as 1023 for 10 bits, 4095 for 12, or 65535 if the image is that dark"
    )))
}

/// Gives an image the decoder's channels, in place.
pub(crate) fn convert(image: &mut Image, decoder: &Decoder) -> Result<()> {
    let shows_drawing = || (decoder.channels != 4 && is_only_in_alpha(image)).then(|| contrast_to(image));
    if let Some(background) = decoder.background.or_else(shows_drawing).filter(|_| has_alpha(image.channels)) {
        set_channels(image, 4)?;
        lay_on(background, image);
    }
    set_channels(image, decoder.channels)
}

/// Whether its colours are plain, and its alpha is not.
fn is_only_in_alpha(image: &Image) -> bool {
    let pixels = || image.pixels.chunks_exact(image.channels);
    let is_plain = |channel: usize| pixels().all(|pixel| pixel[channel].abs_diff(image.pixels[channel]) <= PLAIN);
    let alpha = image.channels - 1;
    has_alpha(image.channels) && (0..alpha).all(is_plain) && !is_plain(alpha)
}

/// Whether a part of an image proves that the whole is not [only in its alpha](is_only_in_alpha).
pub(crate) fn has_several_colours(part: &Planes) -> bool {
    part.iter().any(|plane| plane.iter().any(|level| level.abs_diff(plane[0]) > 2 * PLAIN))
}

fn contrast_to(image: &Image) -> [u8; 3] {
    let [red, green, blue, _] = rgba(&image.pixels[..image.channels]);
    [if luma([red, green, blue]) < 128 { 255 } else { 0 }; 3]
}

fn lay_on(background: [u8; 3], image: &mut Image) {
    for [colours @ .., alpha] in image.pixels.as_chunks_mut::<4>().0 {
        let share = u16::from(std::mem::replace(alpha, 255));
        for (level, behind) in colours.iter_mut().zip(background) {
            *level = ((u16::from(*level) * share + u16::from(behind) * (255 - share) + 127) / 255) as u8;
        }
    }
}

fn rgba(pixel: &[u8]) -> [u8; 4] {
    match *pixel {
        [grey] => [grey, grey, grey, 255],
        [grey, alpha] => [grey, grey, grey, alpha],
        [red, green, blue] => [red, green, blue, 255],
        [red, green, blue, alpha, ..] => [red, green, blue, alpha],
        [] => unreachable!("an image has channels"),
    }
}

/// Grey is ITU-R BT.601 luma.
fn set_channels(image: &mut Image, channels: usize) -> Result<()> {
    let from = image.channels;
    let pixels = image.size.area();
    if from == channels {
        return Ok(());
    }
    let convert_pixel = |bytes: &mut [u8], pixel: usize| {
        let rgba = rgba(&bytes[pixel * from..][..from]);
        match &mut bytes[pixel * channels..][..channels] {
            [grey] => *grey = luma([rgba[0], rgba[1], rgba[2]]),
            colour => colour.copy_from_slice(&rgba[..channels]),
        }
    };
    if channels < from {
        (0..pixels).for_each(|pixel| convert_pixel(&mut image.pixels, pixel));
        image.reshape(image.size, channels)?;
    } else {
        let bytes = image.reshape(image.size, channels)?;
        (0..pixels).rev().for_each(|pixel| convert_pixel(bytes, pixel));
    }
    Ok(())
}
