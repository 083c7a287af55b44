//! Tar shards. Each sample that a scan finds has an image, a label that is refused, or a link that leads nowhere.
#![no_main]

use imageiter::{Shards, Source};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(shards) = Shards::open(recfeed_fuzz::file("a.tar", input)) else { return };
    for index in 0..shards.len() {
        if let Err(error) = shards.read(index, &mut Vec::new()) {
            assert!(shards.label(index).is_err() || error.to_string().contains("is a link to"), "{error}");
        }
    }
});
