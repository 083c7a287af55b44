//! The size of a batch's images where the steps do not tell it, as for tiles and aligned faces.

use std::collections::HashMap;

use augment::Recipe;
use image_decode::Decoder;
use image_source::Source;
use image_source::probing::{spread_over, unless_bad};
use pixels::Size;

use crate::error::{Error, Result};

/// What the steps make of most of a few images. Any other size is then a bad sample.
pub(super) fn usual_size(source: &dyn Source, decoder: &Decoder, recipe: &Recipe) -> Result<Size> {
    let mut buffer = Vec::new();
    let mut counts = HashMap::new();
    for index in spread_over(source) {
        let Some(image) = unless_bad(source.read(index, &mut buffer))? else { continue };
        let Ok(size) = decoder.size(image.bytes) else { continue };
        let result = recipe.output_size(Some(size));
        *counts.entry(result.map(|size| (size.width, size.height))).or_insert(0) += 1;
    }
    let total: usize = counts.values().sum();
    match counts.into_iter().find(|&(_, count)| 2 * count > total) {
        Some((Some((width, height)), _)) => Ok(Size::new(width, height)),
        _ => Err(Error::Invalid(
            "the transforms do not give all images one size; end them with a crop or a resize to a fixed size"
                .to_owned(),
        )),
    }
}
