//! Packing, and the way back.
#![allow(missing_docs)]

use std::fs;
use std::path::Path;
use std::sync::Arc;

use image_decode::{Encoding, Image, SeekFile, Size};
use image_source::{Files, Records, Shards, Source};
use imagepack::extract::{self, extract};
use imagepack::pack::{Options, pack, pack_shards};
use imagepack::{Contents, Error, Overwrite, Panel, Progress};

fn write_tar(path: &Path, members: &[(&str, &[u8])]) {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, *content).unwrap();
    }
    fs::write(path, archive.into_inner().unwrap()).unwrap();
}

fn jpeg(level: u8) -> Vec<u8> {
    Image::new(Size::new(24, 16), 1, vec![level; 24 * 16]).unwrap().encode(Encoding::Jpeg(90)).unwrap()
}

fn two_classes(root: &Path) -> Files {
    for (name, level) in [("ant/a.jpg", 10), ("bee/b.jpg", 20), ("bee/c.jpg", 30)] {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), jpeg(level)).unwrap();
    }
    Files::folder(root).unwrap()
}

#[test]
fn what_is_packed_comes_out_byte_for_byte() {
    let folder = tempfile::tempdir().unwrap();
    let rec = folder.path().join("set.rec");
    pack(two_classes(&folder.path().join("in")), &rec, &Options::default(), Progress::NONE).unwrap();
    let records = Records::open(&rec).unwrap();
    assert_eq!(records.classes(), ["ant", "bee"]);
    let summary = imagepack::summarize(records.reader(), Progress::NONE).unwrap();
    assert_eq!((summary.layout, summary.classes, summary.width.most), (Contents::Classification, 2, 24));

    let out = folder.path().join("out");
    extract(records.reader(), &out, &extract::Options::default(), Progress::NONE).unwrap();
    assert_eq!(fs::read(out.join("2.jpg")).unwrap(), jpeg(30));

    let packed = fs::read(SeekFile::path_for(&rec)).unwrap();
    assert!(matches!(imagepack::write_seek_file(&rec, Overwrite::No, Progress::NONE), Err(Error::Exists(_))));
    assert_eq!(imagepack::write_seek_file(&rec, Overwrite::Yes, Progress::NONE).unwrap(), 3);
    assert_eq!(fs::read(SeekFile::path_for(&rec)).unwrap(), packed);
    let reader = Arc::new(recordio::Reader::open(&rec).unwrap());
    assert_eq!(imagepack::undecodable(reader, Progress::NONE).unwrap(), []);
}

#[test]
fn work_that_is_stopped_leaves_no_file() {
    let (input, output) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let before_the_last = Progress::new(&|done, total| done + 1 < total);
    let outcome = pack(two_classes(input.path()), output.path().join("set.rec"), &Options::default(), before_the_last);
    assert!(matches!(outcome, Err(Error::Stopped(_))));
    assert_eq!(fs::read_dir(output.path()).unwrap().count(), 0);
}

#[test]
fn a_shard_is_indexed_verified_and_packed() {
    let folder = tempfile::tempdir().unwrap();
    let shard = folder.path().join("a.tar");
    write_tar(&shard, &[("a.jpg", &jpeg(1)), ("a.cls", b"4"), ("b.jpg", b"no image"), ("b.cls", b"5")]);
    let options = image_source::Options::default();
    assert_eq!(imagepack::index_shard(&shard, &options, true, Overwrite::No, Progress::NONE).unwrap(), 2);
    assert!(shard.with_extension("tidx").is_file() && shard.with_extension("seek").is_file());

    let found = imagepack::verify_shard(&shard, &options, true, Progress::NONE).unwrap();
    assert!(found.intact == 1 && found.problems[0].contains("sample 1"), "{found:?}");

    let mut skipping = Options::default();
    skipping.skip_bad = true;
    let rec = folder.path().join("b.rec");
    let report = pack_shards(Shards::open(&shard).unwrap(), &rec, &skipping, Progress::NONE).unwrap();
    assert_eq!((report.files[0].1, report.skipped.len()), (1, 1));
    assert_eq!(Records::open(&rec).unwrap().label(0).unwrap().unwrap().as_whole(), Ok(4));
}

#[test]
fn a_sheet_shows_each_panel_with_its_boxes() {
    let image = ndarray::Array3::from_elem((5, 5, 1), 200);
    let panel = Panel { image: image.view(), boxes: vec![(0, [0, 0, 9, 9])], mask: None };
    let sheet = imagepack::contact_sheet(&[vec![panel]]).unwrap();
    let pixel = |at: usize| [0, 1, 2].map(|channel| sheet.view()[[at, at, channel]]);
    assert_eq!([0, 4, 6, 8].map(pixel), [[32; 3], [0, 255, 0], [200; 3], [0, 255, 0]]);
}
