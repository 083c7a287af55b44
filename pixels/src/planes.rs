use std::collections::TryReserveError;

use crate::kernels::{SLACK, vectorised};
use crate::{Input, Layout, Plane, Rect, Size, Target};

/// An image of grey, RGB or RGBA, one channel after the other. It keeps its memory when its shape changes.
#[derive(Clone, Default)]
pub struct Planes {
    size: Size,
    channels: usize,
    /// It only grows, which spares zeroing it, and has [`SLACK`] after the last plane.
    bytes: Vec<u8>,
}

impl Planes {
    /// Gives it another shape, of 1, 3 or 4 channels. The pixels are left to be written.
    pub fn reshape(&mut self, size: Size, channels: usize) {
        assert!(matches!(channels, 1 | 3 | 4) && size.area() > 0, "{size} with {channels} channels is no image");
        (self.size, self.channels) = (size, channels);
        let needed = size.area().saturating_mul(channels).saturating_add(SLACK);
        self.bytes.resize(self.bytes.len().max(needed), 0);
    }

    /// Makes room for an image, so that taking that shape later cannot abort the process for want of memory.
    pub fn reserve(&mut self, size: Size, channels: usize) -> Result<(), TryReserveError> {
        let needed = size.area().saturating_mul(channels).saturating_add(SLACK);
        self.bytes.try_reserve_exact(needed.saturating_sub(self.bytes.len()))
    }

    /// Width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// 1, 3 or 4.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// Each channel, row by row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.bytes.chunks_exact(self.size.area().max(1)).take(self.channels)
    }

    /// Each channel, to change in place.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [u8]> {
        self.bytes.chunks_exact_mut(self.size.area().max(1)).take(self.channels)
    }

    /// The first channels, of which there must be so many.
    #[inline(always)]
    pub(crate) fn first<const N: usize>(&self) -> [&[u8]; N] {
        let mut planes = self.iter();
        std::array::from_fn(|_| planes.next().expect("the caller has counted the channels"))
    }

    #[inline(always)]
    pub(crate) fn first_mut<const N: usize>(&mut self) -> [&mut [u8]; N] {
        let mut planes = self.iter_mut();
        std::array::from_fn(|_| planes.next().expect("the caller has counted the channels"))
    }

    /// For [`Renderer::render`](crate::Renderer::render) to read.
    pub fn input(&self) -> Input<'_> {
        let plane = |channel| &self.bytes[channel * self.size.area()..];
        Input::rgb((0..self.channels).map(|channel| Plane {
            bytes: plane(channel),
            stride: self.size.width,
            left: 0,
            top: 0,
        }))
    }

    /// For a [`Renderer`](crate::Renderer) to write.
    pub fn target(&mut self) -> Target<'_> {
        Target::new(&mut self.bytes[..self.size.area() * self.channels], Layout::Nchw, self.channels)
    }

    /// Becomes a rectangle of an image whose pixels have their channels side by side.
    pub fn separate(&mut self, pixels: &[u8], size: Size, channels: usize, rect: Rect) {
        assert!(Rect::whole(size).covers(rect), "{rect:?} is not in {size}");
        self.reshape(rect.size, channels);
        for (number, y) in rect.rows().enumerate() {
            self.separate_row(number, &pixels[(y * size.width + rect.left) * channels..], channels);
        }
    }

    /// Writes one row, from the first pixels of some that have 1, 3 or 4 `channels` side by side.
    /// Channels past its own are left out.
    pub fn separate_row(&mut self, y: usize, pixels: &[u8], channels: usize) {
        vectorised(
            #[inline(always)]
            || match (channels, self.channels) {
                (1, 1) => self.separate_channels::<1, 1>(y, pixels),
                (3, 3) => self.separate_channels::<3, 3>(y, pixels),
                (4, 3) => self.separate_channels::<4, 3>(y, pixels),
                (4, 4) => self.separate_channels::<4, 4>(y, pixels),
                (from, to) => panic!("{from} channels do not make {to} planes"),
            },
        );
    }

    #[inline(always)]
    fn separate_channels<const FROM: usize, const TO: usize>(&mut self, y: usize, pixels: &[u8]) {
        let width = self.size.width;
        let pixels = &pixels.as_chunks::<FROM>().0[..width];
        for (channel, plane) in self.first_mut::<TO>().into_iter().enumerate() {
            for (out, pixel) in plane[y * width..][..width].iter_mut().zip(pixels) {
                *out = pixel[channel];
            }
        }
    }

    /// Becomes a rectangle of an input whose planes are all whole.
    pub(crate) fn copy_from(&mut self, input: &Input<'_>, rect: Rect) {
        self.reshape(rect.size, input.planes().len());
        for (out, plane) in self.iter_mut().zip(input.planes()) {
            let window = plane.starting_at(rect.left, rect.top);
            for (y, row) in out.chunks_exact_mut(rect.size.width).enumerate() {
                row.copy_from_slice(&window.bytes[y * window.stride..][..row.len()]);
            }
        }
    }

    /// Keeps the first plane alone, or repeats a single one three times.
    pub fn set_channels(&mut self, channels: usize) {
        assert!(matches!((self.channels, channels), (_, 1) | (1 | 3, 3)), "{self:?} cannot become {channels} planes");
        let area = self.size.area();
        let added = self.channels..channels;
        self.reshape(self.size, channels);
        for channel in added {
            self.bytes.copy_within(..area, channel * area);
        }
    }

    /// Paints a rectangle in red, green, blue and alpha. Grey uses the first.
    pub fn fill(&mut self, rect: Rect, colour: [u8; 4]) {
        assert!(Rect::whole(self.size).covers(rect), "{rect:?} is not in {}", self.size);
        let width = self.size.width;
        for (plane, level) in self.iter_mut().zip(colour) {
            rect.rows().for_each(|y| plane[y * width..][rect.columns()].fill(level));
        }
    }

    /// Writes all pixels with their channels side by side.
    pub fn interleave(&self, pixels: &mut [u8]) {
        assert_eq!(pixels.len(), self.size.area() * self.channels, "the room is not of the image's size");
        vectorised(
            #[inline(always)]
            || match self.channels {
                1 => pixels.copy_from_slice(self.first::<1>()[0]),
                3 => interleave(self.first::<3>(), pixels),
                _ => interleave(self.first::<4>(), pixels),
            },
        );
    }
}

#[inline(always)]
fn interleave<const CHANNELS: usize>(mut planes: [&[u8]; CHANNELS], pixels: &mut [u8]) {
    let pixels = pixels.as_chunks_mut::<CHANNELS>().0;
    for plane in &mut planes {
        *plane = &plane[..pixels.len()];
    }
    for (place, pixel) in pixels.iter_mut().enumerate() {
        for channel in 0..CHANNELS {
            pixel[channel] = planes[channel][place];
        }
    }
}

impl std::fmt::Debug for Planes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Planes({}, {} channels)", self.size, self.channels)
    }
}
