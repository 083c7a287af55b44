//! Shared memory that is freed exactly when its last holder in any process lets go of it.
//!
//! A segment has no name and no counter of ours. The kernel counts its holders, so a process that is killed leaks
//! nothing, and neither does a message that is never received. Its space is reserved when it is made.
//!
//! | Type | Who may write | Who may read |
//! |---|---|---|
//! | [`Segment`] | its one owner; sending moves it | the same |
//! | [`Frozen`] | nobody | all clones, in any process |
//! | [`RawSegment`] | anyone, through a pointer | the same |
//!
//! An [`Array`] adds a dtype and a shape. A [`Channel`] carries all of these between a parent and a child, and a [`Pool`]
//! recycles segments. Safe code cannot reach a data race or a freed mapping, provided that the program at the other end
//! of a channel also keeps to this crate's interface: peers are trusted.
//!
//! ```
//! use shm_storage::Array;
//!
//! let mut table = Array::<f32, _>::zeros([2, 3])?;
//! table[4] = 1.5;
//! let table = table.freeze();
//! assert_eq!((table.shape(), table.clone()[4]), (&[2, 3][..], 1.5));
//! # Ok::<(), shm_storage::Error>(())
//! ```
//!
//! On Linux a segment is a sealed memfd, which the size of `/dev/shm` does not limit. On macOS it comes from `shm_open`
//! and is unlinked at once; Linux does the same where memfd is refused, or if `SHM_STORAGE_BACKEND` is `shm_open`.
//! On Windows it is an unnamed section.

mod array;
mod attachment;
mod channel;
mod circulating;
mod error;
mod frame;
mod pool;
mod region;
mod segment;
mod shelf;
mod sys;

pub use array::{Array, Element};
pub use attachment::Attachment;
pub use channel::{Channel, Message};
pub use circulating::{Circulating, Hold};
pub use error::{Error, Result};
#[cfg(feature = "fuzzing")]
pub use frame::fuzz_frame;
pub use pool::Pool;
pub use region::memory_limit;
pub use segment::{Frozen, RawSegment, Segment, Ticket};
pub use sys::Handle;

#[cfg(doctest)]
#[doc = include_str!("../../docs/shared-memory.md")]
mod manual {}
