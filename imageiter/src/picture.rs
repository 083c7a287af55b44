//! One image's bytes, and what has been decoded of them. All of its views share it.

use jpeg_seek::Reduction;
use pixels::{Geometry, Input, Plane, Planes, Rect, Renderer, Size, Target};

use crate::decode::{self, Decoder};
use crate::decoded::Image;
use crate::error::Result;
use crate::limits::{check_memory, reserve};
use crate::reducing;
use crate::seek::Lookup;

/// What one worker keeps from picture to picture.
#[derive(Default)]
pub(crate) struct PictureBuffers {
    /// Made on first use, since it is large.
    jpeg_decoder: Option<jpeg_seek::Decoder>,
    jpeg_planes: jpeg_seek::Planes,
    checkpoints: Vec<u8>,
    image: Image,
    planes: Planes,
    spare: Planes,
}

#[allow(clippy::large_enum_variant, reason = "it lives on the stack, and a box would allocate for each image")]
enum Progress<'a> {
    /// A JPEG of which any part can be had. `jpeg_planes` hold what is `decoded`.
    Seekable { jpeg: jpeg_seek::Jpeg<'a>, bytes: &'a [u8], decoded: Option<(Rect, Reduction)> },
    /// A file that a library must decode whole.
    Encoded(&'a [u8]),
    /// `image` is all of it, and `planes` hold what is `separated`.
    Whole { separated: Option<Rect> },
}

pub(crate) struct Picture<'a> {
    decoder: &'a Decoder,
    lookup: Option<Lookup<'a>>,
    progress: Progress<'a>,
    /// From the picture as it is stored to how it is meant to be seen.
    upright: Geometry,
    /// What the views will read of the stored picture.
    wanted: Option<Rect>,
    /// The most that all of them allow, and whether it is used.
    allowed: Reduction,
    reduces: bool,
    buffers: &'a mut PictureBuffers,
}

impl<'a> Picture<'a> {
    fn new(decoder: &'a Decoder, progress: Progress<'a>, upright: Geometry, buffers: &'a mut PictureBuffers) -> Self {
        let allowed = Reduction::Eighth;
        Self { decoder, lookup: None, progress, upright, wanted: None, allowed, reduces: false, buffers }
    }

    /// Reads the header.
    pub fn open(
        bytes: &'a [u8],
        decoder: &'a Decoder,
        lookup: Option<Lookup<'a>>,
        reduces: bool,
        buffers: &'a mut PictureBuffers,
    ) -> Result<Self> {
        let jpeg = jpeg_seek::Jpeg::parse(bytes).ok();
        let upright = decoder.upright(&decoder.info_of(bytes, jpeg.as_ref())?);
        let progress = jpeg.map_or(Progress::Encoded(bytes), |jpeg| Progress::Seekable { jpeg, bytes, decoded: None });
        Ok(Self { lookup, reduces, ..Self::new(decoder, progress, upright, buffers) })
    }

    pub fn of_image(image: Image, decoder: &'a Decoder, buffers: &'a mut PictureBuffers) -> Self {
        let upright = Geometry::whole(image.size);
        buffers.image = image;
        Self::new(decoder, Progress::Whole { separated: None }, upright, buffers)
    }

    /// Decodes a mask, into the three channels that [`decode::mask`] describes. `decoder` must ask for three.
    pub fn of_mask(bytes: &[u8], decoder: &'a Decoder, buffers: &'a mut PictureBuffers) -> Result<Self> {
        let upright = decoder.upright(&decoder.info(bytes)?);
        decode::mask::decode(bytes, decoder, &mut buffers.image)?;
        Ok(Self::new(decoder, Progress::Whole { separated: None }, upright, buffers))
    }

    /// Where each view starts.
    pub fn upright(&self) -> Geometry {
        self.upright
    }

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
    pub fn report_to(&self, hint: &reducing::Hint) {
        let is_in_full = matches!(self.progress, Progress::Seekable { .. }) && !self.reduces;
        if let Some(wanted) = self.wanted {
            hint.count(wanted.size, is_in_full && reducing::helps_a_lot(self.allowed, wanted.size));
        }
    }

    pub fn render(&mut self, geometry: &Geometry, renderer: &mut Renderer, target: &mut Target<'_>) -> Result<()> {
        let wanted = self.want(geometry);
        if let Progress::Seekable { jpeg, bytes, decoded } = &mut self.progress {
            // Its planes, and a result before and after it is transposed.
            check_memory(wanted.size, 3)?;
            check_memory(geometry.size(), if geometry.transposes() { 2 * self.decoder.channels } else { 0 })?;
            let part = (wanted, if self.reduces { self.allowed } else { Reduction::None });
            if *decoded == Some(part)
                || self.decoder.accepts(self.buffers.decode_part(jpeg, bytes, self.lookup, part))?
            {
                *decoded = Some(part);
                renderer.render(&self.buffers.jpeg_input(jpeg), geometry, target);
                return Ok(());
            }
            self.progress = Progress::Encoded(bytes);
        }
        let PictureBuffers { image, planes, spare, .. } = &mut *self.buffers;
        if let Progress::Encoded(bytes) = self.progress {
            self.decoder.whole(bytes, image)?;
        }
        if !matches!(self.progress, Progress::Whole { separated } if separated == Some(wanted)) {
            reserve(planes, wanted.size, image.channels)?.separate(&image.pixels, image.size, image.channels, wanted);
            // The pass rounds between its two axes, and a seed's bytes stay only if they come in the same order.
            if geometry.transposes() {
                planes.transpose_into(reserve(spare, wanted.size, image.channels)?);
                std::mem::swap(planes, spare);
            }
            self.progress = Progress::Whole { separated: Some(wanted) };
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

    /// The window of a geometry that does not resize, as it is stored and with exactly libjpeg-turbo's pixels.
    /// The fused pass is faster, and rounds differently. It is `None` for other pictures than seekable JPEGs.
    pub fn exact_window(&mut self, geometry: &Geometry) -> Result<Option<Image>> {
        let (Progress::Seekable { jpeg, bytes, .. }, false, 3) = (&self.progress, geometry.resizes(), self.channels())
        else {
            return Ok(None);
        };
        let (window, mut pixels) = (geometry.reach(), Vec::new());
        check_memory(window.size, 6)?;
        let scan = self.buffers.jpeg_decoder.get_or_insert_default().open(jpeg);
        if self.decoder.accepts(scan.and_then(|mut scan| scan.rgb(jpeg_rect(window), None, &mut pixels)))? {
            return Image::new(window.size, 3, pixels).map(Some);
        }
        self.progress = Progress::Encoded(bytes);
        Ok(None)
    }
}

impl PictureBuffers {
    fn decode_part(
        &mut self,
        jpeg: &jpeg_seek::Jpeg<'_>,
        bytes: &[u8],
        lookup: Option<Lookup<'_>>,
        (rect, reduction): (Rect, Reduction),
    ) -> jpeg_seek::Result<()> {
        let mut scan = self.jpeg_decoder.get_or_insert_default().open(jpeg)?;
        let mut decode =
            |checkpoints: &mut _| scan.decode(jpeg_rect(rect), reduction, checkpoints, &mut self.jpeg_planes);
        self.checkpoints.clear();
        match lookup {
            Some(lookup) => lookup.decode(bytes, jpeg.header().is_progressive(), &mut self.checkpoints, decode),
            None => decode(&mut self.checkpoints),
        }
    }

    fn jpeg_input(&self, jpeg: &jpeg_seek::Jpeg<'_>) -> Input<'_> {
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

fn jpeg_rect(Rect { left, top, size: Size { width, height } }: Rect) -> jpeg_seek::Rect {
    jpeg_seek::Rect { left, top, width, height }
}
