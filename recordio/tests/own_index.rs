//! The `.idx` beside a file never hides a record, whatever has happened to it.
#![allow(missing_docs)]

use std::fs;
use std::path::PathBuf;

use recordio::{Header, Key, Label, Overwrite, Reader, Writer};

struct Stored {
    _folder: tempfile::TempDir,
    rec: PathBuf,
    idx: PathBuf,
}

impl Stored {
    fn with_ids(ids: impl IntoIterator<Item = u64>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let stored = Self { rec: folder.path().join("a.rec"), idx: folder.path().join("a.idx"), _folder: folder };
        stored.write(ids);
        stored
    }

    fn write(&self, ids: impl IntoIterator<Item = u64>) {
        let mut writer = Writer::create_with(&self.rec, Overwrite::Yes).unwrap();
        for id in ids {
            let image = vec![1; 10 + id as usize * 37 % 101];
            writer.write(id, &Header::new(id, Label::default()).pack(&image)).unwrap();
        }
        writer.finish().unwrap();
    }

    fn lines(&self) -> Vec<String> {
        fs::read_to_string(&self.idx).unwrap().split_inclusive('\n').map(str::to_owned).collect()
    }

    fn append(&self, bytes: &[u8]) {
        fs::write(&self.rec, [&fs::read(&self.rec).unwrap(), bytes].concat()).unwrap();
    }
}

/// The id of each record, which must be its key too.
fn ids(reader: &Reader) -> Vec<u64> {
    let id = |index| {
        let id = Header::unpack(reader.read(index, &mut Vec::new()).unwrap()).unwrap().0.id;
        assert_eq!(reader.index().key(index), Some(Key::from(id)));
        id
    };
    (0..reader.len()).map(id).collect()
}

#[test]
fn an_index_that_is_cut_anywhere_gives_all_records() {
    let wanted = [40, 7, 23, 5, 19, 31, 2];
    let stored = Stored::with_ids(wanted);
    let whole = fs::read(&stored.idx).unwrap();
    for len in 0..whole.len() {
        fs::write(&stored.idx, &whole[..len]).unwrap();
        assert_eq!(ids(&Reader::open(&stored.rec).unwrap()), wanted, "{len}");
        assert_eq!(ids(&Reader::options().index(&stored.idx).open([&stored.rec]).unwrap()), wanted, "{len}");
    }
}

#[test]
fn a_line_that_is_missing_or_doubled_anywhere_gives_each_record_once() {
    let stored = Stored::with_ids(0..100);
    let lines = stored.lines();
    for line in 0..lines.len() {
        for changed in [[&lines[..line], &lines[line + 1..]], [&lines[..=line], &lines[line..]]] {
            fs::write(&stored.idx, changed.concat().concat()).unwrap();
            assert!(ids(&Reader::open(&stored.rec).unwrap()).into_iter().eq(0..100), "{line}");
        }
    }
}

#[test]
fn a_record_that_opening_has_missed_ends_the_reading() {
    let folder = tempfile::tempdir().unwrap();
    let rec = folder.path().join("a.rec");
    let mut writer = Writer::create(&rec).unwrap();
    let len_of = |key: usize| if key < 50 { 1000 } else { 8 };
    let mut offsets: Vec<u64> = (0..100).map(|key| writer.write(key, &vec![0; len_of(key)]).unwrap()).collect();
    writer.finish().unwrap();
    // Neither the keys nor the widths of the gaps point to it.
    offsets.remove(70);
    let mut lines: Vec<_> = offsets.iter().enumerate().map(|(key, offset)| format!("{key}\t{offset}\n")).collect();
    for _ in ["in order", "reversed"] {
        fs::write(rec.with_extension("idx"), lines.concat()).unwrap();
        let reader = Reader::open(&rec).unwrap();
        let errors: Vec<_> = (0..99).filter_map(|key| reader.get(key).err()).collect();
        let [error] = &errors[..] else { panic!("{errors:?}") };
        assert!(error.is_outage() && error.to_string().contains("leaves out the record"), "{error}");
        lines.reverse();
    }
}

#[test]
fn the_index_of_another_file_is_made_again() {
    for old_ids in [0..3, 0..10, 0..30] {
        let stored = Stored::with_ids(old_ids);
        let old = stored.lines().concat();
        stored.write(50..60);
        fs::write(&stored.idx, old).unwrap();
        assert!(ids(&Reader::open(&stored.rec).unwrap()).into_iter().eq(50..60));
    }
}

#[test]
fn an_index_that_is_named_may_choose_records() {
    let stored = Stored::with_ids(0..5);
    let lines = stored.lines();
    let start = stored.rec.with_file_name("start.idx");
    fs::write(&start, lines[..2].concat()).unwrap();
    fs::write(&stored.idx, [&*lines[0], &lines[3]].concat()).unwrap();
    assert_eq!(ids(&Reader::options().index(&start).open([&stored.rec]).unwrap()), [0, 1]);
    assert_eq!(ids(&Reader::options().index(&stored.idx).open([&stored.rec]).unwrap()), [0, 3]);
}

#[test]
fn padding_after_the_records_is_passed_over_and_half_a_record_is_refused() {
    let stored = Stored::with_ids(0..3);
    let half_a_record = fs::read(&stored.rec).unwrap()[..20].to_vec();
    stored.append(&[0; 512]);
    assert_eq!(ids(&Reader::open(&stored.rec).unwrap()), [0, 1, 2]);
    stored.append(&half_a_record);
    let message = Reader::open(&stored.rec).unwrap_err().to_string();
    assert!(message.contains("a.idx ends before") && message.contains("recfeed repair"), "{message}");
}
