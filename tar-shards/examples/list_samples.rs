//! Prints the key and the fields of each sample in some shards of PNGs and JPEGs.
//!
//! `cargo run --example list_samples -- 'train-{000..009}.tar'`. With no argument it lists a shard of drawn pictures.

use tar_shards::{Options, Progress, Reader, Subject};

const PICTURES: Subject = Subject {
    noun: "picture",
    extensions: &["jpg", "jpeg", "png"],
    rare_extensions: &[],
    other_extensions: &["cls", "txt", "json"],
    starts_as_one: |_| false,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let drawn = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/stored/shard.tar");
    let path = std::env::args_os().nth(1).unwrap_or(drawn.into());
    // An index beside the shards may have been written for another subject.
    let mut options = Options::default();
    options.always_scans = true;
    let files = options.find(&[path.into()])?.ok_or("these are no .tar files")?;
    for shard in Reader::open(&files, &PICTURES, &options, Progress::NONE)?.shards() {
        for number in 0..shard.len() {
            let sample = shard.read_headers(number)?;
            println!("{:?}: {:?}", sample.name(), sample.fields().collect::<Vec<_>>());
        }
    }
    Ok(())
}
