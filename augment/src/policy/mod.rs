//! What the policies share: their operations, and how strong each is at a magnitude.

pub(crate) mod bins;
pub(crate) mod operation;

pub use operation::{Operation, PolicyStep};
