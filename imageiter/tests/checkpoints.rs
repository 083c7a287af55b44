//! The region decode and the fused pass: against decoding first, with checkpoints from anywhere, and without allocating.
#![allow(missing_docs, unsafe_code)]

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;

use common::{draw, mean_difference, run_until, testdata};
use imageiter::augment::Recipe;
use imageiter::recordio::Overwrite;
use imageiter::{Builder, Decoder, Encoding, Filter, ImageLoader, Kernel, Preset, Progress, Rng, Size, Transform};
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counted;

// SAFETY: it hands every call on to the system's allocator.
unsafe impl GlobalAlloc for Counted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counted = Counted;

#[test]
fn the_fused_pass_agrees_with_decoding_first() {
    for seed in 0..200 {
        let (mut rng, mut jpeg) = (fastrand::Rng::with_seed(seed), Vec::new());
        let size = Size::new(rng.usize(5..150), rng.usize(1..90));
        let wave = |n: usize| 70 + (n % 200).abs_diff(100) as u8;
        let picture = draw(size, |x, y| [wave(9 * x + y), wave(13 * y), wave(x * y / 4)]);
        let mut encoder = Encoder::new(&mut jpeg, 90);
        encoder.set_sampling_factor(
            rng.choice([SamplingFactor::F_1_1, SamplingFactor::F_2_1, SamplingFactor::F_1_2, SamplingFactor::F_2_2])
                .unwrap(),
        );
        encoder.encode(picture.pixels(), size.width as u16, size.height as u16, ColorType::Rgb).unwrap();
        let png = Decoder::default().decode(&jpeg).unwrap().encode(Encoding::Png(1)).unwrap();

        let filter = Filter { kernel: Kernel::Random, antialias: rng.bool() };
        let crop = Transform::RandomResizedCrop {
            size: Size::new(rng.usize(8..70), rng.usize(8..70)),
            area: (0.05, 1.0),
            ratio: (0.5, 2.0),
            filter,
        };
        let steps =
            [Transform::FlipVertical { probability: 0.5 }, crop, Transform::FlipHorizontal { probability: 0.5 }];
        let decoder = Decoder::default().channels(rng.choice([1, 3, 3, 4]).unwrap());
        let [fused, plain] =
            [&jpeg, &png].map(|file| Recipe::new(&steps).unwrap().decode(file, &decoder, &mut Rng::new(seed)).unwrap());
        assert!(mean_difference(fused.pixels(), plain.pixels()) < 0.65, "seed {seed}");
    }
}

#[test]
fn the_bytes_are_the_same_with_checkpoints_cold_cached_stored_or_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let (rec, seek) = (folder.path().join("a.rec"), folder.path().join("a.seek"));
    fs::copy(testdata("im2rec/main.rec"), &rec).unwrap();
    let crop = Transform::RandomResizedCrop {
        size: Size::square(8),
        area: (0.1, 1.0),
        ratio: (0.5, 2.0),
        filter: Filter::default(),
    };
    let run = |change: fn(Builder) -> Builder| {
        let builder = ImageLoader::open(&rec).unwrap().checkpoint_folder(folder.path().join("store"));
        run_until(&mut change(builder.transforms([crop.clone()]).threads(0)).build().unwrap(), 2)
    };
    let cold = run(|builder| builder.checkpoint_cache(0));
    assert!(run(|builder| builder.checkpoint_cache(400)) == cold && !folder.path().join("store").exists());
    assert!(run(|builder| builder) == cold && run(|builder| builder) == cold);
    for file in fs::read_dir(folder.path().join("store")).unwrap() {
        let file = file.unwrap().path();
        let damaged = fs::read(&file).unwrap().into_iter().enumerate().map(|(at, byte)| byte ^ u8::from(at % 50 == 0));
        fs::write(file, Vec::from_iter(damaged)).unwrap();
        assert!(run(|builder| builder) == cold);
    }

    // Users keep these files, so the first version must stay readable, and what is written must stay as it is.
    assert_eq!(imagepack::write_seek_file(&rec, Overwrite::No, Progress::NONE).unwrap(), 8);
    let stored = fs::read(testdata("stored/main-v1.seek")).unwrap();
    assert!(fs::read(&seek).unwrap() == stored && run(|builder| builder.checkpoint_cache(0)) == cold);
    for place in (0..stored.len()).step_by(23) {
        for damaged in
            [stored[..place].to_vec(), [&stored[..place], &[stored[place] ^ 4], &stored[place + 1..]].concat()]
        {
            fs::write(&seek, damaged).unwrap();
            assert!(run(|builder| builder) == cold, "{place}");
        }
    }
}

#[test]
fn the_stored_checkpoints_of_progressive_files_stay_as_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let (rec, seek) = (folder.path().join("a.rec"), folder.path().join("a.seek"));
    let files = imageiter::Files::folder(testdata("twins")).unwrap();
    imagepack::pack::pack(files, &rec, &Default::default(), Progress::NONE).unwrap();
    assert!(fs::read(&seek).unwrap() == fs::read(testdata("stored/twins-v1.seek")).unwrap());
    let run = |uses_file| {
        let builder = ImageLoader::open(&rec).unwrap().preset(Preset::Train).checkpoint_cache(0);
        run_until(&mut builder.seek_files(uses_file).build().unwrap(), 2)
    };
    assert!(run(true) == run(false));
}

#[test]
fn a_warm_loader_allocates_for_each_batch_and_not_for_each_image() {
    let allocations = |copies: usize| {
        let records = imageiter::Records::open_all(vec![testdata("records/insightface.rec"); copies]).unwrap();
        // The store looks at its folder once a second.
        let builder = ImageLoader::builder(records).checkpoint_cache(0);
        let mut loader = builder.preset(Preset::Val).batch_size(999).threads(0).build().unwrap();
        (0..2).for_each(|_| assert_eq!(loader.iter().count(), 1));
        let before = ALLOCATIONS.get();
        loader.iter().for_each(|batch| assert_eq!(batch.unwrap().real_rows(), 6 * copies));
        ALLOCATIONS.get() - before
    };
    assert_eq!(allocations(1), allocations(5));
}
