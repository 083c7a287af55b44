//! The fused pass, from planes to their target.
//!
//! For each line of the output it blends source rows, resamples the blend across, converts the colours, normalises and
//! stores. A line stays in the first-level cache all the way, and only output pixels pay for colour and normalising.

mod pass;

use std::mem;

use crate::geometry::AxisPlan;
use crate::input::Colours;
use crate::kernels::{self, Strip};
use crate::store::Store;
use crate::target::Lines;
use crate::weights::Weights;
use crate::{Geometry, Input, Lut, Plane, Planes, Rect, Size, Target, alpha};
use pass::{Pass, Tables};

/// Tables and buffers. Keep one for each thread.
#[derive(Default)]
pub struct Renderer {
    /// For whole planes, and for subsampled chroma.
    tables: [Tables; 2],
    /// Where the planes are reduced, the weights that whole ones would have: of luma and of chroma, across and down.
    unreduced: [[Weights; 2]; 2],
    blended: Vec<Strip>,
    lines: Lines,
    /// A result before it is transposed, and after.
    turned: [Planes; 2],
    /// A source and its result, with their colours weighed by alpha.
    weighed: [Planes; 2],
}

impl Renderer {
    /// Does what the geometry plans. The input must hold its [`reach`](Geometry::reach), and the target its size.
    ///
    /// A grey input gives equal colours, and a missing alpha is opaque. A grey target takes the first plane.
    /// Pillow's curves weigh colours by their alpha, so that what is hidden does not bleed into what shows.
    pub fn render(&mut self, input: &Input<'_>, geometry: &Geometry, target: &mut Target<'_>) {
        if input.planes().len() < 4 || target.channels < 4 || !geometry.averages() {
            return self.render_each_channel(input, geometry, target);
        }
        let reach = geometry.reach();
        let [mut source, mut result] = mem::take(&mut self.weighed);
        source.copy_from(input, reach);
        alpha::premultiply(&mut source);
        result.reshape(geometry.size(), 4);
        self.render_each_channel(&source.input().placed_at(reach.left, reach.top), geometry, &mut result.target());
        alpha::unpremultiply(&mut result);
        self.store(&result, None, target);
        self.weighed = [source, result];
    }

    fn render_each_channel(&mut self, input: &Input<'_>, geometry: &Geometry, target: &mut Target<'_>) {
        if !geometry.transposes() {
            return self.resample(input, geometry, target);
        }
        let ([mut sideways, mut upright], mut as_stored) = (mem::take(&mut self.turned), *geometry);
        as_stored.transpose();
        sideways.reshape(as_stored.size(), target.channels);
        self.resample(input, &as_stored, &mut sideways.target());
        sideways.transpose_into(&mut upright);
        self.store(&upright, None, target);
        self.turned = [sideways, upright];
    }

    /// Writes whole planes, through a table if there is one, into a target of their size and channels.
    pub fn store(&mut self, planes: &Planes, lut: Option<&Lut>, target: &mut Target<'_>) {
        assert_eq!(planes.channels(), target.channels, "the target has other channels");
        target.check_holds(planes.size());
        kernels::dispatch(Store { planes, lut, row: &mut self.blended, lines: &mut self.lines, target });
    }

    /// Replaces a rectangle of a target of `size`. `numbers` gets a channel and the room for one row of it, from the top
    /// on, and what it writes is neither scaled nor shifted.
    pub fn overwrite(
        &mut self,
        target: &mut Target<'_>,
        size: Size,
        rect: Rect,
        mut numbers: impl FnMut(usize, &mut [f32]),
    ) {
        target.check_holds(size);
        assert!(Rect::whole(size).covers(rect), "{rect:?} is not in {size}");
        self.lines.make_room(rect.size.width);
        for top in rect.rows() {
            for (channel, line) in self.lines.channels[..target.channels].iter_mut().enumerate() {
                numbers(channel, &mut bytemuck::cast_slice_mut(line)[..rect.size.width]);
            }
            target.write(&mut self.lines, size, Rect { top, ..rect });
        }
    }

    fn resample(&mut self, input: &Input<'_>, geometry: &Geometry, target: &mut Target<'_>) {
        target.check_holds(geometry.size());
        let count = input.planes().len().min(target.channels);
        let (halved, reductions) = match input.colours {
            Colours::YCbCr { halved, .. } if count > 1 => (halved, input.reductions),
            _ => ([None; 2], [input.reductions[0]; 2]),
        };
        let used = match reductions {
            [1, 1] => self.build_tables(geometry, halved),
            _ => self.build_reduced_tables(geometry, halved, reductions),
        };
        let mut planes = [Plane::default(); 4];
        for (number, (window, plane)) in planes.iter_mut().zip(input.planes()).enumerate().take(count) {
            let Tables { columns, rows } = &self.tables[number.min(used - 1)];
            *window = plane.starting_at(columns.weights.samples.start, rows.samples.start);
        }
        kernels::dispatch(Pass {
            tables: &mut self.tables[..used],
            blended: &mut self.blended,
            lines: &mut self.lines,
            planes: &planes[..count],
            colours: input.colours,
            target,
        });
    }

    /// Tells how many of the tables are in use.
    fn build_tables(&mut self, geometry: &Geometry, halved: [Option<usize>; 2]) -> usize {
        let ([x, y], [full, chroma]) = (geometry.axes(), &mut self.tables);
        full.columns.update(|weights| build(weights, x));
        build(&mut full.rows, y);
        if halved == [None; 2] {
            return 1;
        }
        chroma.columns.update(|weights| follow(weights, &full.columns.weights, x, halved[0]));
        follow(&mut chroma.rows, &full.rows, y, halved[1]);
        2
    }

    /// Tells how many of the tables are in use.
    fn build_reduced_tables(&mut self, geometry: &Geometry, halved: [Option<usize>; 2], factors: [usize; 2]) -> usize {
        let [luma, chroma] = &mut self.unreduced;
        for (axis, plan) in geometry.axes().into_iter().enumerate() {
            build(&mut luma[axis], plan);
            follow(&mut chroma[axis], &luma[axis], plan, halved[axis]);
        }
        let used = if halved == [None; 2] && factors[0] == factors[1] { 1 } else { 2 };
        for ((tables, [x, y]), factor) in self.tables[..used].iter_mut().zip(&self.unreduced).zip(factors) {
            tables.columns.update(|weights| weights.gather(x, factor));
            tables.rows.gather(y, factor);
        }
        used
    }
}

/// The weights of chroma, from those of pixels. Tells whether anything changed.
fn follow(weights: &mut Weights, full: &Weights, plan: AxisPlan, halved: Option<usize>) -> bool {
    match halved {
        Some(plane_len) => weights.halve(full, plane_len),
        None => build(weights, plan),
    }
}

/// Tells whether anything changed.
fn build(weights: &mut Weights, plan: AxisPlan) -> bool {
    let mut has_changed = false;
    kernels::vectorised(
        #[inline(always)]
        || has_changed = weights.build(plan),
    );
    has_changed
}

impl std::fmt::Debug for Renderer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Renderer").finish_non_exhaustive()
    }
}
