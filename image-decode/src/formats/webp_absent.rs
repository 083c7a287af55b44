//! Stands in for `webp.rs` without the feature `libwebp`. The `image` crate then decodes every WebP.

use pixels::{Input, Rect};

use crate::decoder::Decoder;
use crate::error::Result;
use crate::image::Image;

pub(crate) fn decode(_: &[u8], _: &mut Image) -> Result<bool> {
    Ok(false)
}

#[derive(Default)]
pub(crate) struct Part {}

impl Part {
    pub fn decode(&mut self, _: &[u8], _: &Decoder, _: Rect) -> Result<bool> {
        Ok(false)
    }

    pub fn input(&self) -> Input<'_> {
        unreachable!("no part is decoded without libwebp")
    }
}
