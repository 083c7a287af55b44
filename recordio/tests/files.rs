//! Missing, cut and unfinished files, and several files as one.
#![allow(missing_docs)]

mod common;

use std::fs;

use common::{testdata, write};
use recordio::{Damage, Error, Key, Overwrite, Reader, StreamReader, Writer};

#[test]
fn a_missing_file_is_named_even_in_a_list() {
    let error = Reader::options().open([testdata("records/plain.rec"), testdata("records/gone.rec")]).unwrap_err();
    assert!(error.to_string().contains("gone.rec"), "{error}");
    assert!(Reader::open(testdata("records/gone*.rec")).unwrap_err().to_string().contains("no file matches"));
    assert!(Reader::open(testdata("lists")).unwrap_err().to_string().contains("no .rec file"));
}

#[test]
fn a_cut_file_is_an_error_with_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    write(&path, &[vec![1; 100], vec![2; 100]]);
    fs::File::options().write(true).open(&path).unwrap().set_len(150).unwrap();
    let reader = Reader::open(&path).unwrap();

    assert_eq!(reader.get(100).unwrap(), [1; 100]);
    let Error::Damaged { at, damage: Damage::Cut } = reader.get(103).unwrap_err() else { panic!("not a cut") };
    assert_eq!((at.path, at.offset, at.key), (Some(path.clone()), 108, Some(Key::Int(103))));
    let error = Reader::options().ignore_index().open([&path]).unwrap_err();
    assert!(error.to_string().contains("a.rec, record 1 at offset 108: the file is cut"), "{error}");
}

#[test]
fn a_stream_that_stops_between_the_parts_of_a_record_is_cut() {
    let first_part = [&common::MAGIC[..], &(1u32 << 29).to_le_bytes()].concat();
    let mut stream = StreamReader::new(&first_part[..]);
    assert!(matches!(stream.next(), Some(Err(Error::Damaged { damage: Damage::Cut, .. }))));
    assert!(stream.next().is_none());
}

#[test]
fn a_discarded_writer_leaves_the_old_files_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    write(&path, &[b"old".to_vec()]);
    assert!(matches!(Writer::create(&path), Err(Error::Exists(_))));

    let mut writer = Writer::create_with(&path, Overwrite::Yes).unwrap();
    writer.write(1, b"new").unwrap();
    assert!(writer.write("two\tcolumns", b"").is_err());
    drop(writer.discard_unless_finished());
    assert_eq!(Reader::open(&path).unwrap().get(100).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn a_list_a_folder_and_a_glob_read_as_one_file() {
    let folder = tempfile::tempdir().unwrap();
    let mut paths = Vec::new();
    for shard in (0..70).rev() {
        paths.insert(0, folder.path().join(format!("part-{shard:02}.rec")));
        write(&paths[0], &vec![vec![shard]; usize::from(shard % 3)]);
    }
    fs::remove_file(folder.path().join("part-04.idx")).unwrap();
    let wanted: Vec<u8> = (0..70).flat_map(|shard| vec![shard; usize::from(shard % 3)]).collect();
    for reader in
        [Reader::options().open(&paths), Reader::open(folder.path()), Reader::open(folder.path().join("part-*"))]
    {
        let reader = reader.unwrap();
        let found: Vec<u8> = (0..reader.len()).map(|index| reader.read(index, &mut Vec::new()).unwrap()[0]).collect();
        assert_eq!(found, wanted);
        assert_eq!(reader.location(1).unwrap().path.unwrap().file_name().unwrap(), "part-02.rec");
    }
}

#[test]
fn one_index_spans_joined_files() {
    let shards = [testdata("records/shard_a.rec"), testdata("records/shard_b.rec")];
    let joined = Reader::options().index(testdata("im2rec/main.idx")).open(shards).unwrap();
    let whole = Reader::open(testdata("im2rec/main.rec")).unwrap();
    (0..10).for_each(|key| assert_eq!(joined.get(key).unwrap(), whole.get(key).unwrap()));
}

#[test]
fn an_index_may_list_a_subset_in_any_order_and_the_last_of_a_key_wins() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    let offsets = write(&path, &[vec![0; 5000], vec![1; 9000], vec![2; 3], vec![3; 7]]);
    for [a, b] in [[5_i64, 6], [-4, 1 << 40]] {
        fs::write(path.with_extension("idx"), format!("{b}\t{}\n{a}\t{}\n{b}\t0\n", offsets[3], offsets[1])).unwrap();
        let reader = Reader::options().index(path.with_extension("idx")).open([&path]).unwrap();
        assert_eq!((reader.len(), reader.get(a).unwrap(), reader.get(b).unwrap()), (3, vec![1; 9000], vec![0; 5000]));
        assert!(matches!(reader.get(7_i64), Err(Error::NoSuchKey(Key::Int(7)))));
        assert!(matches!(reader.header(3), Err(Error::OutOfRange { index: 3, len: 3 })));
    }
}

#[test]
fn a_stale_index_never_leads_into_the_next_shard() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["a.rec", "b.rec"].map(|name| folder.path().join(name));
    write(&first, &[vec![1; 8], vec![2; 8]]);
    write(&second, &[vec![3; 8]]);
    fs::File::options().write(true).open(&first).unwrap().set_len(16).unwrap();

    let (reader, mut buffer) = (Reader::open(folder.path()).unwrap(), Vec::new());
    let error = reader.read(1, &mut buffer).unwrap_err().to_string();
    assert!(error.contains("a.rec") && error.contains("the .idx may be stale"), "{error}");
    assert_eq!(reader.read(2, &mut buffer).unwrap(), [3; 8]);
}

#[test]
fn what_systems_leave_behind_is_no_shard() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("a.REC"), &[vec![1]]);
    fs::create_dir(folder.path().join("__MACOSX")).unwrap();
    for litter in ["._a.rec", "__MACOSX/a.rec"] {
        fs::write(folder.path().join(litter), b"\0\x05\x16\x07").unwrap();
    }
    for path in [folder.path().to_owned(), folder.path().join("**/*")] {
        assert_eq!(Reader::open(path).unwrap().len(), 1);
    }
}

#[test]
fn keys_that_a_spreadsheet_saved_as_floats_are_integers() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    write(&path, &[vec![1; 8], vec![2; 8]]);
    fs::write(folder.path().join("a.idx"), "0.0\t0\n7.00\t16\n").unwrap();
    let reader = Reader::open(&path).unwrap();
    assert_eq!((reader.index().key(1), reader.get(7).unwrap()), (Some(Key::Int(7)), vec![2; 8]));
    assert_eq!(reader.get("7.00").unwrap(), [2; 8]);
}

#[test]
fn a_file_of_another_kind_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let files: [(&str, &[u8], &str); 4] = [
        ("a.csv", b"path,label\n", "a table in text"),
        ("a.parquet", b"PAR1....", "Parquet"),
        ("a.rec", b"version https://git-lfs", "Git LFS"),
        ("a.bin", b"anything", "no known kind"),
    ];
    for (name, start, kind) in files {
        std::fs::write(folder.path().join(name), start).unwrap();
        let message = Reader::open(folder.path().join(name)).unwrap_err().to_string();
        assert!(message.contains(name) && message.contains(kind) && !message.contains("magic"), "{message}");
    }
}
