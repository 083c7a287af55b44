//! A folder's `metadata.csv` or `metadata.jsonl`. Each cell that it gives is JSON.
#![no_main]

use imageiter::image_source::ExtraForm;
use imageiter::{Files, Source};
use recfeed_fuzz::file;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let image = file("a.png", b"");
    let table = file(if input.starts_with(b"{") { "metadata.jsonl" } else { "metadata.csv" }, input);
    let files = Files::folder(image.parent().unwrap()).unwrap();
    let _ = files.label(0);
    for name in files.extras().iter().filter(|name| files.extra_form(name) == ExtraForm::Json) {
        let mut cell = Vec::new();
        if files.extra(0, name, &mut cell).is_ok() {
            serde_json::from_slice::<serde_json::Value>(&cell).unwrap();
        }
    }
    std::fs::remove_file(table).unwrap();
});
