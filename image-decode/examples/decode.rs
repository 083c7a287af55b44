//! Decodes one image, with EXIF orientation ignored, and writes it as a PNG.
//!
//! `cargo run --release --example decode -- IN OUT.png`. With no arguments it only describes a drawn picture.

use image_decode::{Decoder, Encoding};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let input = arguments.next().unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/formats/cmyk.jpg").into());
    let image = Decoder::default().exif(false).decode(&std::fs::read(input)?).map_err(|error| error.to_string())?;
    println!("{image:?}");
    if let Some(output) = arguments.next() {
        std::fs::write(output, image.encode(Encoding::Png(1))?)?;
    }
    Ok(())
}
