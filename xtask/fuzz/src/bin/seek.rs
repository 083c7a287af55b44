//! `.seek` files. Whatever one holds, the batch must be the one that is made without it.
#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use imageiter::{Filter, ImageLoader, Size, Transform};
use recfeed_fuzz::file;

fn batch(rec: &Path) -> Vec<u8> {
    let (size, filter) = (Size::square(4), Filter::default());
    let crop = Transform::RandomResizedCrop { size, area: (0.1, 0.3), ratio: (1.0, 1.0), filter };
    let mut loader = ImageLoader::open(rec).unwrap().transforms([crop]).threads(0).build().unwrap();
    loader.iter().next().unwrap().unwrap().fields().tensors()[0].bytes().to_vec()
}

static WITHOUT: LazyLock<(PathBuf, Vec<u8>)> = LazyLock::new(|| {
    let rec = file("a.rec", include_bytes!("../../../../testdata/im2rec/main.rec"));
    let wanted = batch(&rec);
    (rec, wanted)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (rec, wanted) = &*WITHOUT;
    file("a.seek", input);
    assert!(batch(rec) == *wanted);
});
