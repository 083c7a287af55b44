//! `.idx` files, beside a sound `.rec`. Every key must be found again, and no offset may do harm.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use recfeed_fuzz::file;
use recordio::{Index, Reader, verify};

static REC: LazyLock<PathBuf> =
    LazyLock::new(|| file("a.rec", include_bytes!("../../../../testdata/records/insightface.rec")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let path = file("a.idx", input);
    assert_eq!(verify(&*REC, recordio::Progress::NONE).unwrap().lost_bytes, 0);
    let Ok(index) = Index::read(path) else { return };
    for (line, (key, _)) in index.iter().enumerate() {
        let found = index.find(&key).unwrap();
        assert!(found >= line && index.key(found) == Some(key));
    }
    let reader = Reader::options().images_only().open([&*REC]).unwrap();
    (0..reader.len().min(8)).for_each(|index| drop((reader.read(index, &mut Vec::new()), reader.header(index))));
});
