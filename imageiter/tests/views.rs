//! Views, masks, classes, extras and the spec.
#![allow(missing_docs)]

mod common;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use common::{InMemory, coordinates, mean_difference, run_until, testdata};
use imageiter::ndarray::s;
use imageiter::{
    Affine, Angles, Batch, Builder, DType, Decoder, EncodedImage, Encoding, ErrorKind, Files, Filter, Image,
    ImageDataset, ImageLoader, Images, Kernel, Labels, Layout, MasksBy, Normalize, Records, Size, Source, Spec,
    Transform,
};

const FLIP: Transform = Transform::FlipHorizontal { probability: 0.5 };

fn random_crop(side: usize) -> Transform {
    Transform::RandomResizedCrop {
        size: Size::square(side),
        area: (0.1, 1.0),
        ratio: (0.5, 2.0),
        filter: Filter::default(),
    }
}

fn resize(side: usize) -> Transform {
    Transform::Resize { size: Size::square(side), filter: Filter::default() }
}

fn first_batch(builder: Builder) -> Batch<Images> {
    builder.dtype(DType::U8).build().unwrap().iter().next().unwrap().unwrap()
}

fn failure(builder: Builder) -> String {
    builder
        .build()
        .map_or_else(|error| error.to_string(), |mut loader| loader.iter().next().unwrap().unwrap_err().to_string())
}

fn pictures() -> Builder {
    ImageLoader::open(testdata("pinned/pictures.rec")).unwrap()
}

#[test]
fn each_view_has_its_own_stream_and_does_not_depend_on_the_others() {
    let views = |first: Vec<Transform>| pictures().views([("a", first), ("b", vec![random_crop(32), FLIP])]);
    let twice = first_batch(views(vec![random_crop(32), FLIP]));
    assert_eq!(
        twice.view::<u8>(0).unwrap(),
        first_batch(pictures().transforms([random_crop(32), FLIP])).data::<u8>().unwrap()
    );
    assert_ne!(twice.view::<u8>(0).unwrap(), twice.view::<u8>(1).unwrap());
    assert!(twice.view::<u8>(2).is_err() && twice.masks(0).is_none());

    let corner = Transform::Crop { left: 0, top: 0, size: Size::square(5) };
    for first in [vec![corner], vec![Transform::custom(|_, _| Ok(())), resize(9)]] {
        assert_eq!(first_batch(views(first)).view::<u8>(1).unwrap(), twice.view::<u8>(1).unwrap());
    }
    let names: Vec<_> = twice.fields().named_tensors().map(|(name, _)| name).collect();
    assert_eq!(names, ["data.a", "labels", "ids", "data.b"]);
}

#[test]
fn ten_views_read_an_image_once() {
    struct Counting(Records, Arc<AtomicUsize>);

    impl Source for Counting {
        fn len(&self) -> usize {
            self.0.len()
        }

        fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> image_source::Result<EncodedImage<'a>> {
            self.1.fetch_add(1, Ordering::Relaxed);
            self.0.read(index, buffer)
        }

        fn label(&self, index: usize) -> image_source::Result<Option<imageiter::Label>> {
            self.0.label(index)
        }
    }

    let reads = Arc::new(AtomicUsize::new(0));
    let source = Counting(Records::open(testdata("pinned/pictures.rec")).unwrap(), Arc::clone(&reads));
    let views = (0..10).map(|number| (number.to_string(), vec![random_crop(8 + number)]));
    let batch = first_batch(ImageLoader::builder(source).views(views).labels(Labels::First).threads(0));
    assert_eq!((batch.view::<u8>(9).unwrap().dim(), reads.load(Ordering::Relaxed)), ((10, 3, 17, 17), 10));
}

#[test]
fn a_turned_jpeg_gives_what_its_upright_pixels_give() {
    let stored = std::fs::read(testdata("formats/exif6.jpg")).unwrap();
    let tag = stored.windows(10).position(|entry| entry == [1, 0x12, 0, 3, 0, 0, 0, 1, 0, 6]).unwrap();
    for orientation in 5..=8 {
        let mut jpeg = stored.clone();
        jpeg[tag + 9] = orientation;
        let upright = Decoder::default().decode(&jpeg).unwrap().encode(Encoding::Png(1)).unwrap();
        let batch = |file: &Vec<u8>| {
            let source = InMemory::of(vec![file.clone(); 16]);
            first_batch(ImageLoader::builder(source).transforms([FLIP, random_crop(24), FLIP]))
        };
        let difference =
            mean_difference(batch(&jpeg).fields().tensors()[0].bytes(), batch(&upright).fields().tensors()[0].bytes());
        assert!(difference < 0.5, "{orientation}: {difference}");
    }
}

/// A PNG of one channel, with a palette if it has one.
fn mask_png(size: Size, depth: png::BitDepth, palette: Option<Vec<u8>>, bytes: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.width as u32, size.height as u32);
    encoder.set_depth(depth);
    if let Some(palette) = palette {
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(palette);
    }
    encoder.write_header().unwrap().write_image_data(bytes).unwrap();
    file
}

#[test]
fn a_mask_takes_the_geometry_of_each_view_and_none_of_its_colour() {
    let size = Size::new(90, 70);
    let places: Vec<u8> = (0..size.area()).flat_map(|place| [(place / 90) as u8, (place % 90) as u8]).collect();
    let masks = InMemory::of(vec![mask_png(size, png::BitDepth::Sixteen, None, &places); 32]);
    let turn = Affine::default().angles(Angles::Between(-50.0, 50.0)).kernel(Kernel::Nearest);
    let geometry = vec![
        FLIP,
        random_crop(100),
        Transform::Pad { width: 6, fill: 0 },
        Transform::Affine(turn),
        Transform::RandomCrop { size: Size::square(96) },
        Transform::Normalize(Normalize::imagenet()),
        Transform::FlipVertical { probability: 0.5 },
    ];
    let coloured = vec![Transform::PcaNoise { std: 5.0 }, Transform::CenterCrop { size: Size::square(2) }];
    let builder = ImageLoader::builder(InMemory::of(vec![coordinates(90, 70); 32]));
    let batch = first_batch(
        builder.views([("a", geometry), ("b", coloured)]).masks(masks).masks_by(MasksBy::Position).ignore_index(-100),
    );

    let (data, mut borders) = (batch.data::<u8>().unwrap(), 0);
    for ((row, y, x), &class) in batch.masks(0).unwrap().indexed_iter() {
        let [source_x, source_y, blue] = [0, 1, 2].map(|channel| i64::from(data[[row, channel, y, x]]));
        if blue == 0 {
            assert_eq!(class, -100);
            borders += 1;
        } else {
            assert!(
                (class % 256 - source_x).abs() <= 1 && (class / 256 - source_y).abs() <= 1,
                "{class} at {source_x}, {source_y}"
            );
        }
    }
    assert!(borders > 1000);
    assert!(batch.masks(1).unwrap().slice(s![.., 0, 0]).iter().all(|&class| class == 34 * 256 + 44));
}

#[test]
fn masks_give_their_numbers_however_they_are_saved() {
    let size = Size::new(3, 2);
    let image = |channels: usize, levels: &[u8]| {
        let pixels = levels.iter().flat_map(|&level| vec![level; channels]).collect();
        Image::new(size, channels, pixels).unwrap().encode(Encoding::Png(1)).unwrap()
    };
    let with_mask = |mask: Vec<u8>| {
        let whole = Transform::CenterCrop { size };
        ImageLoader::builder(InMemory::of([coordinates(3, 2)]))
            .transforms([whole])
            .masks(InMemory::of([mask]))
            .masks_by(MasksBy::Position)
    };
    let (wanted, palette) = ([0, 1, 2, 3, 3, 1], (0..12).map(|level| 250 - 20 * level).collect::<Vec<u8>>());
    for mask in [
        mask_png(size, png::BitDepth::Eight, Some(palette.clone()), &wanted),
        mask_png(size, png::BitDepth::Two, Some(palette), &[0b0001_1000, 0b1111_0100]),
        mask_png(size, png::BitDepth::Four, None, &[0x01, 0x20, 0x33, 0x10]),
        image(1, &wanted),
        image(3, &wanted),
    ] {
        assert_eq!(first_batch(with_mask(mask)).masks(0).unwrap().as_slice().unwrap(), wanted.map(i64::from));
    }
    assert!(failure(with_mask(coordinates(3, 2))).contains("a mask in colours"));
}

fn put(folder: &Path, name: &str, bytes: &[u8]) {
    std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    std::fs::write(folder.join(name), bytes).unwrap();
}

#[test]
fn masks_are_paired_by_stem_and_a_missing_or_unfit_one_is_named() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    let flat =
        |side: usize, class: u8| mask_png(Size::square(side), png::BitDepth::Eight, None, &vec![class; side * side]);
    for name in ["images/b.1.png", "images/c.png"] {
        put(folder, name, &coordinates(4, 4));
    }
    put(folder, "masks/a.png", &flat(4, 1));
    put(folder, "masks/b.1.PNG", &flat(4, 2));
    let builder = || {
        let [images, masks] = ["images", "masks"].map(|name| Files::folder(folder.join(name)).unwrap());
        ImageLoader::builder(images).masks(masks).transforms([resize(1)])
    };
    let missing = failure(builder());
    assert!(missing.contains("c.png has no mask") && missing.contains("masks"), "{missing}");

    put(folder, "masks/c.png", &flat(5, 3));
    let unfit = failure(builder());
    assert!(unfit.matches("c.png").count() == 2 && unfit.contains("5x5") && unfit.contains("4x4"), "{unfit}");

    put(folder, "masks/c.png", &flat(4, 3));
    assert_eq!(first_batch(builder()).masks(0).unwrap().as_slice().unwrap(), [2, 3]);
    let shrink = Transform::custom_in_place(|image, _| {
        *image = Image::new(Size::square(1), 3, vec![0; 3])?;
        Ok(())
    });
    assert!(failure(builder().transforms([shrink, resize(1)])).contains("the mask cannot follow"));
    assert!(failure(builder().transforms([Transform::custom(|_, _| Ok(())), resize(1)])).contains("custom_in_place"));
    let nameless = pictures().transforms([resize(1)]).masks(InMemory::of([]));
    assert!(failure(nameless.clone()).contains("masks_by"));
    assert!(failure(nameless.masks_by(MasksBy::Position)).contains("10 images"));
}

#[test]
fn class_labels_are_whole_numbers() {
    let with_labels = |labels: &[&[f32]]| {
        let source = InMemory(labels.iter().map(|label| (label.to_vec(), coordinates(2, 2))).collect());
        ImageLoader::builder(source).transforms([resize(1)]).labels(Labels::Class)
    };
    let batch = first_batch(with_labels(&[&[3.0], &[-1.0], &[16_777_216.0]]));
    assert_eq!(batch.class_labels().unwrap().to_vec(), [3, -1, 1 << 24]);
    assert_eq!(batch.labels().column(0).to_vec(), [3.0, -1.0, 16_777_216.0]);
    for label in [0.5, f32::NAN, f32::INFINITY, 1e30] {
        assert!(failure(with_labels(&[&[label]])).contains("a class is a whole number"), "{label}");
    }
    assert!(failure(with_labels(&[&[1.0, 2.0]])).contains("2 labels"));
}

#[test]
fn a_set_that_lacks_a_class_keeps_the_numbers_of_the_whole() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    for name in ["train/ant/0.png", "train/bee/0.png", "train/cat/0.png", "val/ant/0.png", "val/cat/1.png"] {
        put(folder, name, &coordinates(2, 2));
    }
    let mut options = imagepack::pack::Options::default();
    options.shards = 2;
    imagepack::pack::pack(
        Files::folder(folder.join("val")).unwrap(),
        folder.join("val.rec"),
        &options,
        imageiter::Progress::NONE,
    )
    .unwrap();
    let open = |name: &str| {
        let mut spec = Spec::default();
        (spec.source, spec.labels) = (vec![folder.join(name)], Labels::Class);
        spec.builder().unwrap().transforms([resize(1)])
    };
    let train = open("train").build().unwrap();
    assert_eq!(train.classes(), ["ant", "bee", "cat"]);
    for name in ["val", "val-*.rec"] {
        assert_eq!(open(name).build().unwrap().classes(), train.classes());
        assert_eq!(first_batch(open(name)).class_labels().unwrap().to_vec(), [0, 2]);
        assert_eq!(first_batch(open(name).classes(["cat", "ant"])).class_labels().unwrap().to_vec(), [1, 0]);
    }
    assert!(failure(open("train").classes(["ant", "cat"])).contains("\"bee\""));

    let batch = first_batch(open("val").extras(["path", "key"]));
    assert_eq!(batch.fields().list("key").unwrap(), [b"ant/0", b"cat/1"]);
    assert!(Path::new(str::from_utf8(&batch.fields().list("path").unwrap()[1]).unwrap()).is_file());
    assert_eq!(first_batch(open("val-*.rec").extras(["key"])).fields().list("key").unwrap(), [b"0", b"1"]);
    assert!(failure(open("val-*.rec").extras(["path"])).contains("offers [\"key\"]"));
}

#[test]
fn bgr_is_the_same_numbers_in_another_order() {
    for steps in [vec![resize(16)], vec![resize(15), Transform::PcaNoise { std: 1.0 }]] {
        for (layout, axis) in [(Layout::Nchw, 1), (Layout::Nhwc, 3)] {
            let builder =
                pictures().transforms([steps.clone(), vec![Transform::Normalize(Normalize::imagenet())]].concat());
            let [rgb, mut bgr] = [false, true].map(|bgr| {
                let mut loader = builder.clone().layout(layout).bgr(bgr).build().unwrap();
                loader.iter().next().unwrap().unwrap().data::<f32>().unwrap().to_owned()
            });
            bgr.invert_axis(imageiter::ndarray::Axis(axis));
            assert_eq!(rgb, bgr);
        }
    }
}

#[test]
fn a_spec_gives_what_the_builder_gives_and_names_what_it_refuses() {
    let json = r#"{"views": {"z": [{"center_crop": {"size": {"width": 4, "height": 4}}}], "a": ["center_square",
        {"resize": {"size": {"width": 6, "height": 6}, "filter": {"kernel": "bilinear", "antialias": true}}}]},
        "shuffle": true, "seed": 5, "batch_size": 3, "dtype": "uint8", "timeout": 1e3, "bad_samples": "zero"}"#;
    let mut spec = Spec::from_json(json).unwrap();
    spec.source = vec![testdata("pinned/pictures.rec")];
    let views =
        [("z", vec![Transform::CenterCrop { size: Size::square(4) }]), ("a", vec![Transform::CenterSquare, resize(6)])];
    let built = pictures().views(views).shuffle(true).seed(5).batch_size(3).dtype(DType::U8);
    assert_eq!(run_until(&mut spec.builder().unwrap().build().unwrap(), 1), run_until(&mut built.build().unwrap(), 1));

    for (json, words) in [
        (r#"{"shuffle": "yes"}"#, r#"shuffle: it is "yes", but must be true, false or "blocks""#),
        (r#"{"batchsize": 1}"#, "unknown field `batchsize`"),
        (r#"{"views": [[{"pad": {"width": 1, "fill": 256}}]]}"#, "views[0][0].pad.fill"),
    ] {
        let error = Spec::from_json(json).unwrap_err();
        assert!(error.to_string().contains(words) && error.kind() == ErrorKind::Invalid, "{error}");
    }
    let missing = Spec::from_json(r#"{"source": "gone.rec"}"#).unwrap().builder().err().unwrap();
    assert_eq!(missing.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
}

#[test]
fn steps_that_cannot_run_are_refused_when_built() {
    let normalize = Transform::Normalize(Normalize::imagenet());
    let sometimes = Transform::Sometimes { probability: 0.0, transform: Box::new(normalize.clone()) };
    let refusal = |builder: Builder| builder.build().unwrap_err().to_string();
    assert!(refusal(pictures().transforms([resize(4), sometimes])).contains("inside `Sometimes`"));
    assert!(refusal(pictures().views([("a", vec![resize(4)]), ("b", vec![FLIP])])).contains("view b"));
    assert!(refusal(pictures().views([("a", vec![resize(4)]), ("a", vec![resize(4)])])).contains("two views"));
    assert!(ImageDataset::new(InMemory::of([]), Decoder::default(), vec![normalize]).is_err());
}
