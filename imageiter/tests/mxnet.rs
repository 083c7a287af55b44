//! The batches and pixels that MXNet 1.9.1 gave, and the faults that are not copied.
#![allow(missing_docs)]

mod common;

use std::fs;

use common::{mean_difference, npy, run_until, testdata};
use imageiter::mxnet::Params;
use imageiter::{Builder, DType, Decoder, ImageLoader, Images};
use serde_json::{Value, json};

fn fixture(name: &str) -> Value {
    serde_json::from_slice(&fs::read(testdata(name)).unwrap()).unwrap()
}

/// These arguments over some defaults, with paths in the test data.
fn params(arguments: &Value) -> Params {
    let mut all = json!({"path_imgrec": "im2rec/main.rec", "data_shape": [3, 32, 32], "batch_size": 5});
    all.as_object_mut().unwrap().extend(arguments.as_object().unwrap().clone());
    for (_, paths) in
        all.as_object_mut().unwrap().iter_mut().filter(|(name, _)| name.starts_with("path_") || *name == "mean_img")
    {
        *paths = paths
            .as_str()
            .unwrap()
            .split(';')
            .map(|path| testdata(path).display().to_string())
            .collect::<Vec<_>>()
            .join(";")
            .into();
    }
    serde_json::from_value(all).unwrap()
}

fn loader(arguments: Value) -> ImageLoader {
    params(&arguments).image_record_iter().and_then(Builder::build).unwrap()
}

fn ids(loader: &mut ImageLoader) -> Vec<u64> {
    loader
        .iter()
        .flat_map(|batch| batch.map(|batch| batch.ids().to_vec()[..batch.real_rows()].to_vec()).unwrap())
        .collect()
}

fn numbers(batch: &Images) -> Vec<f32> {
    match batch.fields().tensors()[0].dtype() {
        DType::U8 => batch.data::<u8>().unwrap().iter().map(|&value| value.into()).collect(),
        DType::I8 => batch.data::<i8>().unwrap().iter().map(|&value| value.into()).collect(),
        _ => batch.data::<f32>().unwrap().iter().copied().collect(),
    }
}

#[test]
fn every_case_gives_mxnets_batches() {
    let cases = fixture("cases.json");
    assert_eq!(cases.as_array().unwrap().len(), 34);
    for case in cases.as_array().unwrap() {
        let (name, params) = (&case["name"], params(&case["kwargs"]));
        let builder = if case["iterator"] == "ImageDetRecordIter" {
            params.image_det_record_iter()
        } else {
            params.image_record_iter()
        };
        let (mut loader, mut batches) = (builder.unwrap().build().unwrap(), Vec::new());
        for epoch in case["epochs"].as_array().unwrap() {
            let found: Vec<_> = loader.iter().map(Result::unwrap).collect();
            assert_eq!(
                epoch["pad"],
                found.iter().map(|batch| batch.samples().len() - batch.real_rows()).collect::<Value>(),
                "{name}"
            );
            batches.extend(found);
        }
        let ((shape, data), (_, labels)) = (npy(case["data"].as_str().unwrap()), npy(case["label"].as_str().unwrap()));
        let tensor = &batches[0].fields().tensors()[0];
        assert_eq!(
            (&[&[batches.len()], tensor.shape()].concat(), json!(tensor.dtype().to_string())),
            (&shape, case["dtype"].clone()),
            "{name}"
        );
        assert_eq!(batches.iter().flat_map(|batch| batch.labels().to_owned()).collect::<Vec<_>>(), labels, "{name}");
        let wanted_ids = case["record_ids"].as_array().unwrap();
        assert!(
            batches.iter().flat_map(|batch| batch.ids().to_vec()).zip(wanted_ids).all(|(id, wanted)| *wanted == id),
            "{name}"
        );

        let (found, image_len): (Vec<_>, _) =
            (batches.iter().flat_map(|batch| numbers(batch)).collect(), shape[2..].iter().product());
        for (row, (found, wanted)) in found.chunks(image_len).zip(data.chunks(image_len)).enumerate() {
            let levels = mean_difference(found, wanted) * params.std_r / params.scale;
            assert!(levels <= 1.5, "{name}, row {row}: {levels}");
        }
    }
}

#[test]
fn every_format_decodes_to_mxnets_pixels() {
    for (name, arrays) in fixture("expected.json")["decoded"].as_object().unwrap() {
        for (kind, channels, exif) in [("rgb", 3, true), ("grey", 1, true), ("rgba", 4, true), ("gluon_rgb", 3, false)]
        {
            let Some((shape, wanted)) = arrays[kind].as_str().map(npy) else { continue };
            let image =
                Decoder::default().channels(channels).exif(exif).decode(&fs::read(testdata(name)).unwrap()).unwrap();
            assert_eq!(image.view().shape(), shape, "{name} {kind}");
            assert!(mean_difference(image.pixels(), &wanted) <= 1.5, "{name} {kind}");
        }
    }
}

#[test]
fn parts_are_mxnets_and_an_empty_one_yields_nothing() {
    for mut case in fixture("expected.json")["partitions"].as_array().unwrap().clone() {
        let wanted = case.as_object_mut().unwrap().remove("record_ids").unwrap();
        for (part, wanted) in wanted.as_array().unwrap().iter().enumerate() {
            case["part_index"] = part.into();
            assert_eq!(&json!(ids(&mut loader(case.clone()))), wanted, "{case}");
        }
    }
    assert!(ids(&mut loader(json!({"path_imgidx": "im2rec/main.idx", "num_parts": 6, "part_index": 5}))).is_empty());
}

#[test]
fn patterns_subsets_and_early_resets_work() {
    let folder = tempfile::tempdir().unwrap();
    let lines: Vec<_> = fs::read_to_string(testdata("im2rec/main.idx")).unwrap().lines().map(str::to_owned).collect();
    fs::write(folder.path().join("some.idx"), [&*lines[7], &lines[2]].join("\n")).unwrap();
    assert_eq!(ids(&mut loader(json!({"path_imgidx": folder.path().join("some.idx")}))), [2, 7]);
    for pattern in [r"records/shard_.\.rec", "records/shard_*.rec"] {
        assert_eq!(ids(&mut loader(json!({"path_imgrec": pattern}))), Vec::from_iter(0..10));
    }
    let mut wrapping = loader(json!({"batch_size": 4}));
    wrapping.iter().take(2).count();
    assert_eq!(ids(&mut wrapping), Vec::from_iter(0..10));
}

#[test]
fn seeds_and_epochs_change_the_augmentation_and_only_shuffle_changes_the_order() {
    let run = |arguments: Value| run_until(&mut loader(arguments), 2);
    let runs =
        [json!({"brightness": 0.4}), json!({"brightness": 0.4, "seed": 1}), json!({"brightness": 0.4, "seed_aug": 1})]
            .map(run);
    assert!(runs[0] != runs[1] && runs[0] != runs[2] && runs.iter().all(|run| run[0] != run[2]));
    assert_eq!(ids(&mut loader(json!({"shuffle_chunk_size": 1}))), Vec::from_iter(0..10));
    let order = |arguments| ids(&mut loader(arguments));
    assert!(
        !order(json!({"shuffle": true})).is_sorted()
            && !order(json!({"shuffle": true, "shuffle_chunk_size": 1})).is_sorted()
    );
    assert_eq!(order(json!({"shuffle": true})), order(json!({"shuffle": true, "seed_aug": 5})));
    assert!(
        run(json!({"rotate": -30})) == run(json!({"rotate_list": [-30]}))
            && run(json!({"rotate": -30})) != run(json!({}))
    );
}

#[test]
fn a_mean_image_is_made_without_augmentation_in_mxnets_format_and_subtracted_before_the_mirror() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mean.nd");
    loader(
        json!({"resize": 36, "mean_img": path, "rand_crop": true, "rand_mirror": true, "brightness": 0.5, "scale": 0.1}),
    );
    let (ours, theirs) = (fs::read(&path).unwrap(), fs::read(testdata("im2rec/mean_img.nd")).unwrap());
    assert!(
        ours.len() == theirs.len()
            && ours[..72] == theirs[..72]
            && ours[ours.len() - 24..] == theirs[ours.len() - 24..]
    );
    assert!(
        mean_difference(imageiter::mxnet::read_mean_image(&path).unwrap().values(), &npy("im2rec/mean_img.npy").1)
            < 0.5
    );

    let first = |mirror: bool| loader(json!({"mean_img": path, "mirror": mirror})).iter().next().unwrap().unwrap();
    assert_eq!(
        first(true).data::<f32>().unwrap(),
        first(false).data::<f32>().unwrap().slice(ndarray::s![.., .., .., ..;-1])
    );
    for len in (0..80).chain([5000]) {
        fs::write(&path, &ours[..len]).unwrap();
        assert!(imageiter::mxnet::read_mean_image(&path).unwrap_err().to_string().contains("it ends"));
    }
}

#[test]
fn wrong_parameters_are_named() {
    assert!(Params::parse([("rand_miror", "True")]).unwrap_err().to_string().contains("did you mean \"rand_mirror\""));
    assert!(
        serde_json::from_value::<Params>(json!({"shufle": true}))
            .unwrap_err()
            .to_string()
            .contains("did you mean \"shuffle\"")
    );
    assert!(Params::parse([("pad", "-2")]).unwrap_err().to_string().contains("pad is \"-2\""));
    let accepted =
        params(&json!({"ctx": "cpu", "device_id": -1, "prefetch_buffer": 1, "verbose": false, "data_name": "x"}));
    assert_eq!(serde_json::from_value::<Params>(json!(accepted)).unwrap(), accepted);
    for (arguments, wanted) in [
        (json!({"aug_seq": "fancy"}), "aug_seq is \"fancy\""),
        (json!({"aug_seq": ""}), "but the batch holds 32x32"),
        (json!({"inter_method": 7}), "inter_method is 7"),
        (json!({"rand_crop_prob": 0.5}), "of ImageDetRecordIter only"),
        (json!({"random_resized_crop": true, "rand_crop": true}), "cannot go with"),
        (json!({"max_crop_size": 9}), "must both be given"),
        (json!({"label_width": 2}), "it has 1 labels"),
        (json!({"data_shape": [2, 8, 8]}), "2 channels"),
        (json!({"path_imglist": "lists/flat.lst"}), "is not in"),
        (json!({"path_imgrec": "im2rec/main.rec;im2rec/gone.rec"}), "gone.rec"),
        (json!({"mean_img": "im2rec/mean_img.nd", "data_shape": [3, 8, 8]}), "does not fit images of 8x8"),
    ] {
        let built = params(&arguments).image_record_iter().and_then(Builder::build);
        let message =
            built.and_then(|mut loader| Ok(loader.iter().collect::<Result<Vec<_>, _>>()?)).unwrap_err().to_string();
        assert!(message.contains(wanted), "{message}");
    }
}

#[test]
fn no_size_and_no_combination_of_parameters_panics() {
    let choices = json!({
        "resize": [1, 3, 17], "inter_method": [0, 2, 3, 4, 9, 10], "dtype": ["uint8", "int8", "float16", "bfloat16"], "max_rotate_angle": [180],
        "max_shear_ratio": [5], "min_random_scale": [0.01], "max_aspect_ratio": [0.3, 1], "max_img_size": [0, 4], "pad": [2], "rand_crop": [true],
        "random_resized_crop": [true], "min_random_area": [0, 0.5], "brightness": [9], "contrast": [0.5], "saturation": [2], "random_h": [500],
        "random_s": [300], "random_l": [20], "pca_noise": [9], "rand_mirror": [true], "max_random_contrast": [1],
    });
    let for_detection = json!({
        "resize": [1, 17], "inter_method": [0, 3, 10], "resize_mode": ["fit", "shrink"], "rand_mirror_prob": [0.5], "rand_pad_prob": [1],
        "max_pad_scale": [4], "rand_crop_prob": [1], "min_crop_overlaps": [0.9], "max_crop_aspect_ratios": [50], "crop_emit_mode": ["overlap"],
    });
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sizes.rec");
    let mut writer = imageiter::recordio::Writer::create(&path).unwrap();
    for (key, (width, height)) in
        [(1, 1), (1, 2), (2, 1), (3, 3), (200, 1), (1, 200), (17, 9), (5, 33)].into_iter().cycle().take(16).enumerate()
    {
        let image = common::draw(imageiter::Size::new(width, height), |x, y| [(x * 90) as u8, (y * 90) as u8, 255]);
        let encoded =
            image.encode(if key < 8 { imageiter::Encoding::Jpeg(80) } else { imageiter::Encoding::Png(1) }).unwrap();
        let label = imageiter::recordio::Label::Vector(vec![2.0, 5.0, 0.0, 0.1, 0.2, 0.9, 1.3]);
        writer.write(key, &imageiter::recordio::Header::new(0, label).pack(&encoded)).unwrap();
    }
    writer.finish().unwrap();

    let mut ran = 0;
    for seed in 0..300 {
        let (mut rng, detection) = (fastrand::Rng::with_seed(seed), seed % 3 == 0);
        let shape = [rng.choice([1, 3, 4]).unwrap(), rng.usize(1..12), rng.usize(1..20)];
        let mut arguments =
            json!({"path_imgrec": path, "label_width": 7, "seed": seed, "data_shape": shape, "preprocess_threads": 0});
        for (name, values) in if detection { &for_detection } else { &choices }.as_object().unwrap() {
            if rng.u8(..3) == 0 {
                arguments[name] = rng.choice(values.as_array().unwrap()).unwrap().clone();
            }
        }
        match if detection {
            params(&arguments).image_det_record_iter()
        } else {
            params(&arguments).image_record_iter()
        } {
            Ok(builder) => {
                ran += builder
                    .build()
                    .unwrap()
                    .iter()
                    .inspect(|batch| assert!(batch.is_ok(), "{arguments}: {:?}", batch.as_ref().err()))
                    .count()
            }
            Err(error) => assert!(error.to_string().contains("cannot go with"), "{error}"),
        }
    }
    assert!(ran > 900);
}
