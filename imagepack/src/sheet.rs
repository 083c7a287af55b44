//! Images side by side as one picture, to look at.

use image_decode::{Image, Size};
use image_source::Result;
use ndarray::{Array3, ArrayView2, ArrayView3, ArrayViewMut3, Axis, Zip, aview1, s};

use crate::error::{invalid, require};

const GAP: usize = 4;
const BOX_COLOURS: [[u8; 3]; 6] =
    [[0, 255, 0], [255, 0, 255], [0, 255, 255], [255, 255, 0], [255, 0, 0], [255, 255, 255]];

/// One view of one image on a [`contact_sheet`].
#[derive(Clone, Debug)]
pub struct Panel<'a> {
    /// Of shape (height, width, channels), in grey, RGB or RGBA.
    pub image: ArrayView3<'a, u8>,
    /// The class of each box, and its left, top, right and bottom in pixels.
    pub boxes: Vec<(usize, [usize; 4])>,
    /// Of the same height and width. It follows the image in false colours.
    pub mask: Option<ArrayView2<'a, i64>>,
}

/// Lays out images in a grid, in RGB. Each is a list of panels, which stand next to each other.
pub fn contact_sheet(images: &[Vec<Panel<'_>>]) -> Result<Image> {
    let pictures_in_cell: usize = images.first().into_iter().flatten().map(pictures).sum();
    grid(images, ((images.len() as f64 / pictures_in_cell.max(1) as f64).sqrt().ceil() as usize).max(1))
}

/// As [`contact_sheet`], with each list of panels in a row of its own.
pub fn contact_strips(rows: &[Vec<Panel<'_>>]) -> Result<Image> {
    grid(rows, 1)
}

fn pictures(panel: &Panel<'_>) -> usize {
    1 + usize::from(panel.mask.is_some())
}

fn grid(images: &[Vec<Panel<'_>>], columns: usize) -> Result<Image> {
    let all = || images.iter().flatten();
    let fits = |panel: &Panel<'_>| {
        let (height, width, channels) = panel.image.dim();
        height * width > 0
            && matches!(channels, 1 | 3 | 4)
            && panel.mask.is_none_or(|mask| mask.dim() == (height, width))
    };
    require(all().all(fits), || {
        "a panel is empty, has other than 1, 3 or 4 channels, or does not fit its mask".to_owned()
    })?;

    let width_of =
        |panels: &Vec<Panel<'_>>| panels.iter().map(|panel| pictures(panel) * (panel.image.dim().1 + GAP)).sum();
    let cell = Size::new(
        images.iter().map(width_of).max().unwrap_or(0),
        all().map(|panel| panel.image.dim().0 + GAP).max().unwrap_or(0),
    );
    let size = Size::new(columns * cell.width + GAP, images.len().div_ceil(columns) * cell.height + GAP);
    let mut sheet = Array3::from_elem((size.height, size.width, 3), 32);
    for (number, panels) in images.iter().enumerate() {
        let mut left = GAP + number % columns * cell.width;
        let top = GAP + number / columns * cell.height;
        for panel in panels {
            let (height, width, _) = panel.image.dim();
            draw_image(panel, sheet.slice_mut(s![top..top + height, left..left + width, ..]));
            left += width + GAP;
            if let Some(mask) = panel.mask {
                draw_mask(mask, sheet.slice_mut(s![top..top + height, left..left + width, ..]));
                left += width + GAP;
            }
        }
    }
    Image::new(size, 3, sheet.into_raw_vec_and_offset().0).map_err(invalid)
}

fn draw_image(panel: &Panel<'_>, mut out: ArrayViewMut3<'_, u8>) {
    let (height, width, channels) = panel.image.dim();
    out.assign(&panel.image.slice(s![.., .., ..channels.min(3)]));
    for &(class, corners) in &panel.boxes {
        let [left, top, right, bottom] = [0, 1, 2, 3].map(|side| corners[side].min([width, height][side % 2] - 1));
        let colour = aview1(&BOX_COLOURS[class % BOX_COLOURS.len()]);
        for row in [top, bottom] {
            out.slice_mut(s![row, left..=right, ..]).assign(&colour);
        }
        for column in [left, right] {
            out.slice_mut(s![top..=bottom, column, ..]).assign(&colour);
        }
    }
}

/// Class 0 is black, and neighbouring numbers are far apart.
fn draw_mask(mask: ArrayView2<'_, i64>, mut panel: ArrayViewMut3<'_, u8>) {
    Zip::from(panel.lanes_mut(Axis(2))).and(mask).for_each(|mut pixel, &class| {
        pixel.assign(&aview1(&[211, 83, 37].map(|step: i64| class.wrapping_mul(step) as u8)));
    });
}
