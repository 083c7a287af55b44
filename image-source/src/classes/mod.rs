//! Counting classes, and numbering them anew.

mod census;
mod numbering;

pub use census::Census;
pub use numbering::{ClassOptions, Numbering, check_merging, count_by_set};
