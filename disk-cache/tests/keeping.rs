//! What is stored is found, and whatever happens to the files, nothing else is.
#![allow(missing_docs)]

use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use disk_cache::{DiskCache, Folder, Refusal};

fn entry(number: u64) -> (u64, Vec<u8>) {
    let key = twox_hash::XxHash3_64::oneshot(&number.to_le_bytes());
    (key, key.to_le_bytes().into_iter().cycle().take(key as usize % 300).collect())
}

/// Stores what is missing, and gives the number of values that were found and the last refusal.
fn visit(cache: &DiskCache, numbers: Range<u64>) -> (u64, Option<Refusal>) {
    let mut outcome = (0, None);
    let mut found = Vec::new();
    for (key, value) in numbers.map(entry) {
        match cache.get(key, &mut found) {
            Ok(()) => {
                assert_eq!(found, value);
                outcome.0 += 1;
            }
            Err(vacancy) => outcome.1 = vacancy.fill(&value).err().or(outcome.1),
        }
    }
    outcome
}

fn open(place: impl AsRef<Path>, limit: u64) -> DiskCache {
    DiskCache::open(Folder::at(place), Some(limit))
}

fn files(place: impl AsRef<Path>) -> Vec<PathBuf> {
    fs::read_dir(place).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn it_grows_and_keeps_everything() {
    let place = tempfile::tempdir().unwrap();
    assert_eq!(visit(&open(&place, 8_000_000), 0..10_000), (0, None));
    assert_eq!(visit(&open(&place, 8_000_000), 0..10_000), (10_000, None));
    assert!(files(&place).len() >= 5);
}

#[test]
fn the_first_version_opens_and_is_written_as_it_was() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/stored/disk-cache-v1");
    let [old, new] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    for file in files(&stored) {
        fs::copy(&file, old.path().join(file.file_name().unwrap())).unwrap();
    }
    assert_eq!(visit(&open(&old, 1 << 20), 0..20), (20, None));
    visit(&open(&new, 1 << 20), 0..20);
    let values =
        |place: &Path| fs::read(files(place).iter().find(|file| file.extension().unwrap() == "values1").unwrap());
    assert!(values(new.path()).unwrap() == values(&stored).unwrap());
}

#[test]
fn a_full_cache_keeps_what_is_used_and_drops_what_has_long_been_unused() {
    const LIMIT: u64 = 500_000;
    let place = tempfile::tempdir().unwrap();
    assert_eq!(visit(&open(&place, LIMIT), 0..5000), (0, Some(Refusal::Full)));
    let (kept, _) = visit(&open(&place, LIMIT), 0..5000);
    assert!(kept > 2000 && visit(&open(&place, LIMIT), 0..5000).0 >= kept);

    let last_week = SystemTime::now() - Duration::from_secs(7 * 24 * 60 * 60);
    for file in files(&place) {
        File::options().write(true).open(file).unwrap().set_modified(last_week).unwrap();
    }
    assert_eq!(visit(&open(&place, LIMIT), 0..100).0, 100);
    assert_eq!(visit(&open(&place, LIMIT), 9000..10_000), (0, None));
    assert_eq!(visit(&open(&place, LIMIT), 9000..10_000).0, 1000);
    assert_eq!(visit(&open(&place, LIMIT), 0..100).0, 100);
    assert!(Folder::at(&place).usage().unwrap().bytes <= LIMIT);
}

#[test]
fn damage_loses_values_and_they_are_stored_again() {
    let mut lost = 0;
    for seed in 0..30 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let place = tempfile::tempdir().unwrap();
        let running = open(&place, 1 << 24);
        visit(&running, 0..500);
        for file in files(&place) {
            let mut bytes = fs::read(&file).unwrap();
            let len = bytes.len();
            match rng.u8(..5) {
                0 => bytes.truncate(rng.usize(..len)),
                1 => rng.fill(&mut bytes),
                2 => bytes.rotate_left(16),
                3 => (0..300).for_each(|_| bytes[rng.usize(..len)] ^= 1 << rng.u8(..8)),
                _ => {
                    fs::remove_file(&file).unwrap();
                    continue;
                }
            }
            fs::write(file, bytes).unwrap();
        }
        lost += 500 - visit(&running, 0..500).0;
        drop(running);
        visit(&open(&place, 1 << 24), 0..500);
        assert_eq!(visit(&open(&place, 1 << 24), 0..500), (500, None), "seed {seed}");
    }
    assert!(lost > 5000);
}

#[test]
fn clearing_leaves_other_files_and_a_place_that_is_no_folder_is_refused() {
    let place = tempfile::tempdir().unwrap();
    let notes = place.path().join("recfeed-notes.txt");
    fs::write(&notes, "mine").unwrap();
    visit(&open(&place, 1 << 20), 0..10);
    Folder::at(&place).clear().unwrap();
    assert_eq!(files(&place), std::slice::from_ref(&notes));
    for path in [notes.clone(), notes.join("within")] {
        assert_eq!(visit(&open(path, 1 << 20), 0..10), (0, Some(Refusal::Unwritable)));
    }
}

#[cfg(unix)]
#[test]
fn a_folder_that_others_can_write_to_is_not_trusted() {
    use std::os::unix::fs::PermissionsExt;
    let place = tempfile::tempdir().unwrap();
    let private = Folder::at(&place);
    visit(&open(&place, 1 << 20), 0..10);
    fs::set_permissions(&place, PermissionsExt::from_mode(0o777)).unwrap();
    assert_eq!(visit(&DiskCache::open(private, None), 0..10), (0, Some(Refusal::Unwritable)));
    assert_eq!(visit(&open(&place, 1 << 20), 0..10), (0, None));
    assert_eq!(fs::metadata(Folder::at(&place).path()).unwrap().permissions().mode() & 0o777, 0o700);
}

const CHILDS_FOLDER: &str = "DISK_CACHE_TEST_FOLDER";

#[test]
fn writers_may_race_and_be_killed() {
    if let Some(place) = std::env::var_os(CHILDS_FOLDER) {
        visit(&open(place, 1 << 24), 0..u64::MAX);
    }
    let place = tempfile::tempdir().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg("writers_may_race").env(CHILDS_FOLDER, place.path()).stdout(Stdio::null());
    // An emulator may not run the test program as a child.
    let children: Vec<_> = (0..3).filter_map(|_| command.spawn().ok()).collect();
    let cache = open(&place, 1 << 24);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| visit(&cache, 0..5000));
        }
    });
    for mut child in children {
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let cache = open(&place, 1 << 26);
    assert!(visit(&cache, 0..5000).0 > 4000);
    assert_eq!(visit(&cache, 0..5000), (5000, None));
}
