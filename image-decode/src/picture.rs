//! One image's bytes, and what has been decoded of them. All of its views share it.

use std::mem;

use jpeg_seek::Reduction;
use pixels::{Geometry, Rect, Renderer, Size, Target};

use crate::buffers::{PictureBuffers, jpeg_rect};
use crate::checkpoints::Lookup;
use crate::decoder::Decoder;
use crate::error::Result;
use crate::formats::common::catching;
use crate::formats::{self, png};
use crate::image::Image;
use crate::mask::{self, MaskColour};
use crate::memory::{check_memory, reserve};
use crate::reducing::{self, ReductionHint};

/// Enough for a batch whose images each wait for another view.
const MOST_SPARE_PLANES: usize = 256;
const MOST_PIXELS_OF_SPARE_PLANES: usize = 1 << 19;

/// What has been decoded of a JPEG, apart from any buffers.
pub(crate) struct DecodedPart {
    part: (Rect, Reduction),
    planes: jpeg_seek::Planes,
}

#[allow(clippy::large_enum_variant, reason = "it lives on the stack, and a box would allocate for each image")]
enum Contents<'a> {
    /// A JPEG of which any part can be had. `jpeg_planes` hold what is `decoded`.
    Seekable { jpeg: jpeg_seek::Jpeg<'a>, bytes: &'a [u8], decoded: Option<(Rect, Reduction)> },
    /// A file of which a library may decode a part.
    Unread(&'a [u8]),
    /// A lossy WebP. `webp` holds what is `decoded`.
    WebpPart { bytes: &'a [u8], decoded: Rect },
    /// `planes` hold what is `decoded`. Of a mask that is all.
    Planar { bytes: &'a [u8], decoded: Rect },
    /// A file that a library must decode whole.
    Encoded(&'a [u8]),
    /// `image` is all of it, and `planes` hold what is `separated`.
    Whole { separated: Option<Rect> },
}

/// One image's bytes, and what has been decoded of them.
///
/// Say first what each view [wants](Self::want), and then [render](Self::render) them. One decode then serves them all.
pub struct Picture<'a> {
    decoder: Decoder,
    lookup: Option<Lookup<'a>>,
    contents: Contents<'a>,
    /// From the picture as it is stored to how it is meant to be seen.
    upright: Geometry,
    /// What the views will read of the stored picture.
    wanted: Option<Rect>,
    /// The most that all of them allow.
    allowed: Reduction,
    buffers: &'a mut PictureBuffers,
}

impl<'a> Picture<'a> {
    fn new(decoder: Decoder, contents: Contents<'a>, upright: Geometry, buffers: &'a mut PictureBuffers) -> Self {
        buffers.checkpoints.clear();
        Self { decoder, lookup: None, contents, upright, wanted: None, allowed: Reduction::Eighth, buffers }
    }

    /// Reads the header, and decodes nothing yet.
    pub fn open(bytes: &'a [u8], decoder: &Decoder, buffers: &'a mut PictureBuffers) -> Result<Self> {
        decoder.check()?;
        let jpeg = jpeg_seek::Jpeg::parse(bytes).ok();
        let info = formats::info(bytes, jpeg.as_ref(), decoder)?;
        let contents = jpeg.map_or(Contents::Unread(bytes), |jpeg| Contents::Seekable { jpeg, bytes, decoded: None });
        Ok(Self::new(*decoder, contents, decoder.upright(info.size, info.orientation), buffers))
    }

    /// Takes an image that is decoded already.
    pub fn of_image(image: Image, buffers: &'a mut PictureBuffers) -> Result<Self> {
        let decoder = Decoder::default().channels(image.channels);
        decoder.check()?;
        let upright = Geometry::whole(image.size);
        buffers.image = image;
        Ok(Self::new(decoder, Contents::Whole { separated: None }, upright, buffers))
    }

    /// Decodes a mask, into the three channels that [`mask`] describes. If `colours` lists any, a pixel's number is
    /// the place of its colour among them.
    pub fn of_mask(
        bytes: &'a [u8],
        decoder: &Decoder,
        colours: &[MaskColour],
        buffers: &'a mut PictureBuffers,
    ) -> Result<Self> {
        let decoder = decoder.channels(3);
        let info = formats::info(bytes, None, &decoder)?;
        mask::decode(bytes, &info, &decoder, colours, buffers)?;
        let upright = decoder.upright(info.size, info.orientation);
        Ok(Self::new(decoder, Contents::Planar { bytes, decoded: Rect::whole(info.size) }, upright, buffers))
    }

    /// Says where a JPEG's checkpoints are looked for and kept. They change the speed, and never the pixels.
    pub fn with_checkpoints(self, lookup: Lookup<'a>) -> Self {
        Self { lookup: Some(lookup), ..self }
    }

    pub(crate) fn start_with(&mut self, checkpoints: &[u8], earlier: Option<DecodedPart>) {
        self.buffers.checkpoints.extend_from_slice(checkpoints);
        if let (Some(DecodedPart { part, planes }), Contents::Seekable { decoded, .. }) = (earlier, &mut self.contents)
        {
            let (rect, reduction) = part;
            let spare = mem::replace(&mut self.buffers.jpeg_planes, planes);
            // Any of these planes may be the next to be spare, so a large one ends the keeping of all.
            match rect.size.area() / reduction.factor().pow(2) <= MOST_PIXELS_OF_SPARE_PLANES {
                true if self.buffers.spare_jpeg_planes.len() < MOST_SPARE_PLANES => {
                    self.buffers.spare_jpeg_planes.push(spare)
                }
                _ => self.buffers.spare_jpeg_planes.clear(),
            }
            *decoded = Some(part);
            self.wanted = Some(rect);
            self.allowed = reduction;
        }
    }

    pub(crate) fn into_decoded_part(self) -> Option<DecodedPart> {
        let Contents::Seekable { decoded: Some(part), .. } = self.contents else { return None };
        let spare = self.buffers.spare_jpeg_planes.pop().unwrap_or_default();
        Some(DecodedPart { part, planes: mem::replace(&mut self.buffers.jpeg_planes, spare) })
    }

    /// Decodes all of a JPEG now, to libjpeg-turbo's very pixels. The fused pass is faster, and rounds colours differently.
    pub fn decode_exactly(&mut self) -> Result<()> {
        if let Some(image) = self.exact_window(&Geometry::whole(self.stored_size()))? {
            self.buffers.image = image;
            self.contents = Contents::Whole { separated: None };
        }
        Ok(())
    }

    /// The options that it was opened with.
    pub fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    /// From the picture as it is stored to how it is meant to be seen. Each geometry to render starts from this.
    pub fn upright(&self) -> Geometry {
        self.upright
    }

    /// The size as it is meant to be seen.
    pub fn size(&self) -> Size {
        self.upright.size()
    }

    /// The size as it is stored.
    pub fn stored_size(&self) -> Size {
        self.upright.reach().size
    }

    /// Whether its EXIF orientation turns or mirrors it.
    pub fn is_turned(&self) -> bool {
        self.upright != Geometry::whole(self.stored_size())
    }

    /// 1, 3 or 4.
    pub fn channels(&self) -> usize {
        self.decoder.channels
    }

    /// Says what a view will read, so that one decode can serve them all. Gives all that is wanted so far.
    pub fn want(&mut self, geometry: &Geometry) -> Rect {
        let reach = geometry.reach();
        self.allowed = self.allowed.min(reducing::allowed_by(geometry));
        *self.wanted.insert(self.wanted.map_or(reach, |wanted| wanted.union(reach)))
    }

    /// Tells `hint` whether it was decoded in full where a reduced scale would have saved much.
    pub fn report_to(&self, hint: &ReductionHint) {
        let is_in_full = matches!(self.contents, Contents::Seekable { .. });
        if let (Some(wanted), None) = (self.wanted, self.decoder.reduce) {
            hint.count(wanted.size, is_in_full && reducing::helps_a_lot(self.allowed, wanted.size));
        }
    }

    /// Decodes what is wanted unless that has been done, and resamples it into the target.
    pub fn render(&mut self, geometry: &Geometry, renderer: &mut Renderer, target: &mut Target<'_>) -> Result<()> {
        let wanted = self.want(geometry);
        if let Contents::Seekable { jpeg, bytes, decoded } = &mut self.contents {
            // Its planes, and a result before and after it is transposed.
            check_memory(wanted.size, 3)?;
            check_memory(geometry.size(), if geometry.transposes() { 2 * self.decoder.channels } else { 0 })?;
            let part = (wanted, if self.decoder.reduce == Some(true) { self.allowed } else { Reduction::None });
            if *decoded == Some(part)
                || is_decoded(&self.decoder, self.buffers.decode_part(jpeg, bytes, self.lookup, part))?
            {
                *decoded = Some(part);
                renderer.render(&self.buffers.jpeg_input(jpeg), geometry, target);
                return Ok(());
            }
            self.contents = Contents::Encoded(bytes);
        }
        check_memory(geometry.size(), 2 * self.decoder.channels)?;
        check_memory(wanted.size, if self.decoder.channels == 4 { 8 } else { 0 })?;
        self.decode_part(wanted, geometry)?;
        match self.contents {
            Contents::WebpPart { .. } => renderer.render(&self.buffers.webp.input(), geometry, target),
            Contents::Planar { decoded: Rect { left, top, .. }, .. } => {
                renderer.render(&self.buffers.planes.input().placed_at(left, top), geometry, target);
            }
            _ => return self.render_from_whole(wanted, geometry, renderer, target),
        }
        Ok(())
    }

    /// Tries the formats that can stop at the last row that is wanted.
    fn decode_part(&mut self, wanted: Rect, geometry: &Geometry) -> Result<()> {
        let bytes = match self.contents {
            Contents::Unread(bytes) => bytes,
            Contents::WebpPart { bytes, decoded } | Contents::Planar { bytes, decoded } if !decoded.covers(wanted) => {
                bytes
            }
            _ => return Ok(()),
        };
        let PictureBuffers { webp, planes, .. } = &mut *self.buffers;
        self.contents = Contents::Encoded(bytes);
        if webp.decode(bytes, &self.decoder, wanted)? {
            self.contents = Contents::WebpPart { bytes, decoded: wanted };
        } else if !geometry.transposes() && catching(|| png::decode_part(bytes, &self.decoder, wanted, planes))? {
            self.contents = Contents::Planar { bytes, decoded: wanted };
        }
        Ok(())
    }

    fn render_from_whole(
        &mut self,
        wanted: Rect,
        geometry: &Geometry,
        renderer: &mut Renderer,
        target: &mut Target<'_>,
    ) -> Result<()> {
        let size = self.stored_size();
        let PictureBuffers { image, planes, spare, .. } = &mut *self.buffers;
        if let Contents::Encoded(bytes) = self.contents {
            formats::decode(bytes, size, &self.decoder, image)?;
        }
        if !matches!(self.contents, Contents::Whole { separated } if separated == Some(wanted)) {
            reserve(planes, wanted.size, image.channels)?.separate(&image.pixels, image.size, image.channels, wanted);
            // The pass rounds between its two axes, and a seed's bytes stay only if they come in the same order.
            if geometry.transposes() {
                planes.transpose_into(reserve(spare, wanted.size, image.channels)?);
                mem::swap(planes, spare);
            }
            self.contents = Contents::Whole { separated: Some(wanted) };
        }
        if geometry.transposes() {
            renderer.render(
                &planes.input().placed_at(wanted.top, wanted.left),
                &geometry.of_transposed_source(),
                target,
            );
        } else {
            renderer.render(&planes.input().placed_at(wanted.left, wanted.top), geometry, target);
        }
        Ok(())
    }

    /// Renders into new memory. Where nothing is resized, a JPEG or a WebP gives its library's very pixels.
    pub fn to_image(&mut self, geometry: &Geometry) -> Result<Image> {
        if let (Contents::Unread(bytes), false) = (&self.contents, geometry.resizes()) {
            self.contents = Contents::Encoded(bytes);
        }
        let window = match self.exact_window(geometry)? {
            Some(window) if geometry.only_crops() => return Ok(window),
            window => window,
        };
        let mut result = mem::take(&mut self.buffers.result);
        let mut renderer = mem::take(&mut self.buffers.renderer);
        reserve(&mut result, geometry.size(), self.channels())?.reshape(geometry.size(), self.channels());
        if let Some(window) = window {
            let Rect { left, top, .. } = geometry.reach();
            window.copy_to_planes(&mut self.buffers.planes)?;
            renderer.render(&self.buffers.planes.input().placed_at(left, top), geometry, &mut result.target());
        } else {
            self.render(geometry, &mut renderer, &mut result.target())?;
        }
        let mut image = Image::default();
        image.copy_from_planes(&result)?;
        self.buffers.result = result;
        self.buffers.renderer = renderer;
        Ok(image)
    }

    /// The window of a geometry that does not resize, as it is stored and with exactly libjpeg-turbo's pixels.
    /// The fused pass is faster, and rounds differently. It is `None` for other pictures than seekable JPEGs.
    fn exact_window(&mut self, geometry: &Geometry) -> Result<Option<Image>> {
        let (Contents::Seekable { jpeg, bytes, .. }, false, 3) = (&self.contents, geometry.resizes(), self.channels())
        else {
            return Ok(None);
        };
        let window = geometry.reach();
        let mut pixels = Vec::new();
        check_memory(window.size, 6)?;
        let scan = self.buffers.jpeg_decoder().open(jpeg);
        if is_decoded(&self.decoder, scan.and_then(|mut scan| scan.rgb(jpeg_rect(window), None, &mut pixels)))? {
            return Image::new(window.size, 3, pixels).map(Some);
        }
        self.contents = Contents::Encoded(bytes);
        Ok(None)
    }
}

/// Tells whether the fast decoder has done the work. After an error of any kind but a cut, the slow way decides: it
/// accepts the faults that lose no pixel, such as padding after the picture.
fn is_decoded(decoder: &Decoder, outcome: jpeg_seek::Result<()>) -> Result<bool> {
    match outcome {
        Err(cut @ jpeg_seek::Error::Cut) if !decoder.tolerant => Err(formats::jpeg::refusal(cut)),
        outcome => Ok(outcome.is_ok()),
    }
}
