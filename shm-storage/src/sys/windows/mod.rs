mod calls;
mod link;

pub use calls::Handle;
pub(crate) use calls::{Mapping, create, memory_limit};
pub(crate) use link::Link;

/// Windows has no fork.
pub(crate) fn fork_count() -> u64 {
    0
}
