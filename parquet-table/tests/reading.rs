//! Rows of files that other libraries have written.
#![allow(missing_docs)]

use std::path::PathBuf;

use parquet_table::storage::{Progress, Storage};
use parquet_table::{Kind, Table, Value};

/// Row `n` of each has the bytes `[n; 100 + n]`, and the label `n % 3`.
fn open(names: &[&str]) -> Table {
    let path = |name| PathBuf::from(format!("{}/../testdata/parquet/{name}.parquet", env!("CARGO_MANIFEST_DIR")));
    Table::open(&Storage::default(), &names.iter().map(path).collect::<Vec<_>>(), Progress::NONE).unwrap()
}

#[test]
fn rows_count_through_all_files_and_read_the_same_each_time() {
    let table = open(&["datasets", "snappy"]);
    let images = table.binary("image").unwrap();
    let paths = table.paths("image").unwrap();
    let mut bytes = Vec::new();
    for row in (0..24).rev().chain(0..24) {
        assert!(images.read(row, &mut bytes).unwrap());
        assert_eq!(bytes, vec![row as u8 % 12; 100 + row % 12]);
        assert_eq!(paths.get(row).unwrap(), Value::Text(format!("{}.bin", row % 12)));
    }
    assert!(images.read(24, &mut bytes).is_err());
    assert!(table.locate(13).is_some_and(|(file, row)| file.ends_with("snappy.parquet") && row == 1));
}

#[test]
fn the_footer_tells_images_and_classes() {
    let table = open(&["datasets"]);
    let [image, label] = table.columns() else { panic!("it has two columns") };
    assert_eq!((image.kind, image.is_image), (Kind::File, true));
    assert_eq!((label.kind, label.class_names.join(" ")), (Kind::Integer, "a b c".to_owned()));
    assert_eq!(table.values("label").unwrap().get(5).unwrap(), Value::Integer(2));
    assert!(open(&["datasets", "snappy"]).values("label").is_err(), "the second has no names");
}

#[test]
fn only_compressed_row_groups_are_blocks() {
    assert_eq!(open(&["datasets"]).binary("image").unwrap().blocks(), None);
    assert_eq!(open(&["snappy"]).binary("image").unwrap().blocks().unwrap().starts, [0, 5, 10]);
}
