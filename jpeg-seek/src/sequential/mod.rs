//! Files with one sequential scan, which is the usual kind. Four lanes decode them.

mod checkpoints;
mod huffman;
mod lanes;
mod region;
mod route;
mod store;
mod stretches;
mod survey;

use crate::kernels::Kernels;
use crate::segments::{ScanHeader, nibbles};
use crate::stream::{ALL_BITS, Stream};
use crate::window::{Quantization, Window, quantization_steps};
use crate::{Error, Jpeg, Result};
use checkpoints::Checkpoints;
use huffman::Tables;
use lanes::Context;
use region::Region;
use route::Route;
use store::Store;
use stretches::Stretches;
use survey::Path;

pub(crate) struct Sequential {
    stream: Stream,
    /// Whether the stream holds all of the open file.
    is_whole: bool,
    tables: Tables,
    route: Route,
    store: Store,
    stretches: Stretches,
}

impl Sequential {
    pub fn new() -> Self {
        Self {
            stream: Stream::default(),
            is_whole: false,
            tables: Tables::new(),
            route: Route::new(),
            store: Store::new(),
            stretches: Stretches::new(),
        }
    }

    #[inline(always)]
    pub fn open(&mut self, kernels: impl Kernels, jpeg: &Jpeg<'_>, quantization: &mut Quantization) -> Result<()> {
        let (header, mut of_component, mut of_block) = (&jpeg.header, [[0; 2]; 3], [[0; 2]; 6]);
        let in_scan = ScanHeader::parse(header.scan)?.components;
        for (place, (component, &[_, tables])) in header.components().iter().zip(in_scan).enumerate() {
            for (class, number) in nibbles(tables).into_iter().enumerate() {
                of_component[place][class] =
                    self.tables.load(class, number, header.definitions.huffman(class, number)?)?;
            }
            quantization[place] = quantization_steps(header.definitions.quantization(component.quantization)?);
        }
        of_block.iter_mut().zip(jpeg.mcu_blocks()).for_each(|(ids, &component)| *ids = of_component[component]);
        self.route.set(&of_block[..jpeg.mcu_blocks().len()]);
        self.is_whole = false;
        if 8 * header.data.len() < least_bits(jpeg) { self.unstuff(kernels, jpeg, ALL_BITS) } else { Ok(()) }
    }

    pub fn is_flawless(&self) -> bool {
        self.is_whole && self.stream.ends_file
    }

    #[inline(always)]
    fn unstuff(&mut self, kernels: impl Kernels, jpeg: &Jpeg<'_>, wanted: std::ops::Range<usize>) -> Result<()> {
        if self.is_whole {
            return Ok(());
        }
        let is_whole = wanted == ALL_BITS;
        self.stream.clear();
        self.stream.append(kernels, jpeg.header.data, jpeg.mcu_count().div_ceil(jpeg.restart_interval()), wanted)?;
        if self.stream.is_misnumbered {
            return Err(Error::Damaged("its restart markers are out of order"));
        }
        if is_whole && self.stream.bit_len() < least_bits(jpeg) {
            return Err(self.stream.too_short());
        }
        self.is_whole = is_whole;
        Ok(())
    }

    #[inline(always)]
    pub fn survey(
        &mut self,
        kernels: impl Kernels,
        jpeg: &Jpeg<'_>,
        window: &mut Window<'_>,
        checkpoints: &mut Vec<u8>,
    ) -> Result<()> {
        self.unstuff(kernels, jpeg, ALL_BITS)?;
        let context = Context { bits: self.stream.bits(), tables: &self.tables, route: &self.route };
        let path = Path::new(jpeg, &self.stream, context, window, checkpoints);
        path.survey(kernels, &mut self.stretches, self.store.blocks())
    }

    #[inline(always)]
    pub fn revisit(
        &mut self,
        kernels: impl Kernels,
        jpeg: &Jpeg<'_>,
        window: &mut Window<'_>,
        checkpoints: &[u8],
    ) -> Result<()> {
        let checkpoints = Checkpoints::parse(checkpoints, jpeg)?;
        let first_bit = checkpoints.before(window.rows.start, window.columns.start).bit;
        let is_at_bottom = window.rows.end == jpeg.mcus[1];
        let end_bit = if is_at_bottom { usize::MAX } else { checkpoints.before(window.rows.end, 0).bit };
        self.unstuff(kernels, jpeg, first_bit..end_bit)?;
        let context = Context { bits: self.stream.bits(), tables: &self.tables, route: &self.route };
        let region = Region { jpeg, stream: &self.stream, first_bit, context, checkpoints };
        region.decode(kernels, self.store.blocks(), window)
    }
}

/// A block takes at least two bits, so a small file cannot claim much memory.
fn least_bits(jpeg: &Jpeg<'_>) -> usize {
    2 * jpeg.mcu_count() * jpeg.mcu_blocks().len()
}
