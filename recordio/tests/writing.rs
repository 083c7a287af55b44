//! Giving files their names, and text that must read back as it was written.
#![allow(missing_docs)]

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use recordio::storage::Output;
use recordio::{Error, Label, ListEntry, Overwrite, Reader, Writer, read_list, write_list};

fn output(path: &Path, overwrite: Overwrite) -> Output {
    let mut output = Output::create(path, overwrite).unwrap();
    output.write_all(b"new").unwrap();
    output
}

/// The text of each file whose name ends so.
fn texts(folder: &Path, end: &str) -> Vec<String> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let chosen = paths.filter(|path| path.is_file() && path.to_str().unwrap().ends_with(end));
    chosen.map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn a_failed_rename_puts_the_old_files_back_and_keeps_the_new_ones() {
    let folder = tempfile::tempdir().unwrap();
    let [rec, idx, obsolete] = ["a.rec", "a.idx", "a.seek"].map(|name| folder.path().join(name));
    [&idx, &obsolete].iter().for_each(|path| fs::write(path, "old").unwrap());
    let outputs = [&rec, &idx].map(|path| output(path, Overwrite::Yes));
    fs::create_dir_all(rec.join("in the way")).unwrap();

    let error = Output::commit_and_remove(outputs, &[obsolete]).unwrap_err().to_string();
    assert!(error.contains("is kept as") && error.contains("-a.rec.part"), "{error}");
    for (end, text) in [("a.idx", "old"), ("a.seek", "old"), ("-a.rec.part", "new"), ("-a.idx.part", "new")] {
        assert_eq!(texts(folder.path(), end), [text], "{end}");
    }
    assert_eq!(texts(folder.path(), "").len(), 4);
}

#[test]
fn a_name_that_was_taken_meanwhile_is_not_replaced_and_gets_no_index() {
    let folder = tempfile::tempdir().unwrap();
    let rec = folder.path().join("a.rec");
    let outputs = [&rec, &rec.with_extension("idx")].map(|path| output(path, Overwrite::No));
    fs::write(&rec, "theirs").unwrap();
    let error = Error::from(Output::commit(outputs).unwrap_err());
    assert!(matches!(&error, Error::Io { cause, .. } if cause.kind() == ErrorKind::AlreadyExists), "{error}");
    assert_eq!((texts(folder.path(), ".rec"), texts(folder.path(), ".idx").len()), (vec!["theirs".to_owned()], 0));
    assert_eq!(texts(folder.path(), ".part"), ["new", "new"]);
}

#[test]
fn open_files_with_long_paths_are_replaced_and_nothing_else_stays() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("d".repeat(150));
    fs::create_dir(&folder).unwrap();
    let [rec, idx, obsolete] = ["rec", "idx", "seek"].map(|end| folder.join(format!("{}.{end}", "n".repeat(250))));
    [&rec, &idx, &obsolete].iter().for_each(|path| fs::write(path, "old").unwrap());
    let reading = fs::File::open(&rec).unwrap();
    Output::commit_and_remove([&rec, &idx].map(|path| output(path, Overwrite::Yes)), &[obsolete]).unwrap();
    assert_eq!(std::io::read_to_string(reading).unwrap(), "old");
    assert_eq!(texts(&folder, ""), ["new", "new"]);
}

#[test]
fn a_key_that_would_read_back_as_another_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::create(folder.path().join("a.rec")).unwrap();
    ["\x1a", "\x1a7"].iter().for_each(|key| assert!(writer.write(*key, b"").is_err()));
    let kept = ["a\x1a", "a\\n", "\x1b[2J"];
    kept.iter().for_each(|key| _ = writer.write(*key, b"").unwrap());
    writer.finish().unwrap();
    let index = recordio::Index::read(folder.path().join("a.idx")).unwrap();
    assert!(index.iter().map(|(key, _)| key.to_string()).eq(kept));
}

#[test]
fn a_backslash_in_a_name_reads_back_where_it_separates_no_folders() {
    let folder = tempfile::tempdir().unwrap();
    let list = folder.path().join("a.lst");
    let paths = ["a\\b.jpg", "/c/a\\b.jpg", "a\\ ", "c/.//d.jpg", ".//d.jpg", "\x1b.jpg"];
    let entries = paths.map(|path| ListEntry { id: 0, labels: vec![1.0], path: path.to_owned() });
    write_list(fs::File::create(&list).unwrap(), &entries).unwrap();
    let wanted = paths.map(|path| path.replace(std::path::MAIN_SEPARATOR, "/"));
    assert_eq!(read_list(&list).unwrap().into_iter().map(|entry| entry.path).collect::<Vec<_>>(), wanted);

    fs::write(&list, "0\t1\t./photos\\a.jpg\n").unwrap();
    assert_eq!(read_list(&list).unwrap()[0].path, "./photos/a.jpg");
}

#[test]
fn a_label_past_the_range_of_float32_is_not_exact() {
    assert!(matches!(Label::exact(&[0.0, -1e39]), Err(Error::InexactLabel(_))));
}

#[test]
fn a_key_that_repeats_is_refused_and_the_writer_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let rec = folder.path().join("a.rec");
    let mut writer = Writer::create(&rec).unwrap();
    let keys = ["5", "9", "7", "text"];
    keys.iter().for_each(|key| _ = writer.write(*key, b"first").unwrap());
    for key in keys {
        let message = writer.write(key, b"second").unwrap_err().to_string();
        assert!(message.contains(&format!("the key {key} repeats")), "{message}");
    }
    writer.finish().unwrap();
    let reader = Reader::open(&rec).unwrap();
    assert!(reader.len() == 4 && keys.iter().all(|key| reader.get(*key).unwrap() == b"first"));
}

#[test]
fn a_writer_that_is_dropped_keeps_its_records_under_hidden_names() {
    let folder = tempfile::tempdir().unwrap();
    drop(Writer::create(folder.path().join("empty.rec")).unwrap());
    let mut writer = Writer::create(folder.path().join("a.rec")).unwrap();
    writer.write(7, b"mine").unwrap();
    drop(writer);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    assert_eq!(texts(folder.path(), "-a.idx.part"), ["7\t0\n"]);
    let mut paths = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
    let kept = paths.find(|path| path.to_str().unwrap().ends_with("-a.rec.part")).unwrap();
    assert_eq!(Reader::open(kept).unwrap().get(0).unwrap(), b"mine");
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions_from_the_first_byte_on() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    let modes = || -> Vec<u32> {
        let files = fs::read_dir(folder.path()).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777).collect()
    };
    fs::write(&path, "old").unwrap();
    for mode in [0o600, 0o664, 0o440] {
        fs::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
        let new = output(&path, Overwrite::Yes);
        assert_eq!(modes(), [mode, mode]);
        Output::commit([new]).unwrap();
        assert_eq!(modes(), [mode]);
    }
}
