//! Packs the images of a `.lst`, and says what the records hold.
//!
//! `cargo run --example pack_a_list -- LIST.lst ROOT OUT.rec`. With no arguments it packs drawn pictures, and keeps nothing.

use std::path::PathBuf;

use imagepack::Progress;
use imagepack::image_source::{BoxError, Files, Records};
use imagepack::pack::{Options, pack};

fn main() -> Result<(), BoxError> {
    let drawn = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../testdata/im2rec");
    let scratch = tempfile::tempdir()?;
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let list = arguments.next().unwrap_or(drawn.join("main.lst"));
    let root = arguments.next().unwrap_or(drawn.join("../images"));
    let rec = arguments.next().unwrap_or(scratch.path().join("drawn.rec"));

    pack(Files::list(list, root)?, &rec, &Options::default(), Progress::NONE)?;
    println!("{:#?}", imagepack::summarize_source(&Records::open(&rec)?, Progress::NONE)?);
    Ok(())
}
