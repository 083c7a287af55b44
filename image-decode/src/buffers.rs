//! The memory that pictures are decoded into.

use std::cell::RefCell;

use jpeg_seek::Reduction;
use pixels::{Input, Plane, Planes, Rect, Renderer, Size};

use crate::checkpoints::Lookup;
use crate::formats::webp;
use crate::image::Image;

/// The memory that one thread keeps from picture to picture.
#[derive(Default)]
pub struct PictureBuffers {
    /// Made on first use, since it is large.
    jpeg_decoder: Option<jpeg_seek::Decoder>,
    pub(crate) jpeg_planes: jpeg_seek::Planes,
    /// They take the place of planes that a [`DecodedPart`](crate::picture::DecodedPart) has taken along.
    pub(crate) spare_jpeg_planes: Vec<jpeg_seek::Planes>,
    /// Those of the open picture, once they are known.
    pub(crate) checkpoints: Vec<u8>,
    pub(crate) webp: webp::Part,
    pub(crate) image: Image,
    pub(crate) planes: Planes,
    pub(crate) spare: Planes,
    /// These two are for a result in new memory.
    pub(crate) result: Planes,
    pub(crate) renderer: Renderer,
}

impl PictureBuffers {
    /// Lends the buffers that this thread keeps, or new ones if those are in use.
    pub fn with_those_of_this_thread<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static BUFFERS: RefCell<PictureBuffers> = RefCell::default());
        BUFFERS.with(|buffers| match buffers.try_borrow_mut() {
            Ok(mut buffers) => work(&mut buffers),
            Err(_) => work(&mut Self::default()),
        })
    }

    pub(crate) fn jpeg_decoder(&mut self) -> &mut jpeg_seek::Decoder {
        self.jpeg_decoder.get_or_insert_default()
    }

    pub(crate) fn decode_part(
        &mut self,
        jpeg: &jpeg_seek::Jpeg<'_>,
        bytes: &[u8],
        lookup: Option<Lookup<'_>>,
        (rect, reduction): (Rect, Reduction),
    ) -> jpeg_seek::Result<()> {
        let mut scan = self.jpeg_decoder.get_or_insert_default().open(jpeg)?;
        let mut decode = |scan: &mut jpeg_seek::Scan<'_>, checkpoints: &mut _| {
            scan.decode(jpeg_rect(rect), reduction, checkpoints, &mut self.jpeg_planes)
        };
        let is_progressive = jpeg.header().is_progressive();
        match lookup.filter(|_| self.checkpoints.is_empty()) {
            Some(lookup) => lookup.decode(bytes, is_progressive, &mut scan, &mut self.checkpoints, decode),
            None => decode(&mut scan, &mut self.checkpoints),
        }
    }

    pub(crate) fn jpeg_input(&self, jpeg: &jpeg_seek::Jpeg<'_>) -> Input<'_> {
        let planes = self.jpeg_planes.iter().map(|plane| Plane {
            bytes: plane.samples,
            stride: plane.rect.width,
            left: plane.rect.left,
            top: plane.rect.top,
        });
        let factors = || self.jpeg_planes.iter().map(|plane| plane.reduction.factor());
        let input = Input::ycbcr(planes, Size::new(jpeg.rect().width, jpeg.rect().height), jpeg.is_subsampled());
        input.reduced(factors().next().unwrap_or(1), factors().last().unwrap_or(1))
    }
}

pub(crate) fn jpeg_rect(Rect { left, top, size: Size { width, height } }: Rect) -> jpeg_seek::Rect {
    jpeg_seek::Rect { left, top, width, height }
}
