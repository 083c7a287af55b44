//! Bytes by position, wherever they lie: in files or, with the feature `remote`, behind `http(s)://`, `s3://` and `gs://`.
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
//! Errors do not name the path. Add its [`shown`] form, which holds no secret.

mod address;
mod ahead;
mod braces;
mod expand;
mod failure;
mod local;
mod object;
mod options;
mod parallel;
mod portable;
mod printable;
#[cfg_attr(not(feature = "remote"), path = "remote_absent.rs")]
mod remote;
mod secrets;
mod set;
mod store;
mod stream;
mod waiting;
mod watch;

#[doc(hidden)]
pub use address::sibling;
pub use address::{beside, is_remote};
pub use ahead::Ahead;
#[doc(hidden)]
pub use expand::{has_extension, is_litter};
#[doc(hidden)]
pub use failure::failure;
pub use failure::is_failure;
pub use object::{Object, ObjectReader};
pub use options::{AwsProfile, Options, set_aws_profile};
pub use parallel::for_each_path;
#[doc(hidden)]
pub use printable::printable;
pub use secrets::shown;
#[doc(hidden)]
pub use secrets::without_secrets;
#[doc(hidden)]
pub use set::{FileSet, without_held_out};
pub use store::Storage;
pub use stream::Stream;
pub use waiting::giving_up_when;
