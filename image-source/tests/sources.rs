//! Each source gives its bytes and its labels. None of them looks at a pixel, so the images here are words.
#![allow(missing_docs)]

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use disk_cache::{DiskCache, Folder};
use image_source::classes::{Census, ClassOptions, Numbering};
use image_source::{
    EncodedImage, Error, Files, Label, LabelKind, MasksBy, Options, Pairs, Progress, Sequence, SequenceImage, Shards,
    Source,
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

fn write_files(root: &Path, names: &[&str]) -> Files {
    for name in names {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, name).unwrap();
    }
    Files::folder(root).unwrap()
}

fn contents(source: &dyn Source) -> Vec<(String, Option<i64>)> {
    let read = |index| {
        let mut buffer = Vec::new();
        let image = source.read(index, &mut buffer).unwrap();
        assert_eq!(image.label, source.label(index).unwrap());
        (String::from_utf8_lossy(image.bytes).into_owned(), image.label.map(|label| label.as_whole().unwrap()))
    };
    (0..source.len()).map(read).collect()
}

#[test]
fn shards_have_their_classes_in_a_field_or_in_folders_or_none() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tar");
    let open = |members: &[(&str, &[u8])]| {
        write_tar(&path, members);
        Shards::open(&path).unwrap()
    };
    let in_field = open(&[("a.jpg", b"A"), ("a.cls", b"16777217"), ("b.png", b"B"), ("b.cls", b"2")]);
    assert_eq!(contents(&in_field), [("A".to_owned(), Some(16_777_217)), ("B".to_owned(), Some(2))]);

    let in_folders = open(&[("set/dog/a.jpg", b"A"), ("set/cat/b.jpg", b"B")]);
    assert_eq!(contents(&in_folders), [("A".to_owned(), Some(1)), ("B".to_owned(), Some(0))]);
    assert_eq!(in_folders.classes(), ["cat", "dog"]);

    let captioned = open(&[("a.jpg", b"A"), ("a.txt", b"a caption")]);
    assert!(matches!(captioned.label_kind(), LabelKind::Missing(why) if why.contains("txt")));
    let mut caption = Vec::new();
    captioned.extra(0, "txt", &mut caption).unwrap();
    assert_eq!(caption, b"a caption");
    assert!(captioned.read(1, &mut caption).is_err());
}

#[test]
fn a_path_opens_as_what_it_holds() {
    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path(), &["bee/1.jpg", "ant/2.jpg", "ant/notes.txt"]);
    let source = Options::default().open(&[folder.path().to_owned()], Progress::NONE).unwrap();
    assert_eq!(contents(&*source), [("ant/2.jpg".to_owned(), Some(0)), ("bee/1.jpg".to_owned(), Some(1))]);

    let rec = std::path::absolute("../testdata/im2rec/main.rec").unwrap();
    let records = Options::default().open(std::slice::from_ref(&rec), Progress::NONE).unwrap();
    assert_eq!(records.len(), 10);
    assert_eq!(records.seek_paths().paths[records.file_of(9).unwrap()], rec.with_extension("seek"));
}

#[test]
fn classes_are_numbered_by_the_given_names_and_then_kept() {
    let folder = tempfile::tempdir().unwrap();
    let files = write_files(folder.path(), &["ant/1.jpg", "cat/2.jpg"]);
    let names = ["cat", "bee", "ant"].map(str::to_owned);
    let options = ClassOptions { classes: &names, keep_classes: Some(&[(2, 0)]), ..ClassOptions::default() };
    let numbering = Numbering::new(&files, options, None).unwrap();
    assert_eq!([0, 1].map(|index| numbering.class(index, index as i64).ok()), [Some(0), None]);
    assert_eq!(numbering.names, ["ant"]);
}

#[test]
fn masks_are_paired_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let images = write_files(&folder.path().join("images"), &["b.jpg", "c.jpg"]);
    let masks = write_files(&folder.path().join("masks"), &["a.png", "b.png", "c.png"]);
    let pairs = Pairs::new(&images, &masks, MasksBy::Name).unwrap();
    assert_eq!([0, 1].map(|image| pairs.mask_of(image)), [1, 2]);
    assert!(Pairs::new(&masks, &images, MasksBy::Name).unwrap_err().to_string().contains("a.png has no mask"));
}

#[test]
fn a_bad_item_has_no_class_and_an_outage_ends_the_count() {
    let census = |failure: fn() -> Error| {
        let item = move |&index: &usize| match index {
            1 => Err(failure()),
            _ => Ok((SequenceImage::Bytes(Box::new([])), Some(Label::Whole(5)))),
        };
        Census::take(&Sequence::new(3, move |indices: &[usize]| indices.iter().map(item).collect()), None)
    };
    let counted = census(|| Error::Other("torn".into())).unwrap();
    assert_eq!([0, 1, 2].map(|index| counted.class(index)), [Some(5), None, Some(5)]);
    assert_eq!(counted.first_failure.unwrap().to_string(), "item 1: torn");
    assert!(census(|| Error::Outage("no server".into())).unwrap_err().is_outage());
}

/// It fails where `fails_at` says, and counts the labels that it is asked for.
struct Numbered {
    key: u64,
    fails_at: usize,
    reads: AtomicUsize,
}

impl Source for Numbered {
    fn len(&self) -> usize {
        3 * 8192 + 5
    }

    fn read<'a>(&'a self, index: usize, _: &'a mut Vec<u8>) -> Result<EncodedImage<'a>, Error> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        let label = (index != self.fails_at).then_some(Label::Whole(index as i64 + self.key as i64));
        Ok(EncodedImage { id: 0, label, bytes: &[] })
    }

    fn labels_key(&self) -> Option<u64> {
        Some(self.key)
    }
}

#[test]
fn classes_are_counted_once_through_the_store_but_for_failures() {
    let folder = tempfile::tempdir().unwrap();
    let store = DiskCache::open(Folder::at(&folder), Some(1 << 24));
    let reads = |key: u64| {
        let source = Numbered { key, fails_at: 9000, reads: AtomicUsize::new(0) };
        let census = Census::take(&source, Some(&store)).unwrap();
        assert!(
            (0..source.len())
                .all(|index| census.class(index) == (index != 9000).then_some((index as u64 + key) as u32))
        );
        assert_eq!(census.first_failure.unwrap().to_string(), "image 9000: it has no label");
        source.reads.into_inner()
    };
    assert_eq!([1, 1, 2].map(reads), [3 * 8192 + 5, 8192 + 5, 3 * 8192 + 5]);
}

#[test]
fn records_whose_labels_are_corrected_in_place_get_another_key() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    let mut bytes = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/im2rec/main.rec")).unwrap();
    let mut key_with = |label: f32| {
        bytes[12..16].copy_from_slice(&label.to_le_bytes());
        fs::write(&path, &bytes).unwrap();
        fs::File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        [(); 2].map(|()| image_source::Records::open(&path).unwrap().labels_key().unwrap())
    };
    let [first, again] = key_with(1.0);
    assert!(first == again && first != key_with(2.0)[0]);
}
