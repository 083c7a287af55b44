/// Room for warps and blurs. Keep one for each thread.
#[derive(Clone, Default)]
pub struct Scratch {
    pub(crate) packed: Vec<u32>,
    /// Across, and down.
    pub(crate) weights: [Vec<u16>; 2],
    pub(crate) bordered: Vec<u8>,
    /// Before the passes, after that down, and after that across.
    pub(crate) sums: [Vec<u16>; 3],
}

impl std::fmt::Debug for Scratch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scratch").finish_non_exhaustive()
    }
}
