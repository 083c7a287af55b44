//! Writing files so that they appear whole or not at all.

mod access;
mod durable;
mod output;
mod parts;
mod publish;

pub use output::{Output, is_same_file};
pub use publish::Overwrite;
