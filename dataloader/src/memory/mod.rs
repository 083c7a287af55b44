//! Batch memory. All `unsafe` code that touches it is in the modules below this one.
//!
//! A [`Block`] has one owner, who may write it. To have several workers write it, it is split into [`Part`]s, which
//! are disjoint. When it is whole again it becomes [`Frozen`], which anyone may read.

mod block;
mod heap;
mod part;

use std::sync::Arc;

use crate::Result;
pub(crate) use block::Block;
pub use block::Frozen;
pub(crate) use block::RecentBatches;
use heap::HeapPool;
pub(crate) use part::{Layout, Part};

/// Every array of a batch starts at a multiple of this.
pub(crate) const ALIGN: usize = 64;

/// Gives a block of at least so many bytes.
pub(crate) type Grow<'a> = &'a mut dyn FnMut(usize) -> Result<Block>;

/// Where a loader's blocks come from, and go back to when they are dropped.
#[derive(Clone)]
pub(crate) enum Pool {
    Heap(Arc<HeapPool>),
    #[cfg(feature = "process")]
    Shared(shm_storage::Pool),
}

impl Pool {
    /// At most `spare` blocks wait for reuse.
    pub fn heap(spare: usize) -> Self {
        Self::Heap(Arc::new(HeapPool::new(spare)))
    }

    /// A block of at least `len` bytes, which may hold an earlier batch.
    pub fn take(&self, len: usize) -> Result<Block> {
        match self {
            _ if len == 0 => Ok(Block::empty()),
            Self::Heap(pool) => pool.take(len).map(Block::heap),
            #[cfg(feature = "process")]
            Self::Shared(pool) => {
                pool.take(len).map(Block::shared).map_err(|error| crate::Error::Memory(error.to_string()))
            }
        }
    }
}
