//! Samples, indexes and damage, on shards of sound files.
#![allow(missing_docs)]

use std::fs;
use std::path::Path;

use tar_shards::{Error, Options, Progress, Reader, Shard, Subject};

const SOUNDS: Subject = Subject {
    noun: "sound",
    extensions: &["wav", "flac"],
    rare_extensions: &["au"],
    other_extensions: &["txt", "cls"],
    starts_as_one: |start| start.starts_with(b"RIFF"),
};

fn write_tar(path: &Path, members: &[(&str, &[u8])]) {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, *content).unwrap();
    }
    fs::write(path, archive.into_inner().unwrap()).unwrap();
}

fn open(path: &Path) -> Result<Shard, Error> {
    Shard::open(path, &SOUNDS, &Options::default(), Progress::NONE)
}

/// The key, the subject and the text of each sample.
fn contents(shard: &Shard) -> Vec<String> {
    let describe = |number: usize| {
        let mut buffer = Vec::new();
        let sample = shard.read(number, &mut buffer).unwrap();
        let text = |part| String::from_utf8_lossy(&buffer[part]).into_owned();
        let caption = sample.field("txt").unwrap().map(text).unwrap_or_default();
        format!("{} {} {caption}", sample.name(), text(sample.subject().unwrap()))
    };
    (0..shard.len()).map(describe).collect()
}

#[test]
fn a_sample_is_the_members_of_one_key_wherever_they_lie() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tar");
    let members: [(&str, &[u8]); 8] = [
        ("x/1.flac", b"second choice"),
        ("x/1.WAV", b"one"),
        ("x/2.bin", b"RIFF two"),
        ("x/._2.wav", b"litter"),
        ("x/2.cls", b"7\n"),
        ("x/3.txt", b"no sound"),
        ("x/1.txt", b"far away"),
        ("x/4.au", b"four"),
    ];
    write_tar(&path, &members);
    let shard = open(&path).unwrap();
    assert_eq!(contents(&shard), ["x/1 one far away", "x/2 RIFF two ", "x/4 four "]);
    assert_eq!([0, 1].map(|sample| shard.indexed_class(sample)), [None, Some(7)]);
    assert_eq!(shard.keys().unwrap(), ["x/1", "x/2", "x/4"]);
}

#[test]
fn a_reader_numbers_the_samples_of_its_shards_in_a_row() {
    let folder = tempfile::tempdir().unwrap();
    write_tar(&folder.path().join("s-0.tar"), &[("a.wav", b""), ("b.wav", b"")]);
    write_tar(&folder.path().join("s-1.tar"), &[]);
    write_tar(&folder.path().join("s-2.tar"), &[("c.wav", b""), ("c.txt", b"")]);
    let options = Options::default();
    let files = options.find(&[folder.path().join("s-{0..2}.tar")]).unwrap().unwrap();
    let reader = Reader::open(&files, &SOUNDS, &options, Progress::NONE).unwrap();
    assert_eq!([1, 2, 3].map(|index| reader.locate(index)), [Some((0, 1)), Some((2, 0)), None]);
    assert!(reader.fields().iter().eq(["txt", "wav"]));

    let stopped = Reader::open(&files, &SOUNDS, &options, Progress::new(&|done, _| done == 0));
    assert!(matches!(stopped, Err(Error::Stopped(_))));
}

#[test]
fn an_index_spares_the_scan_and_a_damaged_one_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tar");
    write_tar(&path, &[("a.wav", b"one"), ("b.wav", b"two"), ("a.txt", b"late")]);
    let scanned = open(&path).unwrap();
    let mut index = Vec::new();
    scanned.write_index(&mut index).unwrap();
    let index_path = Options::default().side_file(&path, "tidx").unwrap();
    fs::write(&index_path, &index).unwrap();

    let forbids_a_scan = Progress::new(&|_, _| false);
    assert_eq!(
        contents(&Shard::open(&path, &SOUNDS, &Options::default(), forbids_a_scan).unwrap()),
        contents(&scanned)
    );
    for place in 0..index.len() {
        let mut damaged = index.clone();
        damaged[place] ^= 0x40;
        fs::write(&index_path, damaged).unwrap();
        let shard = open(&path).unwrap();
        assert!(shard.fault_of_index().is_some() && contents(&shard) == contents(&scanned), "byte {place}");
    }
}

#[test]
fn a_cut_shard_and_a_doubled_field_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tar");
    write_tar(&path, &[("a.wav", b"one"), ("a.wav", b"again")]);
    assert!(open(&path).unwrap_err().to_string().ends_with(r#"the sample "a" has the field "wav" twice"#));

    write_tar(&path, &[("a.wav", b"one"), ("b.wav", b"two")]);
    let whole = fs::read(&path).unwrap();
    for len in (256..=2048).step_by(256) {
        fs::write(&path, &whole[..len]).unwrap();
        assert!(open(&path).unwrap_err().to_string().contains("is cut"), "{len} bytes");
    }
}
