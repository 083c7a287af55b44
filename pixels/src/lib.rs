//! Resampling, colour, warps, blur and storing, on buffers that the caller owns.
//!
//! An image is [`Planes`] of bytes. A [`Geometry`] folds crops, flips and one resize, and a [`Renderer`] does them in one
//! pass, straight into a [`Target`] of any number type and layout. Every processor gives the same bytes, and nothing is
//! allocated once the buffers have grown.
//!
//! ```
//! use pixels::{Geometry, Layout, Planes, Rect, Renderer, Resampling, Size, Target};
//!
//! let (size, mut planes) = (Size::new(64, 48), Planes::default());
//! planes.separate(&[255, 0, 51].repeat(size.area()), size, 3, Rect::whole(size));
//!
//! let mut geometry = Geometry::whole(size);
//! geometry.crop(Rect { left: 8, top: 0, size: Size::square(48) });
//! geometry.resize(Size::square(16), Resampling::default());
//!
//! let mut tensor = vec![0.0_f32; 3 * 16 * 16];
//! let mut target = Target::new(&mut tensor[..], Layout::Nchw, 3);
//! target.scale = [1.0 / 255.0; 4];
//! Renderer::default().render(&planes.input(), &geometry, &mut target);
//! assert_eq!((tensor[0], tensor[256]), (1.0, 0.0));
//! ```
//!
//! Sizes that do not fit together are the caller's mistake and panic, as an index past a slice does.

pub mod alpha;
mod blur;
mod border;
pub mod colour;
mod curve;
mod floats;
mod geometry;
mod input;
mod kernels;
mod lut;
mod mix;
mod planes;
mod resample;
mod rounding;
mod scratch;
mod size;
mod store;
mod target;
mod transpose;
mod warp;
mod weights;

pub use blur::Blur;
pub use border::Border;
pub use curve::{Curve, Resampling};
pub use geometry::Geometry;
pub use half;
pub use input::{Input, Plane};
pub use lut::Lut;
pub use planes::Planes;
pub use resample::Renderer;
pub use scratch::Scratch;
pub use size::{Rect, Size};
pub use target::{Layout, Means, Numbers, Target};
pub use warp::{Matrix, Warp, WarpStyle};

#[cfg(doctest)]
#[doc = include_str!("../../docs/pixels.md")]
mod manual {}
