//! The files of the checkpoint store. Whatever they hold, a value is the one that was stored, or missing.
#![no_main]

use std::fs;

use imageiter::disk_cache::{DiskCache, Folder};

fn key(number: u8) -> u64 {
    (1 + u64::from(number)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn check_and_fill(folder: &std::path::Path) {
    let cache = DiskCache::open(Folder::at(folder), Some(10 << 20));
    for number in 0..8 {
        let (wanted, mut value) = (vec![number; 10 * usize::from(number)], Vec::new());
        match cache.get(key(number), &mut value) {
            Ok(()) => assert_eq!(value, wanted),
            Err(vacancy) => drop(vacancy.fill(&wanted)),
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("store");
    check_and_fill(&store);
    for entry in fs::read_dir(&store).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        // An index is mostly zeros, so the input changes only the bytes that are not.
        bytes.iter_mut().filter(|byte| **byte != 0).zip(input).for_each(|(byte, noise)| *byte ^= noise & (noise >> 4));
        bytes.truncate(bytes.len().saturating_sub(input.len() % 16));
        fs::write(path, bytes).unwrap();
    }
    check_and_fill(&store);
    check_and_fill(&store);
});
