//! Where crops go, and how large resizes are.

use pixels::{Border, Rect};

use super::filter::Filter;
use crate::draft::Draft;
use crate::error::require;
use crate::{Result, Rng, Size};

pub(super) const TRIES: usize = 10;

pub(super) fn with_short_side(size: Size, side: usize) -> Size {
    let short = size.width.min(size.height);
    Size::new(side.saturating_mul(size.width) / short, side.saturating_mul(size.height) / short)
}

/// First the height and then the width, each in `f32`, which is what gives MXNet's sizes.
pub(super) fn enlarge(draft: &mut Draft, needed: Size, filter: Filter, rng: &mut Rng) -> Result<()> {
    let filter = filter.choose(draft.size(), needed, rng);
    let in_proportion =
        |other: usize, from: usize, to: usize| ((to as f32 / from as f32 * other as f32) as usize).max(other);
    let Size { width, height } = draft.size();
    if height < needed.height {
        draft.resize(Size::new(in_proportion(width, height, needed.height), needed.height), filter)?;
    }
    let Size { width, height } = draft.size();
    if width < needed.width {
        draft.resize(Size::new(needed.width, in_proportion(height, width, needed.width)), filter)?;
    }
    Ok(())
}

fn margins(draft: &Draft, size: Size) -> (usize, usize) {
    (draft.size().width.saturating_sub(size.width), draft.size().height.saturating_sub(size.height))
}

fn in_the_middle(draft: &Draft, size: Size) -> Rect {
    let (across, down) = margins(draft, size);
    Rect { left: across / 2, top: down / 2, size }
}

fn anywhere(draft: &Draft, size: Size, rng: &mut Rng) -> Rect {
    let (across, down) = margins(draft, size);
    Rect { left: rng.below(across + 1), top: rng.below(down + 1), size }
}

pub(super) fn cut(draft: &mut Draft, Rect { left, top, size }: Rect) -> Result<()> {
    draft.crop(left, top, size)
}

pub(super) fn center(draft: &mut Draft, size: Size) -> Result<()> {
    cut(draft, in_the_middle(draft, size))
}

pub(super) fn random(draft: &mut Draft, size: Size, rng: &mut Rng) -> Result<()> {
    cut(draft, anywhere(draft, size, rng))
}

/// A random place for the first of the sizes that `draw` gives that fits.
fn first_that_fits(draft: &Draft, rng: &mut Rng, mut draw: impl FnMut(&mut Rng) -> Size) -> Option<Rect> {
    let size = (0..TRIES).map(|_| draw(rng)).find(|&size| size.area() > 0 && draft.size().holds(size))?;
    Some(anywhere(draft, size, rng))
}

pub(super) fn with_area(area: f64, ratio: f64) -> Size {
    Size::new((area * ratio).sqrt().round() as usize, (area / ratio).sqrt().round() as usize)
}

pub(super) fn random_share(draft: &Draft, area: (f64, f64), ratio: (f64, f64), rng: &mut Rng) -> Rect {
    let whole = draft.size();
    let draw = |rng: &mut Rng| {
        with_area(whole.area() as f64 * rng.uniform(area.0, area.1), rng.uniform(ratio.0.ln(), ratio.1.ln()).exp())
    };
    if let Some(rect) = first_that_fits(draft, rng, draw) {
        return rect;
    }
    let (width, height) = (whole.width as f64, whole.height as f64);
    let ratio = (width / height).clamp(ratio.0, ratio.1);
    let side = |len: f64, most: usize| (len.round() as usize).clamp(1, most);
    in_the_middle(draft, Size::new(side(height * ratio, whole.width), side(width / ratio, whole.height)))
}

/// MXNet's random-resized-crop, which may find none.
pub(super) fn random_area(draft: &Draft, area: (f64, f64), ratio: (f64, f64), rng: &mut Rng) -> Option<Rect> {
    let whole = draft.size().area() as f64;
    first_that_fits(draft, rng, |rng| {
        let size = with_area(whole * rng.uniform(area.0, area.1), rng.uniform(ratio.0, ratio.1));
        if rng.chance(0.5) { Size::new(size.height, size.width) } else { size }
    })
}

pub(super) fn random_side(
    draft: &mut Draft,
    (least, most): (usize, usize),
    centered: bool,
    rng: &mut Rng,
) -> Result<()> {
    require(draft.size().holds(Size::square(most)), || {
        format!("the image of {} is smaller than the largest crop, {most}", draft.size())
    })?;
    let size = Size::square(least + rng.below(most - least + 1));
    if centered { center(draft, size) } else { random(draft, size, rng) }
}

/// Places the image on a larger, plain one. The filler's alpha is 0.
pub(super) fn place(draft: &mut Draft, left: usize, top: usize, size: Size, fill: u8) -> Result<()> {
    draft.pad(left, top, size, Border::Constant([fill, fill, fill, 0]))
}

pub(super) fn expand(draft: &mut Draft, max_scale: f64, fill: u8, rng: &mut Rng) -> Result<()> {
    let (scale, Size { width, height }) = (rng.uniform(1.0, max_scale), draft.size());
    if scale < 1.05 {
        return Ok(());
    }
    let size = Size::new((width as f64 * scale) as usize, (height as f64 * scale) as usize);
    place(draft, rng.below(size.width - width + 1), rng.below(size.height - height + 1), size, fill)
}

pub(super) fn fit(draft: &mut Draft, size: Size, enlarge: bool, filter: Filter, rng: &mut Rng) -> Result<()> {
    let Size { width, height } = draft.size();
    if enlarge || !size.holds(draft.size()) {
        let fitted = Size::new(
            (size.height * width / height).clamp(1, size.width),
            (size.width * height / width).clamp(1, size.height),
        );
        draft.resize(fitted, filter.choose(draft.size(), fitted, rng))?;
    }
    let content = draft.size();
    place(draft, 0, 0, size, 0)?;
    draft.content = Some(content);
    Ok(())
}
