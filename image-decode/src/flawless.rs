//! A JPEG that is known to decode before any of its pixels is wanted.

use jpeg_seek::Jpeg;
use pixels::Size;

use crate::buffers::PictureBuffers;
use crate::checkpoints::Checkpoints;
use crate::decoder::Decoder;
use crate::error::Error;
use crate::formats::{self, ImageInfo};
use crate::memory::MAX_PIXELS;
use crate::picture::{DecodedPart, Picture};

/// The bytes of a JPEG that libjpeg takes without an error, with their checkpoints. Decoding it can be put off.
pub struct FlawlessJpeg<B> {
    bytes: B,
    info: ImageInfo,
    checkpoints: Vec<u8>,
    kept: Option<DecodedPart>,
}

impl<B: AsRef<[u8]>> FlawlessJpeg<B> {
    /// Surveys it, unless the store knows it. It is `None` for any other file, and for a kind that has no checkpoints.
    pub fn new(bytes: B, store: &Checkpoints) -> Option<Self> {
        let jpeg = Jpeg::parse(bytes.as_ref()).ok().filter(|jpeg| jpeg.header().is_plain())?;
        let info = formats::jpeg::info_of(jpeg.header());
        if info.size.area() > MAX_PIXELS {
            return None;
        }
        let mut checkpoints = Vec::new();
        let is_flawless = store.survey(bytes.as_ref(), &mut checkpoints, |checkpoints| {
            PictureBuffers::with_those_of_this_thread(|buffers| {
                let mut scan = buffers.jpeg_decoder().open(&jpeg)?;
                scan.survey(checkpoints).map(|()| scan.is_flawless())
            })
        });
        is_flawless.then_some(Self { bytes, info, checkpoints, kept: None })
    }

    /// The size as it is stored.
    pub fn size(&self) -> Size {
        self.info.size
    }

    /// 1 or 3.
    pub fn channels(&self) -> usize {
        self.info.channels
    }

    /// Lends it as a picture. If it `keeps` what that decodes, the next call starts with that.
    pub fn with_picture<T, E: From<Error>>(
        &mut self,
        decoder: &Decoder,
        buffers: &mut PictureBuffers,
        keeps: bool,
        work: impl FnOnce(&mut Picture<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut picture = Picture::open(self.bytes.as_ref(), decoder, buffers)?;
        picture.start_with(&self.checkpoints, self.kept.take());
        let outcome = work(&mut picture);
        if keeps {
            self.kept = picture.into_decoded_part();
        }
        outcome
    }
}
