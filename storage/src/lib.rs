//! Bytes by position, wherever they lie: in files or, with the feature `remote`, on web servers, in buckets and on
//! the Hugging Face Hub.
//!
//! A [`Storage`] opens [`Object`]s, which any number of threads and forked children can read at once. Ranges that are
//! [announced](Ahead) are fetched before they are read.
//!
//! ```
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
//! let object = storage::Storage::default().open(path)?;
//! let mut start = [0; 7];
//! object.read_exact_at(&mut start, 1)?;
//! assert_eq!(&start, b"package");
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Errors of reading do not name the path. [`Error::io`] adds its [`shown`] form, which holds no secret.
//!
//! An [`Output`] is a file that appears whole or not at all. Long work on files, here and in the crates above, reports to a
//! [`Progress`].

mod address;
mod ahead;
mod braces;
mod error;
mod expand;
mod failure;
mod foreign;
mod local;
mod object;
mod options;
mod parallel;
mod portable;
mod printable;
mod progress;
#[cfg_attr(not(feature = "remote"), path = "remote_absent.rs")]
mod remote;
mod secrets;
mod set;
mod store;
mod stream;
mod waiting;
mod watch;
mod writing;

#[doc(hidden)]
pub use address::sibling;
pub use address::{beside, is_remote};
pub use ahead::Ahead;
pub use error::{Error, Result};
#[doc(hidden)]
pub use expand::{has_extension, is_litter};
#[doc(hidden)]
pub use failure::failure;
pub use failure::is_failure;
#[doc(hidden)]
pub use foreign::ForeignKind;
pub use object::{Object, ObjectReader};
pub use options::{AwsProfile, Options, set_aws_profile};
pub use parallel::for_each_path;
#[doc(hidden)]
pub use printable::printable;
pub use progress::{Progress, Stopped};
pub use secrets::shown;
#[doc(hidden)]
pub use secrets::without_secrets;
#[doc(hidden)]
pub use set::{FileSet, without_held_out};
pub use store::Storage;
pub use stream::Stream;
pub use waiting::giving_up_when;
pub use writing::{Output, Overwrite, is_same_file};
