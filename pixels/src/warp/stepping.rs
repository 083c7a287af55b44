//! Pillow's nearest pixels for a resize. It adds up its steps, and the rounding of that sum decides the ties.

use super::Warp;
use crate::Planes;

impl Warp {
    pub(super) fn by_steps(&self, from: &Planes, to: &mut Planes) {
        let [[across, _, left], [_, down, top]] = self.backward;
        let source = from.size();
        for ((from, to), fill) in from.iter().zip(to.iter_mut()).zip(self.fill) {
            for (out, y) in to.chunks_exact_mut(self.size.width).zip(picks(top, down, source.height)) {
                let Some(y) = y else {
                    out.fill(fill);
                    continue;
                };
                let row = &from[y * source.width..][..source.width];
                for (out, x) in out.iter_mut().zip(picks(left, across, source.width)) {
                    *out = x.map_or(fill, |x| row[x]);
                }
            }
        }
    }
}

/// The sample that each output takes, or `None` where it lies outside.
fn picks(start: f64, step: f64, len: usize) -> impl Iterator<Item = Option<usize>> {
    let places = std::iter::successors(Some(start + step * 0.5), move |place| Some(place + step));
    places.map(move |place| (0.0..len as f64).contains(&place).then_some(place as i64 as usize))
}
