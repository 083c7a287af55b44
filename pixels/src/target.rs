//! Where pixels go: a finished line into its layout and number type.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::kernels::{STRIP, Strip};
use crate::rounding::nearest_integer;
use crate::{Rect, Size};

/// The order of a batch's axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum Layout {
    /// Rows, channels, height, width.
    #[default]
    Nchw,
    /// Rows, height, width, channels.
    Nhwc,
}

macro_rules! numbers {
    ($($variant:ident $number:ty),*) => {
        /// The room for one image. A slice of any of these types converts into it.
        #[derive(Debug)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum Numbers<'a> {
            $($variant(&'a mut [$number]),)*
        }

        impl Numbers<'_> {
            /// How many there are.
            #[allow(clippy::len_without_is_empty)]
            pub fn len(&self) -> usize {
                match self { $(Self::$variant(numbers) => numbers.len(),)* }
            }
        }

        $(impl<'a> From<&'a mut [$number]> for Numbers<'a> {
            fn from(numbers: &'a mut [$number]) -> Self {
                Self::$variant(numbers)
            }
        })*
    };
}
numbers!(U8 u8, I8 i8, F16 f16, BF16 bf16, F32 f32);

impl Numbers<'_> {
    /// Writes values from a place on. Integers are rounded and clamped.
    #[inline(always)]
    pub(crate) fn write(&mut self, first: usize, values: &[f32]) {
        let places = first..first + values.len();
        match self {
            Self::F32(out) => out[places].copy_from_slice(values),
            Self::F16(out) => out[places].convert_from_f32_slice(values),
            Self::BF16(out) => out[places].convert_from_f32_slice(values),
            Self::I8(out) => {
                for (out, &value) in out[places].iter_mut().zip(values) {
                    *out = nearest_integer(value.clamp(-128.0, 127.0)) as i8;
                }
            }
            Self::U8(out) => {
                for (out, &value) in out[places].iter_mut().zip(values) {
                    *out = nearest_integer(value.clamp(0.0, 255.0)) as u8;
                }
            }
        }
    }
}

/// A mean for each channel and pixel of a [`Target`], to subtract before scaling. For `i8` it is rounded first.
#[derive(Clone, Copy, Debug)]
pub struct Means<'a> {
    /// One whole plane after the other.
    pub values: &'a [f32],
    /// Whether to flip them across, and down.
    pub flipped: [bool; 2],
}

/// Where the pixels of one image go. Each is stored as `pixel × scale + shift`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Target<'a> {
    pub(crate) numbers: Numbers<'a>,
    pub(crate) layout: Layout,
    pub(crate) channels: usize,
    /// For red, green, blue and alpha. Grey uses the first.
    pub scale: [f32; 4],
    /// For red, green, blue and alpha.
    pub shift: [f32; 4],
    /// None by default.
    pub means: Option<Means<'a>>,
    /// Stores blue first and red third. All else here stays in the order of red, green and blue.
    pub bgr: bool,
}

/// One line of the output on its way into a target.
#[derive(Default)]
pub(crate) struct Lines {
    pub channels: [Vec<Strip>; 4],
    interleaved: Vec<f32>,
}

impl Lines {
    pub fn make_room(&mut self, width: usize) {
        self.channels.iter_mut().for_each(|line| line.resize(width.div_ceil(STRIP), Strip::default()));
    }
}

impl<'a> Target<'a> {
    /// A target of 1, 3 or 4 channels that takes the pixels as they are.
    pub fn new(numbers: impl Into<Numbers<'a>>, layout: Layout, channels: usize) -> Self {
        assert!(matches!(channels, 1 | 3 | 4), "an image has 1, 3 or 4 channels");
        Self { numbers: numbers.into(), layout, channels, scale: [1.0; 4], shift: [0.0; 4], means: None, bgr: false }
    }

    pub(crate) fn check_holds(&self, size: Size) {
        assert_eq!(self.numbers.len(), size.area() * self.channels, "the target is not of {size}");
    }

    /// Where red, green, blue or alpha is stored.
    #[inline(always)]
    pub(crate) fn place_of(&self, channel: usize) -> usize {
        if self.bgr && self.channels > 1 && channel < 3 { 2 - channel } else { channel }
    }

    /// Where the red, green and blue of a line start, if they need no more than scaling and shifting.
    #[inline(always)]
    fn starts_of_line(&self, size: Size, y: usize) -> Option<[usize; 3]> {
        let is_plain = (self.layout, self.channels) == (Layout::Nchw, 3) && self.means.is_none();
        is_plain.then(|| [0, 1, 2].map(|channel| (self.place_of(channel) * size.height + y) * size.width))
    }

    /// The red, green and blue of a line, if the kernels can store their numbers there as they are.
    #[inline(always)]
    pub(crate) fn whole_strips(&mut self, size: Size, y: usize) -> Option<[&mut [Strip]; 3]> {
        let lines = self.starts_of_line(size, y)?.map(|start| start / STRIP..(start + size.width) / STRIP);
        match &mut self.numbers {
            Numbers::F32(numbers) if size.width.is_multiple_of(STRIP) => {
                bytemuck::try_cast_slice_mut(numbers).ok()?.get_disjoint_mut(lines).ok()
            }
            _ => None,
        }
    }

    /// The red, green and blue of a line, if they are the pixels as they are.
    #[inline(always)]
    pub(crate) fn plain_bytes(&mut self, size: Size, y: usize) -> Option<[&mut [u8]; 3]> {
        let lines = self.starts_of_line(size, y)?.map(|start| start..start + size.width);
        match &mut self.numbers {
            Numbers::U8(bytes) if (self.scale, self.shift) == ([1.0; 4], [0.0; 4]) => {
                bytes.get_disjoint_mut(lines).ok()
            }
            _ => None,
        }
    }

    /// Takes a line that is scaled and shifted already.
    #[inline(always)]
    pub(crate) fn store(&mut self, lines: &mut Lines, size: Size, y: usize) {
        if let Some(means) = self.means {
            self.subtract(means, &mut lines.channels.each_mut().map(|line| bytemuck::cast_slice_mut(line)), size, y);
        }
        self.write(lines, size, Rect { left: 0, top: y, size: Size::new(size.width, 1) });
    }

    /// Writes the numbers of the lines, as they are, into a part of one row.
    #[inline(always)]
    pub(crate) fn write(&mut self, Lines { channels: lines, interleaved }: &mut Lines, size: Size, part: Rect) {
        let (width, first, channels) = (part.size.width, part.top * size.width + part.left, self.channels);
        let mut lines: [&[f32]; 4] = lines.each_ref().map(|line| bytemuck::cast_slice(line));
        lines.swap(0, self.place_of(0));
        if self.layout == Layout::Nchw || channels == 1 {
            for (channel, line) in lines[..channels].iter().enumerate() {
                self.numbers.write(channel * size.area() + first, &line[..width]);
            }
            return;
        }
        interleaved.resize(width * channels, 0.0);
        let colours = lines[0].iter().zip(lines[1]).zip(lines[2]);
        if channels == 3 {
            for (pixel, ((&red, &green), &blue)) in interleaved.as_chunks_mut().0.iter_mut().zip(colours) {
                *pixel = [red, green, blue];
            }
        } else {
            for (pixel, (((&red, &green), &blue), &alpha)) in
                interleaved.as_chunks_mut().0.iter_mut().zip(colours.zip(lines[3]))
            {
                *pixel = [red, green, blue, alpha];
            }
        }
        self.numbers.write(first * channels, interleaved);
    }

    fn subtract(&self, means: Means<'_>, lines: &mut [&mut [f32]; 4], Size { width, height }: Size, y: usize) {
        let ([across, down], rounds) = (means.flipped, matches!(self.numbers, Numbers::I8(_)));
        let y = if down { height - 1 - y } else { y };
        for (channel, line) in lines[..self.channels].iter_mut().enumerate() {
            let means = &means.values[(channel * height + y) * width..][..width];
            for (x, value) in line[..width].iter_mut().enumerate() {
                let mean = means[if across { width - 1 - x } else { x }];
                *value -= if rounds { mean.round() } else { mean * self.scale[channel] };
            }
        }
    }
}
