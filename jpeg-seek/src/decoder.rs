use std::mem;

use crate::kernels::{BLOCK_LEN, Isa, Kernels, Task};
use crate::rgb::Converter;
use crate::scans::Scans;
use crate::sequential::Sequential;
use crate::window::{Quantization, Window};
use crate::{Error, Jpeg, Planes, Rect, Reduction, Result};

/// Tables and buffers, about 1 MB at first. Keep one for each thread: once they have grown, decoding allocates nothing.
pub struct Decoder {
    isa: Isa,
    quantization: Quantization,
    sequential: Sequential,
    scans: Scans,
    converter: Converter,
    own_checkpoints: Vec<u8>,
    own_planes: Planes,
}

impl Decoder {
    /// A decoder that uses AVX-512, AVX2 or NEON where the processor has it, and `RECFEED_ISA` does not cap it.
    pub fn new() -> Self {
        Self { isa: Isa::best(), ..Self::portable() }
    }

    /// A decoder that uses plain Rust only. It gives the same bytes, and is the reference for the others.
    pub fn portable() -> Self {
        Self {
            isa: Isa::Portable,
            quantization: [[0; BLOCK_LEN]; _],
            sequential: Sequential::new(),
            scans: Scans::default(),
            converter: Converter::default(),
            own_checkpoints: Vec::new(),
            own_planes: Planes::default(),
        }
    }

    /// Gets a file ready for any number of decodes. It decodes none of it.
    pub fn open<'a>(&'a mut self, jpeg: &'a Jpeg<'a>) -> Result<Scan<'a>> {
        self.isa.run(Open(self, jpeg))?;
        Ok(Scan { decoder: self, jpeg })
    }
}

impl Default for Decoder {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Decoder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Decoder").field("isa", &self.isa).finish_non_exhaustive()
    }
}

/// A file that a [`Decoder`] has opened.
#[derive(Debug)]
pub struct Scan<'a> {
    decoder: &'a mut Decoder,
    jpeg: &'a Jpeg<'a>,
}

impl Scan<'_> {
    /// Reads all of the data, and replaces `checkpoints` with this file's. This is where a cut or damage shows.
    ///
    /// The bytes can be stored: every later release takes them.
    pub fn survey(&mut self, checkpoints: &mut Vec<u8>) -> Result<()> {
        self.visit(None, Visit::First(checkpoints), &mut Planes::default())
    }

    /// After a survey has succeeded, tells whether the file also lacks the faults that cost no pixel here: its end marker
    /// follows its data at once, and a progressive file has all of its scans. Other decoders may refuse such faults.
    pub fn is_flawless(&self) -> bool {
        match self.jpeg.header.is_progressive() {
            true => self.decoder.scans.is_flawless(),
            false => self.decoder.sequential.is_flawless(),
        }
    }

    /// Decodes the MCUs that a rectangle touches, and those that its chroma upsampling would read, into planes.
    ///
    /// Without checkpoints it reads all of the data, as a survey does.
    pub fn planes(&mut self, rect: Rect, checkpoints: Option<&[u8]>, planes: &mut Planes) -> Result<()> {
        let (part, mut own) = (Some((rect, Reduction::None)), mem::take(&mut self.decoder.own_checkpoints));
        let outcome = self.visit(part, checkpoints.map_or(Visit::First(&mut own), Visit::Later), planes);
        self.decoder.own_checkpoints = own;
        outcome
    }

    /// As [`planes`](Self::planes), at any scale. If `checkpoints` is empty, it gets this file's from the same pass.
    pub fn decode(
        &mut self,
        rect: Rect,
        reduction: Reduction,
        checkpoints: &mut Vec<u8>,
        planes: &mut Planes,
    ) -> Result<()> {
        let visit = if checkpoints.is_empty() { Visit::First(checkpoints) } else { Visit::Later(checkpoints) };
        self.visit(Some((rect, reduction)), visit, planes)
    }

    fn visit(&mut self, part: Option<(Rect, Reduction)>, visit: Visit<'_>, planes: &mut Planes) -> Result<()> {
        let (jpeg, Decoder { isa, quantization, sequential, scans, .. }) = (self.jpeg, &mut *self.decoder);
        let fits = |start: usize, len: usize, whole: usize| len > 0 && start < whole && len <= whole - start;
        let window = &mut match (part, jpeg.rect()) {
            (None, _) => Window::empty(quantization, planes),
            (Some((rect, reduction)), Rect { width, height, .. }) => {
                if !(fits(rect.left, rect.width, width) && fits(rect.top, rect.height, height)) {
                    return Err(Error::Rect(rect));
                }
                Window::new(jpeg, rect, reduction, quantization, planes)
            }
        };
        // Each is a task of its own, which leaves the registers to its loops.
        match (visit, jpeg.header.is_progressive()) {
            (Visit::Later(checkpoints), false) => isa.run(Decode(sequential, jpeg, window, checkpoints)),
            (Visit::Later(checkpoints), true) => isa.run(Decode(scans, jpeg, window, checkpoints)),
            (Visit::First(checkpoints), is_progressive) => {
                let outcome = if is_progressive {
                    isa.run(Decode(scans, jpeg, window, &mut *checkpoints))
                } else {
                    isa.run(Decode(sequential, jpeg, window, &mut *checkpoints))
                };
                outcome.inspect_err(|_| checkpoints.clear())
            }
        }
    }

    /// Decodes a rectangle, and replaces `rgb` with its rows of pixels. A grey picture gives three equal channels.
    pub fn rgb(&mut self, rect: Rect, checkpoints: Option<&[u8]>, rgb: &mut Vec<u8>) -> Result<()> {
        let mut planes = mem::take(&mut self.decoder.own_planes);
        let outcome = self.planes(rect, checkpoints, &mut planes).map(|()| {
            rgb.resize(3 * rect.width * rect.height, 0);
            self.decoder.isa.run(Convert(&mut self.decoder.converter, self.jpeg, &planes, rect, rgb));
        });
        self.decoder.own_planes = planes;
        outcome
    }
}

enum Visit<'a> {
    /// It makes the checkpoints.
    First(&'a mut Vec<u8>),
    Later(&'a [u8]),
}

struct Open<'a>(&'a mut Decoder, &'a Jpeg<'a>);

impl Task for Open<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run(self, kernels: impl Kernels) -> Result<()> {
        let Self(decoder, jpeg) = self;
        if jpeg.header.is_progressive() {
            decoder.scans.open(kernels, &jpeg.header, &mut decoder.quantization)
        } else {
            decoder.sequential.open(kernels, jpeg, &mut decoder.quantization)
        }
    }
}

/// One of the two decoders, with checkpoints to write or to read.
struct Decode<'a, 'b, D, C>(&'a mut D, &'a Jpeg<'a>, &'a mut Window<'b>, C);

impl Task for Decode<'_, '_, Sequential, &mut Vec<u8>> {
    type Output = Result<()>;

    #[inline(always)]
    fn run(self, kernels: impl Kernels) -> Result<()> {
        self.0.survey(kernels, self.1, self.2, self.3)
    }
}

impl Task for Decode<'_, '_, Sequential, &[u8]> {
    type Output = Result<()>;

    #[inline(always)]
    fn run(self, kernels: impl Kernels) -> Result<()> {
        self.0.revisit(kernels, self.1, self.2, self.3)
    }
}

impl Task for Decode<'_, '_, Scans, &mut Vec<u8>> {
    type Output = Result<()>;

    #[inline(always)]
    fn run(self, kernels: impl Kernels) -> Result<()> {
        self.0.survey(kernels, &self.1.header, self.2, self.3, |_, _| {})
    }
}

impl Task for Decode<'_, '_, Scans, &[u8]> {
    type Output = Result<()>;

    #[inline(always)]
    fn run(self, kernels: impl Kernels) -> Result<()> {
        self.0.revisit(kernels, &self.1.header, self.2, self.3)
    }
}

struct Convert<'a>(&'a mut Converter, &'a Jpeg<'a>, &'a Planes, Rect, &'a mut [u8]);

impl Task for Convert<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, _: impl Kernels) {
        self.0.convert(self.1, self.2, self.3, self.4);
    }
}
