//! The files that MXNet 1.9.1 wrote.
#![allow(missing_docs)]

mod common;

use std::fs;

use common::{expected, testdata};
use recordio::{Header, Index, Key, KeyBy, Label, Reader, StreamReader, StreamWriter, Writer};
use serde_json::Value;
use sha2::{Digest, Sha256};

fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn key(value: &Value) -> Key {
    value.as_str().map_or_else(|| Key::from(value.to_string().as_str()), Key::from)
}

fn files() -> Vec<(String, Value)> {
    let files: Vec<_> = expected()["files"].as_object().unwrap().clone().into_iter().collect();
    assert!(files.len() > 15);
    files
}

#[test]
fn every_file_reads_as_expected_in_order_and_by_key() {
    for (name, file) in files() {
        let wanted = file["records"].as_array().unwrap();
        let mut stream = StreamReader::open(testdata(&name)).unwrap();
        let reader = Reader::open(testdata(&name)).unwrap();
        assert_eq!(reader.len(), wanted.len(), "{name}");
        for (index, want) in wanted.iter().enumerate() {
            assert_eq!(want["offset"], stream.offset(), "{name}");
            let record = stream.read().unwrap().unwrap();
            assert_eq!((&want["length"], &want["sha256"]), (&record.len().into(), &sha256(record).into()), "{name}");
            assert_eq!(reader.read(index, &mut Vec::new()).unwrap(), record, "{name}");
            if file["index"].is_string() {
                assert_eq!(reader.index().key(index), Some(key(&file["keys"][index])), "{name}");
                assert_eq!(reader.get(key(&want["key"])).unwrap(), record, "{name}");
            }
            if file["has_headers"] == true {
                let (header, payload) = Header::unpack(record).unwrap();
                let number = |value: &Value| value.as_f64().unwrap() as f32;
                let label = match &want["label"] {
                    Value::Array(values) => Label::Vector(values.iter().map(number).collect()),
                    value => Label::Scalar(number(value)),
                };
                assert_eq!(
                    header,
                    Header { label, id: want["id"].as_u64().unwrap(), id2: want["id2"].as_u64().unwrap() }
                );
                assert_eq!(want["payload_sha256"], sha256(payload), "{name}");
                assert_eq!(reader.header(index).unwrap(), header, "{name}");
                assert_eq!(header.pack(payload), record, "{name}");
            }
        }
        assert!(stream.read().unwrap().is_none(), "{name}");
    }
}

#[test]
fn writing_the_same_records_gives_mxnets_bytes() {
    let folder = tempfile::tempdir().unwrap();
    for (number, (name, file)) in files().into_iter().enumerate() {
        let copy = folder.path().join(format!("{number}.rec"));
        let reader = Reader::open(testdata(&name)).unwrap();
        let (mut writer, mut stream) = (Writer::create(&copy).unwrap(), StreamWriter::new(Vec::new()));
        for (key, offset) in reader.index().iter() {
            let record = reader.get(&key).unwrap();
            assert_eq!((writer.write(key, &record).unwrap(), stream.write(&record).unwrap()), (offset, offset));
        }
        writer.finish().unwrap();
        assert_eq!(file["sha256"], sha256(&fs::read(&copy).unwrap()), "{name}");
        assert_eq!(file["sha256"], sha256(&stream.into_inner()), "{name}");
        if let Some(index) = file["index"].as_str() {
            assert_eq!(fs::read(copy.with_extension("idx")).unwrap(), fs::read(testdata(index)).unwrap(), "{name}");
        }
    }
}

#[test]
fn a_built_index_equals_mxnets() {
    for (rec, key_by, idx) in [
        ("records/magic.rec", KeyBy::Position, "records/magic.rec2idx.idx"),
        ("records/sparse_keys.rec", KeyBy::Position, "records/sparse_keys.rec2idx.idx"),
        ("records/insightface.rec", KeyBy::HeaderId, "records/insightface.idx"),
        ("records/magic_in_jpeg.rec", KeyBy::HeaderId, "records/magic_in_jpeg.idx"),
    ] {
        let mut text = Vec::new();
        Index::build(testdata(rec), key_by, recordio::Progress::NONE).unwrap().write_to(&mut text).unwrap();
        assert_eq!(text, fs::read(testdata(idx)).unwrap(), "{rec}");
    }
}

#[test]
fn many_threads_share_one_reader_of_split_records() {
    let records: Vec<_> = StreamReader::open(testdata("records/magic.rec")).unwrap().map(Result::unwrap).collect();
    let reader = Reader::open(testdata("records/magic.rec")).unwrap();
    std::thread::scope(|scope| {
        for seed in 0..16 {
            let (reader, records) = (&reader, &records);
            scope.spawn(move || {
                let (mut rng, mut buffer) = (fastrand::Rng::with_seed(seed), Vec::new());
                for _ in 0..500 {
                    let index = rng.usize(..records.len());
                    assert_eq!(reader.read(index, &mut buffer).unwrap(), records[index]);
                }
            });
        }
    });
}
