//! `.tidx` files. Whatever one holds, a sample is an error or one of the shard's own, with its own label.
#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use imageiter::{Label, Shards, Source};
use recfeed_fuzz::file;

type Samples = Vec<(Vec<u8>, Option<Label>)>;

fn samples(shard: &Path) -> Samples {
    let shards = Shards::open(shard).unwrap();
    let read = |index| {
        let _ = (shards.label(index), shards.extra(index, "txt", &mut Vec::new()), shards.describe(index));
        let mut buffer = Vec::new();
        let image = shards.read(index, &mut buffer).ok()?;
        // An index that hides the field `cls` gives no label, which is no wrong one.
        image.label.is_some().then(|| (image.bytes.to_vec(), image.label))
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
