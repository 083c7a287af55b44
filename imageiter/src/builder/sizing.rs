//! The size of a batch's images where the steps do not tell it, as for tiles and aligned faces.

use std::collections::HashMap;

use pixels::Size;

use crate::decode::Decoder;
use crate::error::{Error, Result};
use crate::source::{Source, spread_over, unless_bad};
use crate::transform::Transform;

/// What the steps make of most of a few images. Any other size is then a bad sample.
pub(super) fn usual_size(source: &dyn Source, decoder: &Decoder, steps: &[Transform]) -> Result<Size> {
    let mut buffer = Vec::new();
    let mut counts = HashMap::new();
    for index in spread_over(source) {
        let Some(image) = unless_bad(source, index, source.read(index, &mut buffer))? else { continue };
        let Ok(info) = decoder.info(image.bytes) else { continue };
        let result = steps.iter().fold(Some(decoder.upright(&info).size()), |size, step| step.output_size(size));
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
