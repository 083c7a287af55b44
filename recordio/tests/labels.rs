//! InsightFace's layout, detection labels, and labels that float32 cannot hold.
#![allow(missing_docs)]

mod common;

use common::testdata;
use recordio::{Detection, Faces, Header, Key, Label, Reader, Writer};

#[test]
fn insightface_is_recognised_with_key_0_anywhere_and_with_no_index() {
    for (name, first, end) in [("records/insightface.rec", 7, 10), ("records/insightface_header_first.rec", 5, 7)] {
        for options in [Reader::options(), Reader::options().ignore_index()] {
            let reader = options.open([testdata(name)]).unwrap();
            let faces = Faces::detect(&reader).unwrap();
            assert_eq!((faces.images.clone(), faces.identities.clone()), (1..first, first..end));
            let groups = faces.groups(&reader).unwrap();
            assert!(groups.len() as i64 == end - first && groups.iter().cloned().flatten().eq(1..first));

            let images = options.images_only().open([testdata(name), testdata(name)]).unwrap();
            assert!(
                images.has_faces()
                    && images.index().iter().map(|(key, _)| key).eq((1..first).chain(1..first).map(Key::Int))
            );
            for (class, group) in groups.into_iter().enumerate() {
                group.for_each(|key| {
                    assert_eq!(images.header(key as usize - 1).unwrap().label.values()[0], class as f32)
                });
            }
        }
    }
}

#[test]
fn ordinary_files_are_not_taken_for_faces() {
    let folder = tempfile::tempdir().unwrap();
    let mut paths =
        ["im2rec/vector.rec", "im2rec/detection.rec", "records/labels.rec", "records/plain.rec"].map(testdata).to_vec();
    for payload in [&b"image"[..], b""] {
        paths.push(folder.path().join(format!("{}.rec", payload.len())));
        let mut writer = Writer::create(paths.last().unwrap()).unwrap();
        (0..5).for_each(|key| {
            _ = writer.write(key, &Header::new(key, Label::Vector(vec![3.0, 5.0])).pack(payload)).unwrap()
        });
        writer.finish().unwrap();
    }
    for path in paths {
        let images = Reader::options().images_only().open([&path]).unwrap();
        assert!(!images.has_faces() && images.len() == Reader::open(&path).unwrap().len(), "{path:?}");
    }
}

#[test]
fn identity_groups_stay_right_where_float32_rounds_their_bounds() {
    let folder = tempfile::tempdir().unwrap();
    for (seed, base) in [(1_i64 << 24) - 20, (1 << 25) - 20, 1 << 26].into_iter().cycle().take(12).enumerate() {
        // The first identity owns the keys up to `base`. Only its first image and its last are written.
        let (mut rng, mut groups) =
            (fastrand::Rng::with_seed(seed as u64), Vec::from([std::ops::Range { start: 1, end: base }]));
        (0..30).for_each(|last| groups.push(groups[last].end..groups[last].end + rng.i64(1..6)));
        let (images_end, path) = (groups[30].end, folder.path().join(format!("{seed}.rec")));
        let mut writer = Writer::create(&path).unwrap();
        let mut put = |key: i64, label: &[i64], image: &[u8]| {
            let label = Label::rounded(&label.iter().map(|&value| value as f64).collect::<Vec<_>>());
            writer.write(key, &Header::new(key as u64, label).pack(image)).unwrap();
        };
        put(0, &[images_end, images_end + 31], b"");
        for (class, group) in (0..).zip(&groups) {
            (group.start.max(base - 16)..group.end)
                .chain((class == 0).then_some(1))
                .for_each(|key| put(key, &[class], b"image"));
            put(images_end + class, &[group.start, group.end], b"");
        }
        writer.finish().unwrap();

        let reader = Reader::open(&path).unwrap();
        let faces = Faces::detect(&reader).unwrap();
        assert_eq!((faces.images.end, faces.identities.end), (images_end, images_end + 31));
        assert_eq!(faces.groups(&reader).unwrap(), groups);
    }
}

#[test]
fn a_header_is_read_without_its_image() {
    let folder = tempfile::tempdir().unwrap();
    let (path, header) = (folder.path().join("a.rec"), Header::new(1, Label::Vector(vec![0.5; 100])));
    // The magic makes the image a part of its own, which is then cut off.
    common::write(&path, &[header.pack(&[&common::MAGIC[..], &[7; 10_000]].concat())]);
    std::fs::File::options().write(true).open(&path).unwrap().set_len(8 + 24 + 400).unwrap();
    let reader = Reader::open(&path).unwrap();
    assert!(reader.header(0).unwrap() == header && reader.get(100).is_err());
}

#[test]
fn an_integer_label_that_would_be_rounded_is_refused_unless_asked_for() {
    assert_eq!(Label::exact(&[16_777_216.0, 0.1]).unwrap(), Label::Vector(vec![16_777_216.0, 0.1]));
    assert!(
        Label::exact(&[1.0, 16_777_217.0]).unwrap_err().to_string().contains("16777217 would be stored as 16777216")
    );
    assert_eq!(Label::rounded(&[16_777_217.0]), Label::Scalar(16_777_216.0));
}

#[test]
fn a_detection_label_is_taken_apart_or_refused() {
    let label = [3.0, 5.0, 640.0, 1.0, 0.1, 0.2, 0.3, 0.4, 2.0, 0.5, 0.6, 0.7, 0.8];
    let detection = Detection::parse(&label).unwrap();
    assert_eq!(
        (detection.header(), detection.objects().collect::<Vec<_>>()),
        (&label[..3], vec![&label[3..8], &label[8..]])
    );
    for wrong in [&label[..12], &label[1..], &[2.0], &[f32::NAN, 5.0], &[1e30, 5.0], &[2.0, 4.0, 0.0, 0.0, 0.0, 0.0]] {
        assert!(Detection::parse(wrong).is_err(), "{wrong:?}");
    }
}
