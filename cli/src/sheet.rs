//! The first batches of a loader as a picture.

use anyhow::{Result, ensure};
use imageiter::ndarray::Axis;
use imageiter::{Batch, Builder, DType, Encoding, Images, Layout};
use imagepack::{Panel, contact_sheet, contact_strips};

use crate::console::Bar;

/// At least one batch, and a PNG of them. One batch is a grid, and several are a row each.
pub fn of_first_batches(builder: Builder, count: usize) -> Result<(Vec<Batch<Images>>, Vec<u8>)> {
    let builder = builder.dtype(DType::U8).layout(Layout::Nhwc).bgr(false).prefetch(0);
    let mut loader = Bar::of_sizes().during(|progress| builder.build_with(progress))?;
    let batches: Vec<_> = loader.iter().take(count).collect::<Result<_, _>>()?;
    ensure!(!batches.is_empty(), "there are no records");
    let rows = batches.iter().map(|batch| (0..batch.ids().len()).map(|row| panels(batch, row)));
    let sheet = match count {
        1 => contact_sheet(&Vec::from_iter(rows.flatten()))?,
        _ => contact_strips(&Vec::from_iter(rows.map(|images| images.flatten().collect())))?,
    };
    let png = sheet.encode(Encoding::Png(6))?;
    Ok((batches, png))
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
