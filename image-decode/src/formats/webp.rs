//! Still WebPs through libwebp. Whatever that refuses is left to the `image` crate, which also says why.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ops::Range;

use libwebp_sys::{
    VP8StatusCode, WEBP_CSP_MODE, WebPDecode, WebPDecoderConfig, WebPGetFeatures, WebPRGBABuffer, WebPYUVABuffer,
};
use pixels::{Input, Plane, Rect, Size};

use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::image::Image;

/// The value of `WebPBitstreamFeatures::format`.
const LOSSY: c_int = 1;

/// What the fused pass may read after a plane's last row.
const SLACK: usize = 128;

/// A file whose header has been read. No side is over 2^14 pixels, so all lengths fit a `c_int`.
struct Opened<'a> {
    bytes: &'a [u8],
    config: WebPDecoderConfig,
}

impl<'a> Opened<'a> {
    /// libwebp also takes bare frames, which no signature tells from other data.
    fn new(bytes: &'a [u8]) -> Option<Self> {
        let mut config = WebPDecoderConfig::new().ok().filter(|_| bytes.get(8..12) == Some(b"WEBP"))?;
        // SAFETY: the pointer and the length are those of a slice, and the features are a place to write.
        let status = unsafe { WebPGetFeatures(bytes.as_ptr(), bytes.len(), &raw mut config.input) };
        let is_still = status == VP8StatusCode::VP8_STATUS_OK && config.input.has_animation == 0;
        let has_usual_sides = config.input.width.max(config.input.height) <= 1 << 14;
        (is_still && has_usual_sides).then_some(Self { bytes, config })
    }

    fn size(&self) -> Size {
        Size::new(self.config.input.width as usize, self.config.input.height as usize)
    }

    /// A file that is shorter than its header says fails here, whichever rows are wanted.
    ///
    /// # Safety
    /// The pointers in `config.output` must be valid for writes of the sizes beside them.
    unsafe fn decode(mut self, mode: WEBP_CSP_MODE) -> bool {
        self.config.output.colorspace = mode;
        self.config.output.is_external_memory = 1;
        // SAFETY: the input is a slice. libwebp checks the output's sizes and strides against what it will write.
        unsafe {
            WebPDecode(self.bytes.as_ptr(), self.bytes.len(), &raw mut self.config) == VP8StatusCode::VP8_STATUS_OK
        }
    }
}

/// Decodes to RGB or RGBA, and tells whether it could.
pub(crate) fn decode(bytes: &[u8], image: &mut Image) -> Result<bool> {
    let Some(mut file) = Opened::new(bytes) else { return Ok(false) };
    let (channels, mode) = match file.config.input.has_alpha {
        0 => (3, WEBP_CSP_MODE::MODE_RGB),
        _ => (4, WEBP_CSP_MODE::MODE_RGBA),
    };
    let pixels = image.reshape(file.size(), channels)?;
    let stride = (file.size().width * channels) as c_int;
    file.config.output.u.RGBA = WebPRGBABuffer { rgba: pixels.as_mut_ptr(), stride, size: pixels.len() };
    // SAFETY: the output is `pixels`, which nothing else touches until the call returns.
    Ok(unsafe { file.decode(mode) })
}

/// A part of a lossy WebP, as the planes of Y, Cb and Cr that it stores.
#[derive(Default)]
pub(crate) struct Part {
    /// One plane after the other. It only grows.
    samples: Vec<u8>,
    rect: Rect,
    whole: Size,
}

/// Chroma is upsampled from its neighbours, and libwebp starts a crop at an even place.
fn widened(range: Range<usize>, len: usize) -> Range<usize> {
    (range.start.saturating_sub(2) & !1)..(range.end + 2).min(len)
}

impl Part {
    /// Decodes no row below `wanted`. It answers `false` for any file that needs the whole way.
    pub fn decode(&mut self, bytes: &[u8], options: &Decoder, wanted: Rect) -> Result<bool> {
        let is_plain = |file: &Opened<'_>| file.config.input.format == LOSSY && file.config.input.has_alpha == 0;
        let Some(mut file) = Opened::new(bytes).filter(|file| is_plain(file) && options.channels > 1) else {
            return Ok(false);
        };
        self.whole = file.size();
        if !Rect::whole(self.whole).covers(wanted) {
            return Ok(false);
        }
        self.rect =
            Rect::spanning(widened(wanted.columns(), self.whole.width), widened(wanted.rows(), self.whole.height));
        let crop = &mut file.config.options;
        crop.use_cropping = 1;
        crop.crop_left = self.rect.left as c_int;
        crop.crop_top = self.rect.top as c_int;
        crop.crop_width = self.rect.size.width as c_int;
        crop.crop_height = self.rect.size.height as c_int;

        let [luma, chroma] = self.sizes();
        let needed = luma.area() + 2 * chroma.area() + SLACK;
        if self.samples.len() < needed {
            self.samples = bytemuck::try_zeroed_vec(needed).map_err(|()| Error::Memory(luma))?;
        }
        let (y, rest) = self.samples.split_at_mut(luma.area());
        let (u, v) = rest.split_at_mut(chroma.area());
        file.config.output.u.YUVA = WebPYUVABuffer {
            y: y.as_mut_ptr(),
            u: u.as_mut_ptr(),
            v: v.as_mut_ptr(),
            a: std::ptr::null_mut(),
            y_stride: luma.width as c_int,
            u_stride: chroma.width as c_int,
            v_stride: chroma.width as c_int,
            a_stride: 0,
            y_size: y.len(),
            u_size: u.len(),
            v_size: v.len(),
            a_size: 0,
        };
        // SAFETY: the outputs are three slices apart from each other, and this mode writes no alpha.
        Ok(unsafe { file.decode(WEBP_CSP_MODE::MODE_YUV) })
    }

    fn sizes(&self) -> [Size; 2] {
        let luma = self.rect.size;
        [luma, Size::new(luma.width.div_ceil(2), luma.height.div_ceil(2))]
    }

    pub fn input(&self) -> Input<'_> {
        let [luma, chroma] = self.sizes();
        let Rect { left, top, .. } = self.rect;
        let halved =
            |start| Plane { bytes: &self.samples[start..], stride: chroma.width, left: left / 2, top: top / 2 };
        let planes = [
            Plane { bytes: &self.samples, stride: luma.width, left, top },
            halved(luma.area()),
            halved(luma.area() + chroma.area()),
        ];
        Input::ycbcr(planes, self.whole, [true; 2]).in_video_range()
    }
}
