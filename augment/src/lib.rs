//! Augments one image into the caller's buffer.
//!
//! A [`Transform`] is a step as data. A [`Recipe`] checks some steps, and draws them for one image into [`Op`]s, which are
//! plain numbers. [`render`] decodes what the ops reach and applies them. Crops, flips and one resize in a row are one pass.

mod box_rules;
mod boxes;
mod canvas;
#[doc(hidden)]
pub mod checks;
mod cropping;
mod custom;
mod destination;
mod draft;
mod error;
mod filter;
mod keypoints;
mod mean_image;
mod nesting;
mod noise;
mod op;
mod op_checks;
mod options;
mod padding;
mod painting;
mod policy;
mod recipe;
mod single;
mod step;
pub mod steps;
mod warping;

pub use box_rules::BoxRules;
pub use boxes::{KeepBox, is_in_pixels};
pub use canvas::Canvas;
pub use custom::Custom;
pub use destination::Destination;
pub use draft::Draft;
pub use error::{Error, Result};
pub use filter::{Filter, Kernel};
pub use image_decode::{self, Decoder, Image};
pub use keypoints::Keypoints;
pub use mean_image::MeanImage;
pub use op::{ColourOp, Erasure, Op, Scaling};
pub use padding::PadMode;
pub use pixels::{self, Layout, Rect, Size};
pub use policy::{Operation, PolicyStep};
pub use recipe::Recipe;
pub use sampler::{BoxError, Rng};
pub use single::{render, render_surveyed};
pub use steps::Transform;

#[cfg(doctest)]
#[doc = include_str!("../../docs/rendering.md")]
mod manual {}
