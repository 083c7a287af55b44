//! Where crops go.

use pixels::{Rect, Size};
use sampler::Rng;

use crate::draft::Draft;

pub(crate) const TRIES: usize = 10;

fn margins(draft: &Draft, size: Size) -> (usize, usize) {
    (draft.size().width.saturating_sub(size.width), draft.size().height.saturating_sub(size.height))
}

pub(crate) fn in_the_middle(draft: &Draft, size: Size) -> Rect {
    let (across, down) = margins(draft, size);
    Rect { left: across / 2, top: down / 2, size }
}

pub(crate) fn anywhere(draft: &Draft, size: Size, rng: &mut Rng) -> Rect {
    let (across, down) = margins(draft, size);
    Rect { left: rng.below(across + 1), top: rng.below(down + 1), size }
}

/// A random place for the first of the sizes that `draw` gives that fits.
pub(crate) fn first_that_fits(draft: &Draft, rng: &mut Rng, mut draw: impl FnMut(&mut Rng) -> Size) -> Option<Rect> {
    let size = (0..TRIES).map(|_| draw(rng)).find(|&size| size.area() > 0 && draft.size().holds(size))?;
    Some(anywhere(draft, size, rng))
}

pub(crate) fn with_area(area: f64, ratio: f64) -> Size {
    Size::new((area * ratio).sqrt().round() as usize, (area / ratio).sqrt().round() as usize)
}

/// torchvision's random-resized-crop. If no draw fits, it is the largest middle part whose ratio is in range.
pub(crate) fn random_share(draft: &Draft, area: (f64, f64), ratio: (f64, f64), rng: &mut Rng) -> Rect {
    let whole = draft.size();
    let draw = |rng: &mut Rng| {
        with_area(whole.area() as f64 * rng.uniform(area.0, area.1), rng.uniform(ratio.0.ln(), ratio.1.ln()).exp())
    };
    if let Some(rect) = first_that_fits(draft, rng, draw) {
        return rect;
    }
    let width = whole.width as f64;
    let height = whole.height as f64;
    let ratio = (width / height).clamp(ratio.0, ratio.1);
    let side = |len: f64, most: usize| (len.round() as usize).clamp(1, most);
    in_the_middle(draft, Size::new(side(height * ratio, whole.width), side(width / ratio, whole.height)))
}
