//! Which sample goes where: order, random streams, batches, ranks and a state to resume from.
//!
//! An *index* names a sample, and a *position* is its place in an epoch. Order and randomness are computed from seed,
//! epoch and position, never remembered, so any step can be had at once and the saved [`State`] is a few numbers.
//!
//! A [`Sampler`] gives the order of an epoch. A [`Plan`] cuts that order into batches, or takes ready [`Batches`], and
//! splits them among ranks. Each [`Sample`] of a batch has a random stream of its own.
//!
//! ```
//! use sampler::{Plan, Sampler};
//!
//! let plan = Plan::new(Sampler::random(10), 4)?.seed(7);
//! let mut cursor = plan.start(0);
//! while let Some(step) = plan.step(cursor)? {
//!     for sample in &step.samples {
//!         println!("sample {}, flipped: {}", sample.index, sample.rng().chance(0.5));
//!     }
//!     cursor = step.next;
//! }
//! # Ok::<(), sampler::Error>(())
//! ```

mod batches;
mod blend;
mod buckets;
mod classes;
mod error;
mod groups;
mod order;
mod permutation;
mod plan;
mod population;
mod rng;
mod sample;
mod state;
mod stream;
mod weighted;

pub use batches::Batches;
pub use buckets::{Bucket, BucketScheme, Buckets};
pub use classes::Classes;
pub use error::{BoxError, Error, Result};
pub use order::{Order, Sampler};
pub use plan::{Cursor, LastBatch, Plan, Step};
pub use population::Population;
pub use rng::{Rng, fingerprint};
pub use sample::Sample;
pub use state::State;
