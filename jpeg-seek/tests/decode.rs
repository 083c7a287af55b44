//! Against libjpeg-turbo's pixels, against the whole picture, and on damaged input.
#![allow(missing_docs)]

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use jpeg_seek::{Decoder, Error, Jpeg, Planes, Rect, Reduction};

fn testdata(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../testdata/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn decode(
    decoder: &mut Decoder,
    file: &[u8],
    rect: Option<Rect>,
    checkpoints: Option<&[u8]>,
) -> Result<Vec<u8>, Error> {
    let (jpeg, mut rgb) = (Jpeg::parse(file)?, Vec::new());
    decoder.open(&jpeg)?.rgb(rect.unwrap_or(jpeg.rect()), checkpoints, &mut rgb).map(|()| rgb)
}

fn survey(decoder: &mut Decoder, file: &[u8]) -> Vec<u8> {
    let mut checkpoints = Vec::new();
    decoder.open(&Jpeg::parse(file).unwrap()).unwrap().survey(&mut checkpoints).unwrap();
    checkpoints
}

/// Flat, smooth and noisy patches, in any size, sampling, quality and restart interval.
fn random_jpeg(rng: &mut fastrand::Rng) -> Vec<u8> {
    let most = rng.choice([6, 40, 500]).unwrap();
    let (width, height, is_grey, noise) =
        (rng.usize(1..most), rng.usize(1..most.min(120)), rng.u8(..5) == 0, rng.choice([1, 20, 255]).unwrap());
    let (channels, flat_until) = (if is_grey { 1 } else { 3 }, rng.usize(..2 * width * height));
    let sample = |n: usize| {
        if n < flat_until {
            90
        } else {
            ((n / channels % width + n / channels / width * (n % channels)) as u8).wrapping_add(rng.u8(..noise))
        }
    };
    let (pixels, mut file): (Vec<_>, _) = ((0..width * height * channels).map(sample).collect(), Vec::new());
    let mut encoder = Encoder::new(&mut file, rng.choice([3, 50, 90, 100]).unwrap());
    encoder.set_sampling_factor(
        rng.choice([SamplingFactor::F_1_1, SamplingFactor::F_2_1, SamplingFactor::F_1_2, SamplingFactor::F_2_2])
            .unwrap(),
    );
    encoder.set_restart_interval(rng.choice([0, 0, 0, 1, 3, 17, 300]).unwrap());
    encoder.set_progressive(rng.u8(..4) == 0 && encoder.restart_interval().is_none());
    // With its own tables, the encoder splits colour into three scans, and fails on restart markers.
    encoder.set_optimized_huffman_tables(is_grey && encoder.restart_interval().is_none());
    encoder
        .encode(&pixels, width as u16, height as u16, if is_grey { ColorType::Luma } else { ColorType::Rgb })
        .unwrap();
    file
}

const TWINS: [&str; 5] = ["420", "444", "422", "440", "grey"];

fn random_rect(rng: &mut fastrand::Rng, Rect { width, height, .. }: Rect) -> Rect {
    let (left, top) = (rng.usize(..width), rng.usize(..height));
    Rect { left, top, width: rng.usize(1..=width - left), height: rng.usize(1..=height - top) }
}

fn part_of(whole: &[u8], width: usize, rect: Rect) -> Vec<u8> {
    let rows = whole.chunks(3 * width).skip(rect.top).take(rect.height);
    rows.flat_map(|row| &row[3 * rect.left..][..3 * rect.width]).copied().collect()
}

#[test]
fn the_pixels_equal_libjpeg_turbos() {
    for name in ["baseline420", "baseline422", "baseline444", "grey", "restart", "one_pixel", "progressive"] {
        for mut decoder in [Decoder::new(), Decoder::portable()] {
            let rgb = decode(&mut decoder, &testdata(&format!("formats/{name}.jpg")), None, None).unwrap();
            assert!(rgb == testdata(&format!("decoded/{name}.jpg.rgb.npy"))[128..], "{name}");
        }
    }
}

#[test]
fn any_rectangle_equals_that_part_of_the_whole_with_every_kernel() {
    let (mut best, mut portable) = (Decoder::new(), Decoder::portable());
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let file = random_jpeg(&mut rng);
        let (Rect { width, height, .. }, checkpoints) = (Jpeg::parse(&file).unwrap().rect(), survey(&mut best, &file));
        let whole = decode(&mut portable, &file, None, None).unwrap();
        assert!(decode(&mut best, &file, None, Some(&checkpoints)).unwrap() == whole, "seed {seed}");

        // Another decoder rounds and treats edges differently, but would show a block that is out of place.
        let other = zune_jpeg::JpegDecoder::new(std::io::Cursor::new(&file)).decode().unwrap();
        let difference: usize = whole.iter().zip(&other).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
        assert!(other.len() == whole.len() && (difference < whole.len() || width.min(height) < 32), "seed {seed}");

        for _ in 0..6 {
            let rect = random_rect(&mut rng, Rect { left: 0, top: 0, width, height });
            let wanted = part_of(&whole, width, rect);
            assert!(
                decode(&mut best, &file, Some(rect), rng.bool().then_some(&checkpoints[..])).unwrap() == wanted,
                "seed {seed}, {rect:?}"
            );
        }
    }
}

#[test]
fn any_rectangle_of_a_progressive_file_equals_that_of_its_baseline_twin() {
    let (mut rng, mut decoder) = (fastrand::Rng::with_seed(0), Decoder::new());
    for name in TWINS {
        let file = testdata(&format!("twins/{name}-progressive.jpg"));
        let whole = decode(&mut decoder, &testdata(&format!("twins/{name}.jpg")), None, None).unwrap();
        let (size, checkpoints) = (Jpeg::parse(&file).unwrap().rect(), survey(&mut decoder, &file));
        for round in 0..200 {
            let rect = if round < 2 { size } else { random_rect(&mut rng, size) };
            let rgb = decode(&mut decoder, &file, Some(rect), (round % 2 == 0).then_some(&checkpoints[..])).unwrap();
            assert!(rgb == part_of(&whole, size.width, rect), "{name}, {rect:?}");
        }
    }
}

#[test]
fn a_picture_of_many_rounds_decodes_alike_with_and_without_checkpoints() {
    let (mut rng, mut decoder, side) = (fastrand::Rng::with_seed(0), Decoder::new(), 1000);
    // The flat part has more blocks than a lane takes in a round.
    let pixels: Vec<u8> = (0..3 * side * side).map(|n| if n < 2 * side * side { 90 } else { rng.u8(..) }).collect();
    let mut pictures = Vec::new();
    for restart_interval in [0, 5, 4000] {
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, 95);
        encoder.set_restart_interval(restart_interval);
        encoder.encode(&pixels, side as u16, side as u16, ColorType::Rgb).unwrap();
        let (whole, checkpoints) = (decode(&mut decoder, &file, None, None).unwrap(), survey(&mut decoder, &file));
        for _ in 0..5 {
            let rect = random_rect(&mut rng, Jpeg::parse(&file).unwrap().rect());
            assert!(
                decode(&mut decoder, &file, Some(rect), Some(&checkpoints)).unwrap() == part_of(&whole, side, rect)
            );
        }
        pictures.push(whole);
    }
    assert!(pictures.iter().all(|picture| *picture == pictures[0]));
}

#[test]
fn a_reduced_sample_is_near_the_mean_of_those_that_it_stands_for() {
    let (mut decoder, mut whole, mut small) = (Decoder::new(), Planes::default(), Planes::default());
    for name in TWINS.iter().flat_map(|name| [format!("twins/{name}.jpg"), format!("twins/{name}-progressive.jpg")]) {
        let file = testdata(&name);
        let (jpeg, mut checkpoints) = (Jpeg::parse(&file).unwrap(), Vec::new());
        // This part has slopes and no noise.
        let (rect, mut scan) = (Rect { left: 17, top: 17, width: 14, height: 14 }, decoder.open(&jpeg).unwrap());
        scan.planes(rect, None, &mut whole).unwrap();
        for reduction in [Reduction::Half, Reduction::Quarter, Reduction::Eighth] {
            scan.decode(rect, reduction, &mut checkpoints, &mut small).unwrap();
            assert_eq!(small.iter().next().unwrap().reduction, reduction);
            for (whole, small) in whole.iter().zip(small.iter()) {
                let side = small.reduction.factor();
                for (x, y) in
                    (0..small.rect.width * small.rect.height).map(|n| (n % small.rect.width, n / small.rect.width))
                {
                    let (x, y) = (small.rect.left + x, small.rect.top + y);
                    let samples = (0..side).flat_map(|row| &whole.from(side * x, side * y + row)[..side]);
                    let mean = samples.map(|&sample| f32::from(sample)).sum::<f32>() / (side * side) as f32;
                    assert!((mean - f32::from(small.from(x, y)[0])).abs() < 3.0, "{name}, {reduction:?}, {x} {y}");
                }
            }
        }
    }
}

#[test]
fn other_kinds_are_unsupported_and_wrong_arguments_are_refused() {
    for (name, kind) in [("cmyk.jpg", "other than one or three components"), ("rgb.png", "it is no JPEG")] {
        assert_eq!(Jpeg::parse(&testdata(&format!("formats/{name}"))).unwrap_err(), Error::Unsupported(kind));
    }
    let (file, mut decoder) = (testdata("formats/baseline420.jpg"), Decoder::new());
    for rect in [
        Rect { left: 49, top: 0, width: 2, height: 1 },
        Rect { left: 0, top: 1, width: 1, height: usize::MAX },
        Rect::default(),
    ] {
        assert_eq!(decode(&mut decoder, &file, Some(rect), None), Err(Error::Rect(rect)));
    }
    let other = survey(&mut decoder, &testdata("formats/baseline444.jpg"));
    [&other[..], &[], &[0]]
        .iter()
        .for_each(|wrong| assert_eq!(decode(&mut decoder, &file, None, Some(wrong)), Err(Error::Checkpoints)));
}

#[test]
fn a_cut_anywhere_is_an_error_even_for_the_first_pixel() {
    let (mut decoder, corner) = (Decoder::new(), Some(Rect { left: 0, top: 0, width: 1, height: 1 }));
    for file in ["baseline420", "restart", "grey", "progressive"].map(|name| testdata(&format!("formats/{name}.jpg"))) {
        for len in 2..file.len() - 2 {
            assert_eq!(decode(&mut decoder, &file[..len], corner, None), Err(Error::Cut), "{len}");
            // A progressive file may end after any scan.
            let is_between_scans = file[len - 1..].windows(2).take(2).any(|pair| matches!(pair, [0xFF, 0xC4 | 0xDA]));
            let ended = decode(&mut decoder, &[&file[..len], &[0xFF, 0xD9]].concat(), corner, None);
            assert!(ended.is_err() || is_between_scans, "{len}");
        }
        assert!(decode(&mut decoder, &file[..file.len() - 2], corner, None).is_ok(), "only the end marker is missing");
    }
}

#[test]
fn damaged_files_and_checkpoints_give_an_error_or_pixels_alike_with_every_kernel() {
    let (mut best, mut portable, mut errors) = (Decoder::new(), Decoder::portable(), 0);
    for seed in 0..150 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let twin = TWINS.get(seed as usize % 20).map(|name| testdata(&format!("twins/{name}-progressive.jpg")));
        let sound = twin.unwrap_or_else(|| random_jpeg(&mut rng));
        let (checkpoints, wanted) = (survey(&mut best, &sound), decode(&mut best, &sound, None, None));
        for round in 0..8 {
            let (mut file, mut checkpoints) = (sound.clone(), checkpoints.clone());
            let target = if round == 0 { &mut checkpoints } else { &mut file };
            for _ in 0..3 {
                let place = rng.usize(..target.len());
                target[place] = rng.u8(..);
            }
            let checkpoints = (round < 4).then_some(&checkpoints[..]);
            let outcome = decode(&mut best, &file, None, checkpoints);
            assert!(outcome == decode(&mut portable, &file, None, checkpoints), "seed {seed}");
            errors += usize::from(outcome.is_err());
        }
        assert!(decode(&mut best, &sound, None, None) == wanted, "damage left a trace in the decoder, seed {seed}");
    }
    assert!(errors > 400, "{errors}");
}

#[test]
fn only_a_file_with_all_its_scans_and_its_end_marker_is_flawless() {
    let is_flawless = |file: &[u8]| {
        let jpeg = Jpeg::parse(file).unwrap();
        let mut decoder = Decoder::new();
        let mut scan = decoder.open(&jpeg).unwrap();
        scan.survey(&mut Vec::new()).unwrap();
        scan.is_flawless()
    };
    for file in ["twins/420.jpg", "twins/420-progressive.jpg"].map(testdata) {
        let without_end = &file[..file.len() - 2];
        assert!(is_flawless(&file) && is_flawless(&[&file[..], b"trailer"].concat()));
        assert!(!is_flawless(without_end) && !is_flawless(&[without_end, b"\xFF\xC4\0\x01\xFF\xD9"].concat()));
    }
    let progressive = testdata("twins/420-progressive.jpg");
    let last_scan = progressive.windows(2).rposition(|marker| marker == b"\xFF\xDA").unwrap();
    assert!(!is_flawless(&[&progressive[..last_scan], b"\xFF\xD9"].concat()));
}
