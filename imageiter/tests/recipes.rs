//! Today's recipes: masks and boxes through their steps, erasing, mixing, repeats and the presets.
#![allow(missing_docs)]

mod common;

use common::{InMemory, draw, run_until, testdata};
use imageiter::dataloader::Sampler;
use imageiter::ndarray::{Array4, Axis, s};
use imageiter::{
    BadSamples, Batch, Builder, CropOrPad, DType, Encoding, Erased, Filter, ImageLoader, Images, Kernel, Labels,
    LastBatch, Layout, Mix, MixMode, Normalize, OneOf, Operation, PadMode, PadSides, PolicyStep, Preset, RandomErasing,
    ResizeKeepRatio, Size, TimmAugment, Transform, Warp,
};

const SIZE: Size = Size::new(24, 20);
const WHOLE: Transform = Transform::CenterCrop { size: SIZE };

fn first_batch(builder: Builder) -> Batch<Images> {
    builder.build().unwrap().iter().next().unwrap().unwrap()
}

fn flat(level: u8) -> Vec<u8> {
    draw(SIZE, |_, _| [level; 3]).encode(Encoding::Png(1)).unwrap()
}

/// Class `n` is a flat picture of level `10 n`.
fn flat_classes(count: u8) -> InMemory {
    InMemory((0..count).map(|class| (vec![class.into()], flat(10 * class))).collect())
}

#[test]
fn boxes_and_masks_follow_every_geometric_step() {
    let object = draw(Size::new(80, 60), |x, y| [255 * u8::from((30..50).contains(&x) && (22..38).contains(&y)); 3]);
    let (png, label) =
        (object.encode(Encoding::Png(1)).unwrap(), vec![2.0, 5.0, 0.0, 0.375, 22.0 / 60.0, 0.625, 38.0 / 60.0]);
    let policy = |operation| {
        let step = PolicyStep::default().operation(operation).magnitude(4.0);
        Transform::TimmAugment(TimmAugment::default().count(1).choices(Some(vec![vec![step]])).fill([0; 3]))
    };
    let warp = Warp::default().rotate((-60.0, 60.0)).shear_x((-20.0, 20.0)).shear_y((-9.0, 9.0)).scale((0.8, 1.2));
    let mut steps = vec![
        Transform::Warp(warp.translate_x((-0.1, 0.1)).translate_y((-0.1, 0.1))),
        Transform::PadSides(PadSides::default().left(3).top(11).mode(PadMode::Reflect)),
        Transform::CropOrPad(CropOrPad::default().size(Size::new(85, 55)).random(true)),
        Transform::ResizeKeepRatio(
            ResizeKeepRatio::default().size(Size::square(70)).ratio_probability(1.0).ratio((0.7, 1.4)),
        ),
    ];
    steps.extend(
        [Operation::ShearX, Operation::ShearY, Operation::TranslateX, Operation::TranslateY, Operation::Rotate]
            .map(policy),
    );
    for step in steps {
        let frame = Transform::CropOrPad(CropOrPad::default().size(Size::square(100)));
        let builder =
            ImageLoader::builder(InMemory(vec![(label.clone(), png.clone()); 12])).transforms([step.clone(), frame]);
        let builder = builder
            .masks(InMemory::of(vec![png.clone(); 12]))
            .masks_by(imageiter::MasksBy::Position)
            .ignore_index(-1)
            .dtype(DType::U8);
        let batch = first_batch(builder.labels(Labels::Detection { width: None, fill: -1.0 }));
        for row in 0..12 {
            let (data, masks) = (batch.data::<u8>().unwrap(), batch.masks(0).unwrap());
            let (red, mask) = (data.slice(s![row, 0, .., ..]), masks.slice(s![row, .., ..]));
            let disagreeing =
                red.iter().zip(mask).filter(|&(&red, &class)| if class == 255 { red < 50 } else { red > 205 }).count();
            assert!(disagreeing == 0 && mask[[0, 0]] == -1, "{step:?}: {disagreeing}");

            let inside = || mask.indexed_iter().filter(|(_, class)| **class == 255).map(|((y, x), _)| [x, y]);
            let found = [0, 1].map(|axis| inside().map(|place| place[axis]).min().unwrap());
            let found_end = [0, 1].map(|axis| inside().map(|place| place[axis]).max().unwrap() + 1);
            for (corner, pixel) in batch.objects(row).next().unwrap()[1..].iter().zip([found, found_end].concat()) {
                assert!((corner * 100.0 - pixel as f32).abs() < 2.0, "{step:?}: {corner} against {pixel}");
            }
        }
    }
}

#[test]
fn a_choice_goes_by_its_weights_and_may_hold_a_users_step() {
    let set = |level: u8| {
        Transform::custom(move |image, _| {
            image.pixels_mut().fill(level);
            Ok(())
        })
    };
    let steps = vec![set(1), set(2), Transform::Compose(vec![set(252), Transform::Invert])];
    let choice = Transform::OneOf(OneOf::default().steps(steps).weights(vec![1.0, 0.0, 3.0]));
    let sometimes = Transform::Sometimes { probability: 0.8, transform: Box::new(choice) };
    let builder = ImageLoader::builder(flat_classes(1)).sampler(Sampler::subset(vec![0; 4000])).batch_size(4000);
    let batch = first_batch(builder.transforms([WHOLE, sometimes]).dtype(DType::U8));
    let count =
        |level: u8| batch.data::<u8>().unwrap().slice(s![.., 0, 0, 0]).iter().filter(|&&found| found == level).count();
    assert!(
        count(0).abs_diff(800) < 100 && count(1).abs_diff(800) < 100 && count(2) == 0 && count(3).abs_diff(2400) < 130
    );
}

#[test]
fn erasing_gives_one_picture_in_every_form_and_follows_later_flips() {
    let normalize = Transform::Normalize(Normalize::rgb([100.0, 110.0, 120.0], [20.0; 3]));
    for value in [Erased::Value([1.0, 2.0, 3.0, 0.0]), Erased::Noise, Erased::RandomColor] {
        let erasing = Transform::RandomErasing(RandomErasing::default().probability(1.0).value(value).count((1, 2)));
        let builder = |flip: f64| {
            let steps = [WHOLE, normalize.clone(), erasing.clone(), Transform::FlipVertical { probability: flip }];
            ImageLoader::builder(flat_classes(3)).transforms(steps)
        };
        let floats = |builder: Builder| -> Array4<f32> { first_batch(builder).data().unwrap().to_owned() };
        let plain = floats(builder(0.0));
        let is_erased = plain.index_axis(Axis(0), 0).mapv(|number| number > -4.0);
        assert!((20..SIZE.area()).contains(&is_erased.iter().filter(|&&erased| erased).count()));

        let flipped = floats(builder(1.0));
        assert_eq!(flipped.slice(s![0, .., ..;-1, ..]).mapv(|number| number > -4.0), is_erased);
        let channels_last = floats(builder(0.0).layout(Layout::Nhwc).bgr(true));
        assert_eq!(channels_last.slice(s![.., .., .., ..;-1]).permuted_axes([0, 3, 1, 2]), plain);
        for ((place, &number), &pixel) in
            plain.indexed_iter().zip(first_batch(builder(0.0).dtype(DType::U8)).data::<u8>().unwrap())
        {
            assert!((number * 20.0 + 100.0 + 10.0 * place.1 as f32 - f32::from(pixel)).abs() <= 0.501);
        }
    }
}

#[test]
fn mixed_labels_are_the_shares_of_the_pixels() {
    for mode in [MixMode::Previous, MixMode::Batch, MixMode::Pair, MixMode::Elem] {
        for (layout, dtype) in [(Layout::Nchw, DType::F32), (Layout::Nhwc, DType::F32), (Layout::Nchw, DType::U8)] {
            let mix = Mix::default().classes(12).mixup(0.8).cutmix(1.0).mode(mode);
            let builder =
                ImageLoader::builder(flat_classes(12)).transforms([WHOLE]).mix(mix).batch_size(7).shuffle(true);
            let (mut loader, mut mixed_rows) = (builder.layout(layout).dtype(dtype).build().unwrap(), 0);
            for batch in (0..8).flat_map(|_| loader.iter().map(Result::unwrap).collect::<Vec<_>>()) {
                let data = batch
                    .data::<f32>()
                    .map_or_else(|_| batch.data::<u8>().unwrap().mapv(f64::from), |data| data.mapv(f64::from));
                let (rows, samples) = (batch.samples().len(), batch.samples());
                for (row, (image, shares)) in data.outer_iter().zip(batch.labels().outer_iter()).enumerate() {
                    let level: f32 = shares.indexed_iter().map(|(class, share)| 10.0 * class as f32 * share).sum();
                    assert!(
                        (image.mean().unwrap() - f64::from(level)).abs()
                            < if dtype == DType::U8 { 0.501 } else { 1e-4 }
                    );

                    let partner = if mode == MixMode::Previous { (row + rows - 1) % rows } else { rows - 1 - row };
                    let of_both =
                        shares[samples[row].index] + if partner == row { 0.0 } else { shares[samples[partner].index] };
                    assert!((of_both - 1.0).abs() < 1e-6);
                    mixed_rows += usize::from(shares[samples[row].index] < 0.99);
                }
            }
            assert!(mixed_rows > 48, "{mode:?}: {mixed_rows}");
        }
    }
}

#[test]
fn filler_and_bad_rows_are_never_mixed_and_mixing_ends_on_request() {
    let mut source = flat_classes(6);
    (source.0[1].1, source.0[2].0) = (b"no image".to_vec(), vec![6.0]);
    let mix = Mix::default().classes(6).mixup(50.0).smoothing(0.06).until_epoch(Some(1));
    let builder = ImageLoader::builder(source).transforms([WHOLE]).mix(mix).batch_size(8).last_batch(LastBatch::Pad);
    let mut loader = builder.bad_samples(BadSamples::Zero { budget: 2 }).build().unwrap();
    let [mixed, plain] = [(); 2].map(|()| loader.iter().next().unwrap().unwrap());
    assert!(mixed.bad_samples()[1].message.contains("its class is 6, but the mix has 6 classes"));

    let classes = |batch: &Batch<Images>, row| {
        batch
            .labels()
            .row(row)
            .indexed_iter()
            .filter(|(_, share)| **share > 0.2)
            .map(|(class, _)| class)
            .collect::<Vec<_>>()
    };
    let rows: Vec<_> = (0..8).map(|row| classes(&mixed, row)).collect();
    assert_eq!(rows, [&[0, 5][..], &[], &[], &[0, 3], &[3, 4], &[4, 5], &[0], &[]]);
    assert_eq!(plain.labels().row(3).to_vec(), [0.01, 0.01, 0.01, 0.95, 0.01, 0.01]);
    assert!(plain.data::<f32>().unwrap().slice(s![3, .., .., ..]).iter().all(|&level| level == 30.0));
}

#[test]
fn repeats_go_to_different_ranks_with_streams_of_their_own() {
    let crop = Transform::RandomResizedCrop {
        size: SIZE,
        area: (0.1, 0.5),
        ratio: (1.0, 1.0),
        filter: Filter { kernel: Kernel::Nearest, antialias: true },
    };
    let builder =
        ImageLoader::open(testdata("im2rec/main.rec")).unwrap().transforms([crop]).shuffle(true).batch_size(3);
    let [a, b, c] = [0, 1, 2].map(|rank| first_batch(builder.clone().repeats(3).rank(rank, 3)));
    assert!(a.ids() == first_batch(builder.clone()).ids() && a.ids() == b.ids() && a.ids() == c.ids());
    assert_ne!(a.fields().tensors()[0].bytes(), b.fields().tensors()[0].bytes());
    assert_eq!(builder.repeats(3).build().unwrap().len().unwrap(), 4);
}

#[test]
fn the_recipes_depend_on_no_threads_and_resume_exactly() {
    for preset in [Preset::Trivial, Preset::Deit, Preset::Dino] {
        let builder = ImageLoader::open(testdata("im2rec/main.rec")).unwrap().preset(preset).batch_size(4);
        let inline = run_until(&mut builder.clone().threads(0).build().unwrap(), 2);
        let mut threaded = builder.clone().threads(3).build().unwrap();
        let first = threaded.iter().next().unwrap().unwrap();
        assert_eq!(first.labels().ncols(), if preset == Preset::Dino { 1 } else { builder.num_classes().unwrap() });
        assert_eq!(first.view::<f32>(9).is_ok(), preset == Preset::Dino);
        let mut resumed = builder.threads(2).build().unwrap();
        resumed.load_state(&first.state()).unwrap();
        assert!(run_until(&mut resumed, 2) == inline[1..]);
    }
}
