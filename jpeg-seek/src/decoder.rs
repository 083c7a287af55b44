use std::mem;

use crate::boxed::boxed_array;
use crate::checkpoints::Checkpoints;
use crate::huffman::Tables;
use crate::kernels::{BLOCK_LEN, Block, Isa, Kernels, STORED_AT, Task};
use crate::lanes::Context;
use crate::region::{Coefficients, Region};
use crate::rgb::Converter;
use crate::route::Route;
use crate::stream::Stream;
use crate::survey::Survey;
use crate::{Error, Jpeg, Planes, Rect, Result};

/// Tables and buffers, about 1 MB at first. Keep one for each thread: once they have grown, decoding allocates nothing.
pub struct Decoder {
    isa: Isa,
    stream: Stream,
    tables: Tables,
    route: Route,
    quantization: [Block; 3],
    coefficients: Box<Coefficients>,
    survey: Survey,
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
            stream: Stream::default(),
            tables: Tables::new(),
            route: Route::new(),
            quantization: [[0; BLOCK_LEN]; 3],
            coefficients: boxed_array(),
            survey: Survey::default(),
            converter: Converter::default(),
            own_checkpoints: Vec::new(),
            own_planes: Planes::default(),
        }
    }

    /// Gets a file ready for any number of decodes. It makes one fast copy of the data, and decodes none of it.
    pub fn open<'a>(&'a mut self, jpeg: &'a Jpeg<'a>) -> Result<Scan<'a>> {
        self.isa.run(Load(self, jpeg))?;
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
        let Decoder { isa, stream, tables, route, survey, .. } = &mut *self.decoder;
        isa.run(Explore {
            survey,
            jpeg: self.jpeg,
            stream,
            context: Context { bits: stream.bits(), tables, route },
            checkpoints,
        })
    }

    /// Decodes the MCUs that a rectangle touches, and those that its chroma upsampling would read, into planes.
    ///
    /// Without checkpoints it first makes them, so the result and the errors are the same either way.
    pub fn planes(&mut self, rect: Rect, checkpoints: Option<&[u8]>, planes: &mut Planes) -> Result<()> {
        let jpeg = self.jpeg;
        let fits = |start: usize, len: usize, whole: usize| len > 0 && start < whole && len <= whole - start;
        if !(fits(rect.left, rect.width, jpeg.width) && fits(rect.top, rect.height, jpeg.height)) {
            return Err(Error::Rect(rect));
        }
        let Some(checkpoints) = checkpoints else {
            let mut own = mem::take(&mut self.decoder.own_checkpoints);
            let outcome = self.survey(&mut own).and_then(|()| self.planes(rect, Some(&own), planes));
            self.decoder.own_checkpoints = own;
            return outcome;
        };
        let checkpoints = Checkpoints::parse(checkpoints, jpeg)?;
        let mcus = |start: usize, len: usize, whole: usize, factor: usize| {
            start.saturating_sub(factor - 1) / (8 * factor)..(start + len + factor - 1).min(whole).div_ceil(8 * factor)
        };
        let [across, down] = jpeg.sampling;
        let (columns, rows) =
            (mcus(rect.left, rect.width, jpeg.width, across), mcus(rect.top, rect.height, jpeg.height, down));
        let covered = |[x, y]: [usize; 2]| Rect {
            left: x * columns.start,
            top: y * rows.start,
            width: x * columns.len(),
            height: y * rows.len(),
        };
        planes.reshape(&[[8 * across, 8 * down], [8; 2], [8; 2]].map(covered)[..jpeg.components().len()]);

        let Decoder { isa, stream, tables, route, quantization, coefficients, .. } = &mut *self.decoder;
        let context = Context { bits: stream.bits(), tables, route };
        isa.run(Decode(
            Region { jpeg, stream, context, checkpoints, quantization, columns, rows },
            coefficients,
            planes,
        ))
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

struct Load<'a>(&'a mut Decoder, &'a Jpeg<'a>);

impl Task for Load<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run(self, kernels: impl Kernels) -> Result<()> {
        let Self(decoder, jpeg) = self;
        let (mut of_component, mut of_block) = ([[0; 2]; 3], [[0; 2]; 6]);
        for ((component, ids), quantization) in
            jpeg.components().iter().zip(&mut of_component).zip(&mut decoder.quantization)
        {
            for (class, (number, source)) in component.huffman.into_iter().enumerate() {
                ids[class] = decoder.tables.load(class, number, source)?;
            }
            for (bytes, stored_at) in
                component.quantization.chunks(component.quantization.len() / BLOCK_LEN).zip(STORED_AT)
            {
                quantization[usize::from(stored_at)] =
                    bytes.iter().fold(0, |value, &byte| value << 8 | i16::from(byte));
            }
        }
        of_block.iter_mut().zip(jpeg.mcu_blocks()).for_each(|(ids, &component)| *ids = of_component[component]);
        decoder.route.set(&of_block[..jpeg.mcu_blocks().len()]);
        decoder.stream.load(jpeg, kernels)
    }
}

struct Explore<'a> {
    survey: &'a mut Survey,
    jpeg: &'a Jpeg<'a>,
    stream: &'a Stream,
    context: Context<'a>,
    checkpoints: &'a mut Vec<u8>,
}

impl Task for Explore<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run(self, _: impl Kernels) -> Result<()> {
        self.survey.run(self.jpeg, self.stream, self.context, self.checkpoints)
    }
}

struct Decode<'a>(Region<'a>, &'a mut Coefficients, &'a mut Planes);

impl Task for Decode<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run(self, kernels: impl Kernels) -> Result<()> {
        self.0.decode(kernels, self.1, self.2)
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
