//! Parquet files, with their images, labels and other columns.
#![no_main]

use imageiter::Progress;
use imageiter::image_source::Options;
use recfeed_fuzz::file;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The library panics on some damage, which the reader catches and reports. The fuzzer's own hook would abort first.
    drop(std::panic::take_hook());
    let Ok(source) = Options::default().open(&[file("a.parquet", input)], Progress::NONE) else { return };
    for index in 0..source.len().min(16) {
        let _ = source.read(index, &mut Vec::new());
        for name in source.extras() {
            let _ = source.extra(index, &name, &mut Vec::new());
        }
    }
});
