//! The loader from end to end.
#![allow(missing_docs)]

mod common;

use std::fs;

use common::{InMemory, coordinates, mean_difference, npy, run_until, testdata};
use imageiter::recordio::{Header, Label, Writer};
use imageiter::{Builder, DType, Filter, ImageLoader, LastBatch, Layout, Normalize, Preset, Size, Transform};

fn main_rec() -> Builder {
    ImageLoader::open(testdata("im2rec/main.rec")).unwrap()
}

fn first_error(builder: Builder) -> String {
    builder.batch_size(2).threads(3).build().unwrap().iter().find_map(Result::err).unwrap().to_string()
}

#[test]
fn the_bytes_are_the_same_on_any_threads_and_after_resuming_from_any_step() {
    for preset in [Preset::Train, Preset::Val, Preset::Faces] {
        let builder = main_rec().preset(preset).batch_size(4).seed(3);
        let wanted = run_until(&mut builder.clone().threads(0).build().unwrap(), 2);
        assert_eq!((wanted.len(), wanted[0] == wanted[3]), (6, preset == Preset::Val));
        for threads in [1, 2, 7, 64] {
            assert!(
                run_until(&mut builder.clone().threads(threads).build().unwrap(), 2) == wanted,
                "{preset:?}, {threads}"
            );
        }
        let mut loader = builder.clone().threads(2).build().unwrap();
        for done in 1..=6 {
            if done % 3 == 1 {
                loader.start_epoch();
            }
            loader.next_batch().unwrap().unwrap();
            let mut resumed = builder.clone().threads(done % 3).build().unwrap();
            resumed.load_state(&loader.state()).unwrap();
            assert!(run_until(&mut resumed, 2) == wanted[done..], "{preset:?} after {done}");
        }
    }
}

#[test]
fn a_batch_has_labels_ids_and_its_count_of_real_rows() {
    let builder = ImageLoader::open(testdata("im2rec/vector.rec")).unwrap().preset(Preset::Val);
    let batch = builder.batch_size(12).last_batch(LastBatch::Pad).build().unwrap().iter().next().unwrap().unwrap();
    assert_eq!((batch.real_rows(), batch.ids().to_vec()), (10, vec![0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1]));
    assert_eq!(batch.labels().as_slice().unwrap()[..30], npy("batches/label_width3.label.npy").1);
    assert!(batch.data::<u8>().unwrap_err().to_string().contains("holds float32, not uint8"));
}

#[test]
fn layouts_and_dtypes_hold_the_same_pixels() {
    let batch = |dtype, layout| {
        main_rec().preset(Preset::Train).dtype(dtype).layout(layout).build().unwrap().iter().next().unwrap().unwrap()
    };
    let (bytes, floats) = (batch(DType::U8, Layout::Nhwc), batch(DType::F32, Layout::Nhwc));
    let (bytes, floats) = (bytes.data::<u8>().unwrap(), floats.data::<f32>().unwrap());
    assert_eq!(batch(DType::U8, Layout::Nchw).data::<u8>().unwrap(), bytes.permuted_axes([0, 3, 1, 2]));
    assert_eq!(batch(DType::F32, Layout::Nchw).data::<f32>().unwrap(), floats.permuted_axes([0, 3, 1, 2]));
    let [mean, std] = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]].map(|shares| shares.map(|share| share * 255.0));
    for (place, &byte) in bytes.indexed_iter() {
        assert!((floats[place] - (f32::from(byte) - mean[place.3]) / std[place.3]).abs() < 1e-5);
    }
}

#[test]
fn split_records_decode_right_on_many_threads() {
    let size = Size::square(32);
    let steps = [
        Transform::Enlarge { size, filter: Filter { antialias: false, ..Filter::default() } },
        Transform::CenterCrop { size },
    ];
    let builder = ImageLoader::open(testdata("records/magic_in_jpeg.rec")).unwrap().transforms(steps).dtype(DType::U8);
    let (mut loader, wanted) = (builder.threads(16).build().unwrap(), npy("batches/magic_in_jpeg.data.npy").1);
    for _ in 0..50 {
        let batch = loader.iter().next().unwrap().unwrap();
        for (image, wanted) in batch.fields().tensors()[0].bytes().chunks(3072).zip(wanted.chunks(3072)) {
            assert!(mean_difference(image, wanted) < 1.5);
        }
    }
}

#[test]
fn every_failure_names_the_file_and_the_record() {
    let folder = tempfile::tempdir().unwrap();
    let (path, jpeg) = (folder.path().join("bad.rec"), fs::read(testdata("formats/baseline420.jpg")).unwrap());
    let record = |image: &[u8]| Header::new(0, Label::Scalar(1.0)).pack(image);
    let with_third = |third: &[u8]| {
        let mut writer = Writer::create_with(&path, imageiter::recordio::Overwrite::Yes).unwrap();
        for (key, record) in [(10, &record(&jpeg)[..]), (11, &record(&jpeg)), (12, third)] {
            writer.write(key, record).unwrap();
        }
        writer.finish().unwrap();
        ImageLoader::open(&path).unwrap().preset(Preset::Val)
    };
    let named = |builder, cause: &str| {
        let message = first_error(builder);
        assert!(message.contains("bad.rec, record 12 at offset") && message.contains(cause), "{message}");
    };
    named(with_third(&record(b"plain text")), "no image format starts with");
    named(with_third(&record(&jpeg[..jpeg.len() - 200])), "cannot decode");
    named(with_third(b"short"), "not an image record");
    named(with_third(&Header::new(0, Label::Vector(vec![1.0, 2.0])).pack(&jpeg)), "it has 2 labels");
    let panics = Transform::custom(|image, _| if image.size().width == 9 { panic!("nine wide") } else { Ok(()) });
    named(
        with_third(&record(&coordinates(9, 9))).transforms([panics, Transform::CenterCrop { size: Size::square(8) }]),
        "panicked: nine wide",
    );
    named(
        with_third(&record(&coordinates(9, 9))).transforms([Transform::CenterCrop { size: Size::square(10) }]),
        "does not fit",
    );
    drop(with_third(&record(&jpeg)));
    fs::File::options().write(true).open(&path).unwrap().set_len(fs::metadata(&path).unwrap().len() - 9).unwrap();
    named(ImageLoader::open(&path).unwrap().preset(Preset::Val), "the file is cut");
    assert!(ImageLoader::open(folder.path().join("gone.rec")).err().unwrap().to_string().contains("gone.rec"));
}

#[test]
fn wrong_options_are_refused_before_any_work() {
    let refusal = |builder: Builder| builder.build().unwrap_err().to_string();
    let crop = |side| Transform::CenterCrop { size: Size::square(side) };
    assert!(refusal(main_rec()).contains("one size"));
    assert!(refusal(main_rec().transforms([crop(0)])).contains("width: 0"));
    assert!(
        refusal(main_rec().transforms([Transform::Normalize(Normalize::imagenet()), crop(4)])).contains("only flips")
    );
    assert!(refusal(main_rec().preset(Preset::Val).dtype(DType::I64)).contains("int64"));
    assert!(refusal(main_rec().preset(Preset::Val).batch_size(0)).contains("batch size is 0"));
    assert!(refusal(ImageLoader::builder(InMemory::of([])).preset(Preset::Train)).contains("holds no images"));
}

#[test]
fn a_state_of_another_file_is_refused() {
    let state = main_rec().preset(Preset::Train).build().unwrap().state();
    let mut other = ImageLoader::open(testdata("im2rec/resized.rec")).unwrap().preset(Preset::Train).build().unwrap();
    assert!(other.load_state(&state).unwrap_err().to_string().contains(&state.dataset));
}

#[test]
fn an_insightface_file_gives_its_images_and_their_classes() {
    let builder = ImageLoader::open(testdata("records/insightface.rec")).unwrap().preset(Preset::Faces).shuffle(false);
    let batch = builder.build().unwrap().iter().next().unwrap().unwrap();
    assert_eq!(
        (batch.ids().to_vec(), batch.labels().dim(), batch.labels()[[5, 0]]),
        (vec![1, 2, 3, 4, 5, 6], (6, 1), 2.0)
    );
}
