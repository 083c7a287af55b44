//! The first batch of a loader as a picture.

use anyhow::{Context, Result};
use imageiter::ndarray::Axis;
use imageiter::{Batch, Builder, DType, Encoding, Images, Layout};
use imagepack::{Panel, contact_sheet};

/// The batch, and a PNG of it.
pub fn of_first_batch(builder: Builder) -> Result<(Batch<Images>, Vec<u8>)> {
    let mut loader = builder.dtype(DType::U8).layout(Layout::Nhwc).bgr(false).prefetch(0).build()?;
    let batch = loader.iter().next().context("there are no records")??;
    let images: Vec<_> = (0..batch.ids().len()).map(|row| panels(&batch, row)).collect();
    let png = contact_sheet(&images)?.encode(Encoding::Png(6))?;
    Ok((batch, png))
}

fn panels(batch: &Images, row: usize) -> Vec<Panel<'_>> {
    let panel = |view: usize| {
        let image = batch.view::<u8>(view).ok()?.index_axis_move(Axis(0), row);
        let mask = batch.masks(view).map(|masks| masks.index_axis_move(Axis(0), row));
        Some(Panel { image, boxes: boxes(batch, row), mask })
    };
    (0..).map_while(panel).collect()
}

fn boxes(batch: &Images, row: usize) -> Vec<(usize, [usize; 4])> {
    let in_pixels = |object: &[f32]| {
        // A row of detection labels starts with the channels, the height and the width.
        let sides = [batch.labels()[[row, 2]], batch.labels()[[row, 1]]];
        (object[0] as usize, [0, 1, 2, 3].map(|side| (object[1 + side] * sides[side % 2]) as usize))
    };
    batch.objects(row).map(in_pixels).collect()
}
