use sampler::Cursor;

/// Where a loader stood between two calls, and what it had counted. Unlike a [`State`](crate::State), it tells whether a
/// loop was running and which batches had failed, and it is only for the loader that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bookmark {
    pub(crate) next: Cursor,
    pub(crate) epoch_start: Cursor,
    pub(crate) saved: Cursor,
    pub(crate) is_mid_loop: bool,
    pub(crate) bad_in_epoch: usize,
    pub(crate) batches: u64,
    pub(crate) bad_samples: u64,
}
