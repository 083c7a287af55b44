//! A batch as one picture, to look at.

use ndarray::{Array3, ArrayView2, ArrayView3, ArrayViewMut3, Zip, aview1, s};
use pixels::{Layout, Size};

use crate::decoded::Image;
use crate::error::Result;
use crate::images::Images;

const GAP: usize = 4;
const BOX_COLOURS: [[u8; 3]; 6] =
    [[0, 255, 0], [255, 0, 255], [0, 255, 255], [255, 255, 0], [255, 0, 0], [255, 255, 255]];

impl Images {
    /// All images side by side in one RGB picture, to look at. The dtype must be `uint8`.
    ///
    /// The views of an image stand next to each other, each with its boxes, and followed by its mask in false colours.
    pub fn contact_sheet(&self) -> Result<Image> {
        let mut views = Vec::new();
        for view in 0..self.form.views {
            let data = self.view::<u8>(view)?;
            views.push(if self.form.layout == Layout::Nchw { data.permuted_axes([0, 2, 3, 1]) } else { data });
        }
        let (count, panels) = (self.ids().len(), if self.masks(0).is_some() { 2 } else { 1 });
        let cell = Size::new(
            views.iter().map(|view| panels * (view.dim().2 + GAP)).sum(),
            views.iter().map(|view| view.dim().1 + GAP).max().unwrap_or(0),
        );
        let columns = ((count as f64 / (panels * views.len()) as f64).sqrt().ceil() as usize).max(1);
        let size = Size::new(columns * cell.width + GAP, count.div_ceil(columns) * cell.height + GAP);
        let mut sheet = Array3::from_elem((size.height, size.width, 3), 32);
        for row in 0..count {
            let (mut left, top) = (GAP + row % columns * cell.width, GAP + row / columns * cell.height);
            for (number, view) in views.iter().enumerate() {
                let (_, height, width, _) = view.dim();
                let mut panel = sheet.slice_mut(s![top..top + height, left..left + width, ..]);
                self.draw_image(view.slice(s![row, .., .., ..]), &mut panel);
                self.draw_boxes(row, &mut panel);
                left += width + GAP;
                if let Some(masks) = self.masks(number) {
                    draw_mask(
                        masks.slice(s![row, .., ..]),
                        sheet.slice_mut(s![top..top + height, left..left + width, ..]),
                    );
                    left += width + GAP;
                }
            }
        }
        Image::new(size, 3, sheet.into_raw_vec_and_offset().0)
    }

    fn draw_image(&self, image: ArrayView3<'_, u8>, panel: &mut ArrayViewMut3<'_, u8>) {
        let step = if self.form.bgr { -1 } else { 1 };
        panel.assign(&image.slice(s![.., .., ..image.dim().2.min(3);step]));
    }

    fn draw_boxes(&self, row: usize, panel: &mut ArrayViewMut3<'_, u8>) {
        let (height, width, _) = panel.dim();
        for object in self.objects(row) {
            let scale = [self.labels()[[row, 2]], self.labels()[[row, 1]]];
            let [left, top, right, bottom] =
                [0, 1, 2, 3].map(|n| ((object[1 + n] * scale[n % 2]) as usize).min([width, height][n % 2] - 1));
            let colour = aview1(&BOX_COLOURS[object[0] as usize % BOX_COLOURS.len()]);
            for (rows, columns) in [
                (top..=top, left..=right),
                (bottom..=bottom, left..=right),
                (top..=bottom, left..=left),
                (top..=bottom, right..=right),
            ] {
                panel.slice_mut(s![rows, columns, ..]).assign(&colour);
            }
        }
    }
}

/// Class 0 is black, and neighbouring numbers are far apart.
fn draw_mask(mask: ArrayView2<'_, i64>, mut panel: ArrayViewMut3<'_, u8>) {
    Zip::from(panel.lanes_mut(ndarray::Axis(2))).and(mask).for_each(|mut pixel, &class| {
        pixel.assign(&aview1(&[211, 83, 37].map(|step: i64| class.wrapping_mul(step) as u8)));
    });
}
