//! `RECFEED_ISA` caps the instruction set, for tests and benchmarks.

use std::sync::atomic::{AtomicU8, Ordering};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cap {
    None,
    Avx2,
    Portable,
}

impl Cap {
    /// It is read once.
    pub fn from_environment() -> Self {
        const UNREAD: u8 = u8::MAX;
        // Not a `OnceLock`, which a fork could leave locked.
        static KNOWN: AtomicU8 = AtomicU8::new(UNREAD);
        if let Some(&cap) = [Self::None, Self::Avx2, Self::Portable].get(usize::from(KNOWN.load(Ordering::Relaxed))) {
            return cap;
        }
        let cap = match std::env::var("RECFEED_ISA").unwrap_or_default().to_ascii_lowercase().as_str() {
            "avx2" => Self::Avx2,
            "portable" => Self::Portable,
            _ => Self::None,
        };
        KNOWN.store(cap as u8, Ordering::Relaxed);
        cap
    }
}
