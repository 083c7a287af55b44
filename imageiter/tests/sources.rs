//! Each kind of source, through `ImageLoader::open`.
#![allow(missing_docs)]

mod common;

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use common::{draw, run_until, testdata};
use imageiter::dataloader::{Dataset, Loader, Plan, Sampler, collate};
use imageiter::{Builder, DType, Decoder, Encoding, ErrorKind, Files, ImageDataset, ImageLoader, Preset, Size};

fn flat(level: u8) -> Vec<u8> {
    draw(Size::square(4), |_, _| [level; 3]).encode(Encoding::Png(1)).unwrap()
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// Each sample has its number as its level, and that number modulo 4 in the field `kind`.
fn write_shard(path: &Path, numbers: std::ops::Range<u8>) {
    let mut archive = tar::Builder::new(Vec::new());
    for number in numbers {
        for (field, content) in [("png", flat(number)), ("kind", (number % 4).to_string().into_bytes())] {
            let mut header = tar::Header::new_ustar();
            header.set_size(content.len() as u64);
            archive.append_data(&mut header, format!("{number}.{field}"), &content[..]).unwrap();
        }
    }
    write(path, archive.into_inner().unwrap());
}

/// The level and the label of each image, batch by batch.
fn batches(builder: Builder) -> Vec<Vec<(u8, f32)>> {
    let mut loader = builder.dtype(DType::U8).build().unwrap();
    let rows = |batch: imageiter::Batch<imageiter::Images>| {
        let data = batch.data::<u8>().unwrap();
        (0..batch.real_rows()).map(|row| (data[[row, 0, 0, 0]], batch.labels()[[row, 0]])).collect()
    };
    loader.iter().map(Result::unwrap).map(rows).collect()
}

#[test]
fn a_path_may_be_a_folder_a_list_or_shards() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    write(&at("photos/ant/a.png"), flat(10));
    write(&at("photos/bee/b.png"), flat(20));
    write(&at("lists/one.lst"), "0\t0.5\tbee/b.png\n");
    write_shard(&at("a.tar"), 0..2);
    write_shard(&at("b.tar"), 6..7);

    assert_eq!(batches(ImageLoader::open(at("photos")).unwrap()), [[(10, 0.0), (20, 1.0)]]);
    assert_eq!(batches(ImageLoader::open(at("lists/one.lst")).unwrap().root(at("photos"))), [[(20, 0.5)]]);
    let shards = ImageLoader::open_all([at("b.tar"), at("a.tar")]).unwrap().label_column("kind".to_owned());
    assert_eq!(batches(shards), [[(6, 2.0), (0, 0.0), (1, 1.0)]]);
    let missing = ImageLoader::open(at("none.rec")).err().unwrap();
    assert_eq!(missing.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));

    let mut with_masks = ImageLoader::open(at("photos")).unwrap().open_masks(at("photos")).build().unwrap();
    assert_eq!(with_masks.iter().next().unwrap().unwrap().masks(0).unwrap()[[1, 0, 0]], 20);
}

#[test]
fn per_class_gives_each_batch_whole_groups_and_each_image_once() {
    let folder = tempfile::tempdir().unwrap();
    write_shard(&folder.path().join("a.tar"), 0..24);
    let builder = ImageLoader::open(folder.path()).unwrap().label_column("kind".to_owned());
    let batches = batches(builder.per_class(3).batch_size(6));
    for batch in &batches {
        let classes: HashSet<_> = batch.iter().map(|&(level, _)| level % 4).collect();
        let has_one_class = |group: &[(u8, f32)]| group.iter().all(|&(level, _)| f32::from(level % 4) == group[0].1);
        assert!(classes.len() == 2 && batch.chunks(3).all(has_one_class), "{batch:?}");
    }
    let mut levels: Vec<_> = batches.concat().into_iter().map(|(level, _)| level).collect();
    levels.sort_unstable();
    assert_eq!(levels, Vec::from_iter(0..24));
}

#[test]
fn a_list_gives_the_batches_of_its_rec_and_a_folder_is_a_plain_data_set() {
    let list = Files::list(testdata("im2rec/main.lst"), testdata("images")).unwrap();
    let [from_list, from_rec] = [ImageLoader::builder(list), ImageLoader::open(testdata("im2rec/main.rec")).unwrap()];
    assert!(
        run_until(&mut from_list.preset(Preset::Train).build().unwrap(), 2)
            == run_until(&mut from_rec.preset(Preset::Train).build().unwrap(), 2)
    );

    let dataset = ImageDataset::new(Files::folder(testdata("images")).unwrap(), Decoder::default(), vec![]).unwrap();
    let mut loader = Loader::new(
        dataset.collate((collate::Pad::new(0), collate::Stack)),
        Plan::new(Sampler::sequential(10), 10).unwrap(),
    )
    .unwrap();
    let (images, labels) = loader.iter().next().unwrap().unwrap().into_data();
    assert_eq!((images.data.shape()[3], &labels[..]), (3, &[0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0][..]));
}
