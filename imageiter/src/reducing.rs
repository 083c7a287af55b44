//! Decoding a JPEG at a smaller scale where its views shrink it much more than that.

use std::sync::atomic::{AtomicBool, Ordering};

use jpeg_seek::Reduction;
use pixels::{Geometry, Size};

/// What is left for the resize to shrink by. Below it, photos with fine detail differ by more than 1 level.
const LEAST_SHRINKAGE: f64 = 1.75;

/// The most that a view allows.
pub(crate) fn allowed_by(geometry: &Geometry) -> Reduction {
    let is_allowed = |reduction: &Reduction| geometry.shrinkage() >= LEAST_SHRINKAGE * reduction.factor() as f64;
    [Reduction::Eighth, Reduction::Quarter, Reduction::Half].into_iter().find(is_allowed).unwrap_or_default()
}

pub(crate) fn helps_a_lot(reduction: Reduction, window: Size) -> bool {
    reduction >= Reduction::Quarter && window.area() >= 1 << 20
}

/// A loader's one hint.
pub(crate) struct Hint(AtomicBool);

impl Hint {
    pub fn new(is_due: bool) -> Self {
        Self(is_due.into())
    }

    pub fn give_once(&self) {
        if self.0.load(Ordering::Relaxed) && self.0.swap(false, Ordering::Relaxed) {
            log::warn!(
                "some JPEGs are many times larger than the output, and would load faster at a reduced scale, within about \
                 1 level; give reduce=True (--reduce) for that, or reduce=False for no hint"
            );
        }
    }
}
