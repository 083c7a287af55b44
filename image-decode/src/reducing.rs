//! Decoding a JPEG at a smaller scale where its views shrink it much more than that.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use jpeg_seek::Reduction;
use pixels::{Geometry, Size};

/// What is left for the resize to shrink by. Below it, photos with fine detail differ by more than 1 level.
const LEAST_SHRINKAGE: f64 = 1.75;

/// The hint is given once windows that could be reduced have this many pixels more than all others. A stray large photo
/// among small ones does not get there.
const SURPLUS_FOR_HINT: i64 = 16 << 20;

/// The most that a view allows.
pub(crate) fn allowed_by(geometry: &Geometry) -> Reduction {
    let is_allowed = |reduction: &Reduction| geometry.shrinkage() >= LEAST_SHRINKAGE * reduction.factor() as f64;
    [Reduction::Eighth, Reduction::Quarter, Reduction::Half].into_iter().find(is_allowed).unwrap_or_default()
}

pub(crate) fn helps_a_lot(reduction: Reduction, window: Size) -> bool {
    reduction >= Reduction::Quarter && window.area() >= 1 << 20
}

/// Warns once, through `log`, when the pictures that [report to it](crate::Picture::report_to) would gain much from
/// [`Decoder::reduce`](crate::Decoder::reduce), and that has not been set either way.
#[derive(Debug)]
pub struct ReductionHint {
    is_due: AtomicBool,
    surplus: AtomicI64,
}

impl Default for ReductionHint {
    fn default() -> Self {
        Self { is_due: true.into(), surplus: 0.into() }
    }
}

impl ReductionHint {
    /// Counts a window that was decoded, and gives the hint if that tips the balance.
    pub(crate) fn count(&self, window: Size, missed_a_reduction: bool) {
        if !self.is_due.load(Ordering::Relaxed) {
            return;
        }
        let pixels = if missed_a_reduction { window.area() as i64 } else { -(window.area() as i64) };
        let surplus = self.surplus.fetch_add(pixels, Ordering::Relaxed).wrapping_add(pixels);
        if surplus >= SURPLUS_FOR_HINT && self.is_due.swap(false, Ordering::Relaxed) {
            log::warn!(
                "most of the work is in JPEGs many times larger than the output. They would load faster at a reduced scale, \
                 within about 1 level; give reduce=True (--reduce) for that, or reduce=False for no hint"
            );
        }
    }
}
