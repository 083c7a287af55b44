//! The bytes that a seed gave in a release, which every later one must give too.
//!
//! testdata/pinned/hashes.txt has a line for each case. A line changes only with an upgrade step in the changelog.
#![allow(missing_docs)]

mod common;

use std::collections::BTreeMap;
use std::sync::Arc;

use common::testdata;
use imageiter::dataloader::sampler::fingerprint;
use imageiter::mxnet::Params;
use imageiter::{
    Affine, Angles, BoxCrop, Builder, DType, Decoder, Erased, Filter, GaussianBlur, ImageLoader, Jitter, KeepBox,
    Kernel, Labels, Layout, MeanImage, Normalize, Preset, RandAugment, RandomErasing, Records, Rng, Size, Source,
    TimmAugment, Transform, Warp,
};

const PICTURES: &str = "pinned/pictures.rec";
const DTYPES: [DType; 5] = [DType::F32, DType::F16, DType::BF16, DType::U8, DType::I8];
const KERNELS: [Kernel; 7] =
    [Kernel::Nearest, Kernel::Bilinear, Kernel::Cubic, Kernel::Area, Kernel::Lanczos, Kernel::Auto, Kernel::Random];

const SIZE: Size = Size::new(48, 37);
const FILTER: Filter = Filter { kernel: Kernel::Bilinear, antialias: true };
const RESIZE: Transform = Transform::Resize { size: SIZE, filter: FILTER };
const FLIP: Transform = Transform::FlipHorizontal { probability: 0.5 };

fn hash(bytes: &[u8]) -> u64 {
    fingerprint(bytes.chunks(8).map(|word| word.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte))))
}

fn hash_of_two_epochs(builder: Builder) -> u64 {
    let batches = common::run_until(&mut builder.threads(0).build().unwrap(), 2);
    fingerprint(batches.iter().map(|batch| hash(batch)))
}

fn pictures() -> Builder {
    ImageLoader::open(testdata(PICTURES)).unwrap().batch_size(4).seed(11)
}

/// Compares the cases of one group with the lines that start with its name.
fn check(group: &str, cases: impl IntoIterator<Item = (String, u64)>) {
    let found: BTreeMap<_, _> =
        cases.into_iter().map(|(name, hash)| (format!("{group} {name}"), format!("{hash:016x}"))).collect();
    let text = std::fs::read_to_string(testdata("pinned/hashes.txt")).unwrap();
    // A sine comes from the system's library, whose last bit differs. The later line of a name counts.
    let lines = text.lines().map(|line| line.strip_prefix("windows ").filter(|_| cfg!(windows)).unwrap_or(line));
    let pinned: BTreeMap<_, _> =
        lines.filter_map(|line| line.rsplit_once(' ')).filter(|(name, _)| name.starts_with(group)).collect();
    let differing: String = found
        .iter()
        .filter(|(name, hash)| pinned.get(name.as_str()) != Some(&hash.as_str()))
        .map(|(name, hash)| format!("{name} {hash}\n"))
        .collect();
    assert!(differing.is_empty(), "these differ from what is pinned:\n{differing}");
    assert_eq!(found.len(), pinned.len(), "a pinned case no longer runs");
}

fn steps() -> Vec<(String, Vec<Transform>)> {
    use Transform::*;
    let (size, filter, area, ratio) = (SIZE, FILTER, (0.1, 1.0), (0.5, 2.0));
    let jitter = ColorJitter { brightness: 0.5, contrast: 0.5, saturation: 0.5 };
    let invert = Transform::custom_in_place(|image, rng| {
        let shift = rng.below(256) as u8;
        image.pixels_mut().iter_mut().for_each(|value| *value = shift.wrapping_sub(*value));
        Ok(())
    });
    let ways = vec![BoxCrop::default().scale((0.3, 1.0)).ratio(ratio).overlap((0.1, 1.0)), BoxCrop::default()];
    let mut steps: Vec<_> = [
        ("resize_short", vec![ResizeShort { side: 50, filter }, CenterCrop { size }]),
        ("enlarge", vec![Enlarge { size: Size::square(100), filter }, RandomCrop { size: Size::square(100) }]),
        ("crop", vec![Crop { left: 3, top: 5, size }]),
        ("center_crop", vec![FLIP, CenterCrop { size }]),
        ("center_square", vec![CenterSquare, RESIZE]),
        ("random_crop", vec![RandomCrop { size }, FLIP, FlipVertical { probability: 0.5 }]),
        ("random_resized_crop", vec![FLIP, RandomResizedCrop { size, area, ratio, filter }, FLIP]),
        ("random_resized_crop_fallback", vec![RandomResizedCrop { size, area: (2.0, 3.0), ratio: (1.0, 1.1), filter }]),
        ("random_area_crop", vec![RandomAreaCrop { size, area: (0.7, 2.5), ratio, filter }]),
        ("random_side_crop", vec![RandomSideCrop { sides: (20, 60), centered: false }, RESIZE]),
        ("random_side_crop_centered", vec![RandomSideCrop { sides: (20, 60), centered: true }, RESIZE]),
        ("random_box_crop", vec![RandomBoxCrop { ways: ways.clone(), keep: KeepBox::Center }, RESIZE]),
        ("random_box_crop_overlap", vec![RandomBoxCrop { ways, keep: KeepBox::Overlap(0.3) }, RESIZE]),
        ("pad", vec![Pad { width: 9, fill: 77 }, RandomCrop { size: Size::square(80) }]),
        ("random_expand", vec![RandomExpand { max_scale: 2.0, fill: 127 }, RESIZE]),
        ("fit", vec![Fit { size: Size::new(120, 100), enlarge: true, filter }]),
        ("fit_shrink", vec![Fit { size: Size::new(120, 100), enlarge: false, filter }]),
        ("two_resizes", vec![ResizeShort { side: 30, filter }, FLIP, RESIZE]),
        ("color_jitter", vec![RESIZE, jitter.clone()]),
        ("color_jitter_first", vec![jitter.clone(), FLIP, RESIZE]),
        ("hsl", vec![RESIZE, Hsl { hue: 90.0, saturation: 60.0, lightness: 40.0, uniform: true }]),
        ("hsl_peaked", vec![RESIZE, Hsl { hue: 90.0, saturation: 60.0, lightness: 40.0, uniform: false }]),
        ("pca_noise", vec![RESIZE, PcaNoise { std: 0.5 }, jitter.clone(), RandomCrop { size: Size::square(20) }]),
        ("sometimes", vec![RESIZE, Sometimes { probability: 0.5, transform: Box::new(jitter) }, FLIP]),
        ("custom", vec![RandomCrop { size }, invert.clone(), FLIP]),
        ("sometimes_custom", vec![Sometimes { probability: 0.5, transform: Box::new(invert) }, RandomCrop { size }]),
    ]
    .map(|(name, steps)| (name.to_owned(), steps))
    .into();
    for kernel in KERNELS {
        for antialias in [false, true] {
            let crop = RandomResizedCrop { size, area, ratio, filter: Filter { kernel, antialias } };
            steps.push((format!("filter {kernel:?} {antialias}"), vec![FLIP, crop]));
        }
        let affine = imageiter::Affine::default().angles(Angles::Between(-40.0, 40.0)).shear(0.2).kernel(kernel);
        let affine = affine.scale((0.8, 1.3)).ratio((0.8, 1.2)).fill(200).off_center(kernel == Kernel::Cubic);
        steps.push((format!("affine {kernel:?}"), vec![RESIZE, Transform::Affine(affine), RESIZE]));
    }
    steps
}

#[test]
fn presets_keep_their_bytes_in_every_dtype_and_layout() {
    let mut cases = Vec::new();
    for preset in [Preset::Train, Preset::Val, Preset::Faces] {
        for dtype in DTYPES {
            for layout in [Layout::Nchw, Layout::Nhwc] {
                let builder = pictures().preset(preset).dtype(dtype).layout(layout).labels(Labels::First);
                cases.push((format!("{preset:?} {dtype} {layout:?}"), hash_of_two_epochs(builder)));
            }
        }
    }
    check("preset", cases);
}

#[test]
fn transforms_keep_their_bytes_and_their_boxes() {
    let mut cases = Vec::new();
    for (name, steps) in steps() {
        for channels in [1, 3, 4] {
            let builder =
                pictures().transforms(steps.clone()).decoder(Decoder::default().channels(channels).exif(true));
            let builder = builder.dtype(DType::U8).labels(Labels::Detection { width: None, fill: -1.0 });
            cases.push((format!("{name} {channels}"), hash_of_two_epochs(builder)));
        }
    }
    check("transform", cases);
}

#[test]
fn normalising_keeps_its_bytes() {
    let mut cases = Vec::new();
    for channels in [1, 3, 4] {
        let means = (0..SIZE.width * SIZE.height * channels).map(|place| (place % 251) as f32 * 0.7).collect();
        let mean_image = Some(Arc::new(MeanImage::new(SIZE, means).unwrap()));
        let random = Normalize::imagenet().scale(1.5).contrast(0.3).illumination(20.0);
        let turn = Transform::Affine(Affine::default().angles(Angles::OneOf(vec![0.0, 90.0])));
        let endings = [
            ("none", vec![]),
            ("random", vec![Transform::Normalize(random.clone()), FLIP]),
            ("after_pixels", vec![turn, Transform::PcaNoise { std: 0.3 }, Transform::Normalize(random.clone()), FLIP]),
            (
                "mean_image",
                vec![
                    Transform::Normalize(random.mean_image(mean_image)),
                    FLIP,
                    Transform::FlipVertical { probability: 0.5 },
                ],
            ),
        ];
        for (name, ending) in endings {
            for (dtype, layout) in DTYPES.into_iter().flat_map(|dtype| [(dtype, Layout::Nchw), (dtype, Layout::Nhwc)]) {
                let builder = pictures().transforms([vec![FLIP, RESIZE], ending.clone()].concat());
                let builder = builder.decoder(Decoder::default().channels(channels)).dtype(dtype).layout(layout);
                cases.push((format!("{name} {channels} {dtype} {layout:?}"), hash_of_two_epochs(builder)));
            }
        }
    }
    check("normalize", cases);
}

#[test]
fn single_images_keep_their_bytes() {
    let records = Records::open(testdata(PICTURES)).unwrap();
    let files: Vec<_> =
        (0..records.len()).map(|index| records.read(index, &mut Vec::new()).unwrap().bytes.to_vec()).collect();
    let mut cases = Vec::new();
    for (name, steps) in steps().into_iter().chain([("none".to_owned(), Vec::new())]) {
        let recipe = imageiter::augment::Recipe::new(&steps).unwrap();
        let mut hashes = Vec::new();
        for (channels, exif) in [(1, true), (3, true), (3, false), (4, true)] {
            let (decoder, mut rng) = (Decoder::default().channels(channels).exif(exif), Rng::new(5));
            for file in &files {
                hashes.push(hash(recipe.decode(file, &decoder, &mut rng).unwrap().pixels()));
                hashes.push(hash(recipe.apply(decoder.decode(file).unwrap(), &mut rng).unwrap().pixels()));
            }
        }
        cases.push((name, fingerprint(hashes)));
    }
    check("image", cases);
}

#[test]
fn the_mxnet_iterators_keep_their_bytes() {
    let classification = [
        "resize=50",
        "rand_crop=1 rand_mirror=1 shuffle=1 seed=3 mean_r=120 mean_g=110 mean_b=100 std_r=50 scale=2",
        "random_resized_crop=1 min_random_area=0.1 min_aspect_ratio=0.75 max_aspect_ratio=1.33 inter_method=10",
        "max_rotate_angle=20 max_shear_ratio=0.1 min_random_scale=0.9 max_random_scale=1.2 pad=4 rand_crop=1",
        "min_crop_size=40 max_crop_size=60 rand_crop=1 inter_method=9 seed_aug=7 round_batch=0",
        "brightness=0.4 contrast=0.4 saturation=0.4 random_h=20 random_s=30 random_l=30 pca_noise=0.1 mirror=1",
        "max_random_contrast=0.3 max_random_illumination=10 num_parts=2 part_index=1",
        "dtype=uint8 rand_mirror=1",
        "dtype=int8 mean_r=120.4 round_batch=0",
    ];
    let detection = [
        "resize_mode=force",
        "resize_mode=fit rand_mirror_prob=0.5 mean_r=100 label_pad_width=20",
        "resize_mode=shrink resize=30 shuffle=1 round_batch=0",
        "rand_crop_prob=0.8 min_crop_scales=0.3 rand_pad_prob=0.5 max_pad_scale=2 seed_aug=1",
        "random_hue_prob=0.5 max_random_hue=18 random_saturation_prob=0.5 max_random_saturation=32",
        "random_illumination_prob=0.5 max_random_illumination=32 random_contrast_prob=0.5 max_random_contrast=0.5",
    ];
    let params = |words: &str| {
        let path = testdata(PICTURES);
        let fixed = [("path_imgrec", path.to_str().unwrap()), ("data_shape", "3,32,40"), ("batch_size", "4")];
        let chosen = words.split(' ').map(|word| word.split_once('=').unwrap());
        Params::parse(fixed.into_iter().chain([("label_width", "12")]).chain(chosen)).unwrap()
    };
    let classification =
        classification.map(|words| (words.to_owned(), hash_of_two_epochs(params(words).image_record_iter().unwrap())));
    let detection = detection
        .map(|words| (format!("det {words}"), hash_of_two_epochs(params(words).image_det_record_iter().unwrap())));
    check("mxnet", classification.into_iter().chain(detection));
}

#[test]
fn the_recipes_keep_their_bytes() {
    let mut cases = Vec::new();
    for preset in [Preset::Trivial, Preset::Deit, Preset::Dino] {
        let mut builder = pictures().preset(preset).labels(Labels::First);
        if let Some(mix) = preset.mix() {
            builder = builder.mix(mix.classes(1000));
        }
        cases.push((format!("{preset:?}"), hash_of_two_epochs(builder)));
    }
    let warp = Warp::default().rotate((-50.0, 50.0)).shear_y((-9.0, 9.0)).kernel(Kernel::Random).fill([1, 2, 3]);
    let steps = [
        Transform::Warp(warp),
        Transform::Jitter(Jitter::default().contrast((0.5, 1.5)).saturation((0.0, 2.0)).hue((-0.5, 0.5))),
        Transform::GaussianBlur(GaussianBlur::default().sigma((0.0, 6.0))),
        Transform::GaussianBlur(GaussianBlur::default().size(Some(Size::new(23, 5)))),
        Transform::TrivialAugmentWide(Default::default()),
        Transform::RandAugment(RandAugment::default().count(8)),
        Transform::AutoAugment(Default::default()),
        Transform::TimmAugment(TimmAugment::default().count(8)),
        Transform::RandomErasing(RandomErasing::default().value(Erased::Noise)),
    ];
    for (number, step) in steps.into_iter().enumerate() {
        for channels in [1, 3, 4] {
            let builder = pictures().transforms([RESIZE, step.clone()]).decoder(Decoder::default().channels(channels));
            cases.push((format!("step {number} {channels}"), hash_of_two_epochs(builder.dtype(DType::F16))));
        }
    }
    check("recipe", cases);
}
