//! Worker processes, which write their batches straight into shared memory.
//!
//! Nothing is forked, and no closure crosses. A worker is a new run of a program, by default this one, which finds a
//! function in its [`Registry`] by name and calls it with a serializable *spec*. That function builds the same job that
//! the parent has, closures and all.
//!
//! ```no_run
//! use dataloader::process::{Registry, Spawn};
//! use dataloader::{Dataset, Loader, Plan, Sampler};
//!
//! let squares = |len: u32| (0..len).collect::<Vec<_>>().transform(|n, _| Ok(n * n)).batched();
//!
//! // First thing in `main`. In a worker it never returns.
//! Registry::new().register("squares", move |len, _| Ok(squares(len))).serve();
//!
//! let plan = Plan::new(Sampler::random(1000), 32)?;
//! let mut loader = Loader::builder(squares(1000), plan).processes(4, Spawn::new("squares", &1000_u32)?).build()?;
//! for batch in &mut loader {
//!     println!("{:?}", batch?.view());
//! }
//! # Ok::<(), dataloader::Error>(())
//! ```
//!
//! Workers last across epochs. One that dies is replaced, and its rows are made again with the same bytes. They end
//! with the loader, or with the parent however that ends.

mod child;
mod launcher;
mod protocol;
mod proxy;
mod spawn;
mod worker;

pub(crate) use launcher::Launcher;
pub use protocol::RemoteError;
#[cfg(feature = "fuzzing")]
pub use protocol::fuzz_message;
pub use shm_storage;
pub use spawn::Spawn;
pub use worker::Registry;
