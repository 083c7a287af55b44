//! `.tidx` files. Whatever one holds, a sample is an error or one of the shard's own, with its own label.
#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use imageiter::recordio::Header;
use imageiter::{Shards, Source};
use recfeed_fuzz::file;

type Samples = Vec<(Vec<u8>, Vec<f32>)>;

fn samples(shard: &Path) -> Samples {
    let (shards, mut header) = (Shards::open(shard).unwrap(), Header::default());
    let read = |index| {
        let _ = (shards.header(index), shards.extra(index, "txt", &mut Vec::new()), shards.describe(index));
        Some((shards.read(index, &mut header, &mut Vec::new()).ok()?.to_vec(), header.label.values().to_vec()))
    };
    (0..shards.len()).filter_map(read).collect()
}

static WITHOUT: LazyLock<(PathBuf, Samples)> = LazyLock::new(|| {
    let shard = file("a.tar", include_bytes!("../../../../testdata/stored/shard.tar"));
    let all = samples(&shard);
    (shard, all)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let ((shard, all), mut input) = (&*WITHOUT, input.to_vec());
    // A fuzzer would never find the checksum, so it is right in half of the inputs.
    if let Some((body, checksum)) = input.split_last_chunk_mut::<8>()
        && checksum[0] % 2 == 0
    {
        *checksum = twox_hash::XxHash3_64::oneshot(body).to_le_bytes();
    }
    file("a.tidx", &input);
    assert!(samples(shard).iter().all(|sample| all.contains(sample)));
});
