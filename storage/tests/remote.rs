//! Objects on a server that is slow, fails and changes.

mod server;

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use server::{Answer, Server};
use storage::{Ahead, Object, Options, Storage, is_failure};
use tempfile::TempDir;

const LEN: usize = 1_000_003;

fn served(len: usize) -> (TempDir, Arc<Server>, Vec<u8>) {
    let (folder, mut bytes) = (tempfile::tempdir().unwrap(), vec![0; len]);
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    fs::write(folder.path().join("a.bin"), &bytes).unwrap();
    let server = Server::start(folder.path());
    (folder, server, bytes)
}

fn storage(cache: Option<(&Path, u64)>) -> Storage {
    let mut options = Options::default();
    options.patience = Duration::from_secs(2);
    if let Some((folder, size)) = cache {
        (options.cache, options.cache_size) = (Some(folder.to_owned()), size);
    }
    Storage::new(options)
}

fn read_at_random(object: &Object, bytes: &[u8], reads: usize) {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..reads {
        let start = rng.usize(..bytes.len());
        let mut found = vec![0; rng.usize(..50_000).min(bytes.len() - start)];
        object.read_exact_at(&mut found, start as u64).unwrap();
        assert!(found == bytes[start..][..found.len()], "{} bytes at {start}", found.len());
    }
}

fn whole(object: &Object) -> Vec<u8> {
    let mut found = Vec::new();
    object.reader(0).read_to_end(&mut found).unwrap();
    found
}

#[test]
fn passing_faults_are_tried_again() {
    let (_folder, server, bytes) = served(LEN);
    server.behave(|number| match number % 8 {
        0 => Answer::Status(503),
        2 => Answer::Status(429),
        4 | 5 => Answer::HalfOfBody,
        _ => Answer::Right,
    });
    let object = storage(None).open(server.url("a.bin")).unwrap();
    read_at_random(&object, &bytes, 30);
    assert!(whole(&object) == bytes);
}

#[test]
fn lasting_faults_are_failures_and_reading_goes_on_after_them() {
    let (_folder, server, bytes) = served(LEN);
    let object = storage(None).open(server.url("a.bin?signature=secret")).unwrap();
    let stall = Answer::Late(Duration::from_secs(60));
    for (answer, words) in
        [(Answer::Status(500), "500"), (Answer::Status(403), "403"), (Answer::WholeFile, "ranges"), (stall, "timeout")]
    {
        server.behave(move |_| answer);
        let error = object.read_exact_at(&mut [0; 10], 500_000).unwrap_err();
        assert!(is_failure(&error) && error.to_string().contains(words), "{answer:?}: {error}");
        assert!(!format!("{error} {error:?} {object:?}").contains("secret"));
    }
    server.behave(|_| Answer::Right);
    read_at_random(&object, &bytes, 5);
}

#[test]
fn a_replaced_object_is_never_mixed_with_the_old_one() {
    let (folder, server, _) = served(LEN);
    let (cache, path) = (tempfile::tempdir().unwrap(), folder.path().join("a.bin"));
    let storage = storage(Some((cache.path(), 1 << 30)));
    let object = storage.open(server.url("a.bin")).unwrap();
    object.read_exact_at(&mut [0; 10], 100_000).unwrap();
    fs::write(&path, vec![7; LEN]).unwrap();
    fs::File::options().write(true).open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();

    let error = object.read_exact_at(&mut [0; 10], 900_000).unwrap_err();
    assert!(is_failure(&error) && error.to_string().contains("replaced"), "{error}");
    assert!(whole(&storage.open(server.url("a.bin")).unwrap()) == vec![7; LEN]);
}

#[test]
fn announced_neighbours_share_a_request() {
    let (_folder, server, bytes) = served(LEN);
    let object = storage(None).open(server.url("a.bin")).unwrap();
    server.take_counts();
    let (mut near, mut far) = (Ahead::default(), Ahead::default());
    near.add(&object, 300_000..310_000);
    for start in (200_000..400_000).step_by(10_000).filter(|&start| start != 300_000) {
        far.add(&object, start..start + 10_000);
    }
    near.start();
    for start in [300_000, 200_000, 390_000] {
        let mut found = [0; 10_000];
        object.read_exact_at(&mut found, start as u64).unwrap();
        assert!(found == bytes[start..][..10_000]);
    }
    assert_eq!(server.take_counts(), (1, 200_000));
}

#[test]
fn the_cache_serves_another_storage_and_survives_damage() {
    let (_folder, server, bytes) = served(LEN);
    let cache = tempfile::tempdir().unwrap();
    let open = || storage(Some((cache.path(), 1 << 30))).open(server.url("a.bin")).unwrap();
    read_at_random(&open(), &bytes, 30);
    let object = open();
    server.take_counts();
    read_at_random(&object, &bytes, 30);
    assert_eq!(server.take_counts(), (0, 0));

    for file in fs::read_dir(cache.path()).unwrap().map(|entry| entry.unwrap().path()) {
        let mut content = fs::read(&file).unwrap();
        content.iter_mut().step_by(9001).for_each(|byte| *byte ^= 1);
        content.truncate(content.len() * 2 / 3);
        fs::write(file, content).unwrap();
    }
    read_at_random(&open(), &bytes, 30);
}

#[cfg(unix)]
#[test]
fn the_cache_is_its_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    let (folder, server, _) = served(LEN);
    let cache = folder.path().join("cache");
    let fetch = || whole(&storage(Some((&cache, 1 << 30))).open(server.url("a.bin")).unwrap());
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    fetch();
    let files: Vec<_> = fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!((mode(&cache), files.iter().map(|file| mode(file)).collect()), (0o700, vec![0o600; 2]));

    let pages = files.iter().find(|file| file.extension().is_some_and(|end| end == "pages1")).unwrap();
    fs::set_permissions(pages, PermissionsExt::from_mode(0o644)).unwrap();
    fetch();
    assert_eq!(mode(pages), 0o600);
}

#[test]
fn the_cache_keeps_to_its_size() {
    let (_folder, server, bytes) = served(30_000_000);
    let cache = tempfile::tempdir().unwrap();
    assert!(whole(&storage(Some((cache.path(), 10_000_000))).open(server.url("a.bin")).unwrap()) == bytes);
    let stored: u64 = fs::read_dir(cache.path()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum();
    assert!((4_000_000..=10_000_000).contains(&stored), "{stored}");
}

#[test]
fn missing_and_empty_objects_and_waits_that_are_given_up() {
    let (folder, server, _) = served(LEN);
    fs::write(folder.path().join("empty"), []).unwrap();
    let storage = storage(None);
    assert_eq!(storage.open(server.url("none")).unwrap_err().kind(), ErrorKind::NotFound);
    assert!(storage.open_if_there(server.url("none")).unwrap().is_none());
    assert!(whole(&storage.open(server.url("empty")).unwrap()).is_empty());

    let object = storage.open(server.url("a.bin")).unwrap();
    server.behave(|_| Answer::Late(Duration::from_secs(60)));
    let error = storage::giving_up_when(|| true, || object.read_exact_at(&mut [0], 500_000)).unwrap_err();
    assert!(error.to_string().contains("interrupted"), "{error}");
}
