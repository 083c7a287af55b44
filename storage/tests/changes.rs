//! Files that change after they were opened.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::SystemTime;

use storage::{Object, Storage, is_failure};

const SHORT: usize = 10_000;
const LONG: usize = 3 << 20;

/// It is dated back, so that a change within one tick of the clock shows too.
fn opened(path: &Path, len: usize) -> Object {
    let mut file = File::create(path).unwrap();
    file.write_all(&vec![1; len]).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    Storage::default().open(path).unwrap()
}

fn to_write(path: &Path) -> File {
    File::options().write(true).open(path).unwrap()
}

fn first_byte(object: &Object) -> std::io::Result<u8> {
    let mut byte = [0];
    object.read_exact_at(&mut byte, 0).map(|()| byte[0])
}

#[test]
fn a_change_in_place_is_a_failure_of_the_storage() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    let changes: [fn(&Path, usize); 4] = [
        |path, len| fs::write(path, vec![2; len]).unwrap(),
        |path, len| fs::write(path, vec![2; 2 * len]).unwrap(),
        |path, len| to_write(path).set_len(len as u64 - 1).unwrap(),
        |path, len| {
            let mut file = to_write(path);
            file.seek(SeekFrom::Start(len as u64 / 2)).and_then(|_| file.write_all(&[2])).unwrap();
        },
    ];
    for len in [SHORT, LONG] {
        for change in changes {
            let object = opened(&path, len);
            let mut stream = Storage::default().stream(&path).unwrap();
            change(&path, len);
            let errors = [first_byte(&object).unwrap_err(), stream.read(&mut [0]).unwrap_err()];
            for error in errors.into_iter().chain([object.check().unwrap_err()]) {
                assert!(is_failure(&error) && error.to_string().contains("changed since it was opened"), "{error}");
            }
        }
    }
}

#[test]
fn what_leaves_the_data_as_it_was_stops_no_reading() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    let touched = opened(&path, SHORT);
    to_write(&path).set_modified(SystemTime::now()).unwrap();
    assert_eq!(first_byte(&touched).unwrap(), 1);

    for len in [SHORT, LONG] {
        let object = opened(&path, len);
        fs::set_permissions(&path, path.metadata().unwrap().permissions()).unwrap();
        assert_eq!(first_byte(&object).unwrap(), 1);
        File::options().append(true).open(&path).unwrap().write_all(&[2]).unwrap();
        assert_eq!(first_byte(&object).unwrap(), 1);

        let successor = folder.path().join("b");
        fs::write(&successor, [3]).unwrap();
        // Wine and old Windows refuse to replace a file that is open.
        assert!(fs::rename(&successor, &path).is_ok() || cfg!(windows));
        assert_eq!(first_byte(&object).unwrap(), 1);
    }
}
