//! Tar shards. Each sample that a scan finds has an image, or a label that is refused.
#![no_main]

use imageiter::recordio::Header;
use imageiter::{Shards, Source};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(shards) = Shards::open(recfeed_fuzz::file("a.tar", input)) else { return };
    for index in 0..shards.len() {
        let is_read = shards.read(index, &mut Header::default(), &mut Vec::new()).is_ok();
        assert!(is_read || shards.header(index).is_err());
    }
});
