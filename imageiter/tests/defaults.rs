//! What a loader gives where nothing is said of labels, scale and size.
#![allow(missing_docs)]

mod common;

use std::path::Path;

use common::{InMemory, coordinates, testdata};
use imageiter::{Batch, Builder, Filter, ImageLoader, Images, Keypoints, Labels, Normalize, Preset, Size, Transform};

fn first_batch(builder: Builder) -> Batch<Images> {
    builder.build().unwrap().iter().next().unwrap().unwrap()
}

fn resize(side: usize) -> Transform {
    Transform::Resize { size: Size::square(side), filter: Filter::default() }
}

fn put(path: &Path, bytes: &[u8]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

#[test]
fn bare_images_have_no_labels() {
    let folder = tempfile::tempdir().unwrap();
    put(&folder.path().join("a.png"), &coordinates(4, 4));
    let builder = ImageLoader::open(folder.path()).unwrap();
    let batch = first_batch(builder.clone());
    assert_eq!(batch.labels().shape(), [1, 0]);
    assert!(batch.class_labels().is_err() && batch.fields().tensor("labels").is_none());
    assert_eq!((batch.ids().to_vec(), batch.data::<f32>().unwrap().shape()), (vec![0], &[1, 3, 4, 4][..]));
    assert!(builder.labels(Labels::Class).build().unwrap_err().to_string().contains("no class folders"));
}

#[test]
fn a_class_past_float32_is_exact_and_never_rounded() {
    let folder = tempfile::tempdir().unwrap();
    put(&folder.path().join("a.png"), &coordinates(4, 4));
    put(&folder.path().join("a.lst"), b"0\t3\ta.png\n1\t16777217\ta.png\n");
    let batch = first_batch(ImageLoader::open(folder.path().join("a.lst")).unwrap());
    assert_eq!(batch.class_labels().unwrap().to_vec(), [3, 16_777_217]);
    assert!(batch.labels()[[0, 0]] == 3.0 && batch.labels()[[1, 0]].is_nan());
}

#[test]
fn a_setting_beats_a_preset_in_any_order() {
    let open = || ImageLoader::open(testdata("images")).unwrap();
    let before = first_batch(open().shuffle(false).transforms([resize(8)]).preset(Preset::Train));
    let after = first_batch(open().preset(Preset::Train).shuffle(false).transforms([resize(8)]));
    let spelled_out = first_batch(open().transforms([resize(8), Transform::Normalize(Normalize::imagenet())]));
    assert_eq!(before.ids().to_vec(), Vec::from_iter(0..10));
    assert_eq!(before.data::<f32>().unwrap(), after.data::<f32>().unwrap());
    assert_eq!(before.data::<f32>().unwrap(), spelled_out.data::<f32>().unwrap());
}

#[test]
fn statistics_from_0_to_1_are_taken_on_that_scale() {
    let blue_with = |normalize: Normalize| {
        let builder = ImageLoader::builder(InMemory::of([coordinates(2, 2)]));
        first_batch(builder.transforms([Transform::Normalize(normalize)])).data::<f32>().unwrap()[[0, 2, 0, 0]]
    };
    let unit = Normalize::rgb([0.5; 3], [0.25; 3]);
    let wanted = (77.0 / 255.0 - 0.5) / 0.25;
    assert!((blue_with(unit.clone()) - wanted).abs() < 1e-5);
    assert!((blue_with(unit.clone().scale(1.0 / 255.0)) - wanted).abs() < 1e-5);
    assert_eq!(blue_with(unit.white(Some(255.0))), (77.0 - 0.5) / 0.25);
}

#[test]
fn keypoints_follow_a_flip_and_change_sides() {
    let label = vec![2.0, 9.0, 0.0, 0.125, 0.25, 0.5, 0.75, 0.25, 0.5, 0.375, 0.625];
    let builder = ImageLoader::builder(InMemory(vec![(label, coordinates(8, 8))]))
        .labels(Labels::Detection { width: None, fill: -1.0 })
        .transforms([Transform::FlipHorizontal { probability: 1.0 }]);
    let batch = first_batch(builder.keypoints(Keypoints::default().count(2).mirrored(vec![1, 0])));
    assert_eq!(batch.objects(0).next().unwrap(), [0.0, 0.5, 0.25, 0.875, 0.75, 0.625, 0.625, 0.75, 0.5]);
}
