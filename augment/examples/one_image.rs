//! Decodes and augments one image into a buffer of your own, with no loader.
//!
//! `cargo run --release --example one_image -- PHOTO.jpg`. With no argument it takes a drawn picture.

use augment::steps::Normalize;
use augment::{BoxError, Decoder, Destination, Filter, Layout, Recipe, Rng, Size, Transform};

fn main() -> Result<(), BoxError> {
    let drawn = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/formats/cmyk.jpg");
    let bytes = std::fs::read(std::env::args_os().nth(1).unwrap_or(drawn.into()))?;

    let size = Size::square(224);
    let recipe = Recipe::new(&[
        Transform::RandomResizedCrop { size, area: (0.08, 1.0), ratio: (0.75, 4.0 / 3.0), filter: Filter::default() },
        Transform::FlipHorizontal { probability: 0.5 },
        Transform::Normalize(Normalize::imagenet()),
    ])?;
    let decoder = Decoder::default();
    let ops = recipe.draw(decoder.size(&bytes)?, &mut Rng::new(7))?;

    let mut tensor = vec![0.0_f32; 3 * size.area()];
    augment::render(&bytes, &decoder, [(&ops[..], Destination::new(&mut tensor[..], size, Layout::Nchw))])?;
    println!("{ops:?} start with {:?}", &tensor[..4]);
    Ok(())
}
