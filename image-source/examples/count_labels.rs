//! Counts the images of each class, without decoding any.
//!
//! `cargo run --example count_labels -- photos/`. With no argument it counts a file of drawn pictures.

use std::collections::BTreeMap;

use image_source::classes::Census;
use image_source::{Options, Progress};

fn main() -> image_source::Result<()> {
    let drawn = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/im2rec/main.rec");
    let path = std::env::args_os().nth(1).unwrap_or(drawn.into());
    let source = Options::default().open(&[path.into()], Progress::NONE)?;
    let census = Census::take(&*source, None)?;
    let mut counts = BTreeMap::new();
    for class in (0..source.len()).filter_map(|index| census.class(index)) {
        *counts.entry(class).or_insert(0) += 1;
    }
    println!("{counts:?}, with the names {:?}", source.classes());
    Ok(())
}
