//! Makes batches ahead of time and hands them out in order, with the same bytes for any number and kind of worker.
//!
//! A [`Loader`] needs a [`Plan`], which says which samples make each batch, and a [`Job`], which makes them. There are
//! two kinds of job:
//!
//! - [`Fill`] writes each sample straight into its row. It is the faster one, for rows of a fixed shape.
//! - [`Dataset`] returns items of any kind, and a [`Collate`](collate::Collate) turns them into a batch.
//!
//! A batch lives in recycled memory and is the caller's until it is dropped. Workers are threads, or processes with the
//! `process` feature.
//!
//! ```
//! use dataloader::{Dataset, Loader, Plan, Sampler};
//!
//! let points: Vec<([f32; 2], i64)> = (0..100).map(|n| ([n as f32, 1.0], n % 10)).collect();
//! let plan = Plan::new(Sampler::random(points.len()), 32)?.seed(7);
//! let mut loader = Loader::builder(points.batched(), plan).threads(2).build()?;
//! for batch in &mut loader {
//!     let (points, classes) = batch?.into_data();
//!     assert_eq!(points.shape(), [classes.len(), 2]);
//! }
//! # Ok::<(), dataloader::Error>(())
//! ```

mod bad_samples;
mod batch;
mod bookmark;
mod builder;
pub mod collate;
mod coming;
pub mod dataset;
mod dtype;
mod engine;
mod error;
mod executor;
mod field;
mod fields;
mod fill;
mod fill_job;
mod finish;
mod group_fields;
mod job;
mod loader;
mod look_ahead;
mod memory;
#[cfg(feature = "process")]
pub mod process;
mod queue;
mod stats;
mod task;
mod tensor;
pub mod this_thread;
mod window;

pub use bad_samples::BadSamples;
pub use batch::Batch;
#[doc(hidden)]
pub use bookmark::Bookmark;
pub use builder::{Builder, default_threads};
pub use coming::Coming;
pub use dataset::Dataset;
pub use dtype::{DType, Element};
pub use error::{BadSample, Error, Outage, Result, catch_panic};
pub use field::Field;
pub use fields::Fields;
pub use fill::{Fill, Row};
pub use finish::FilledBatch;
pub use job::Job;
pub use loader::{Epoch, Loader};
pub use sampler::{BoxError, Cursor, LastBatch, Plan, Rng, Sample, Sampler, State};
pub use stats::{Bottleneck, Stats};
pub use tensor::{Array, Tensor};
pub use {half, ndarray, sampler};

#[cfg(all(doctest, feature = "process"))]
#[doc = include_str!("../../docs/loading.md")]
mod manual {}
