//! The range and the distribution of each random transform, and the resampling against another library's.
#![allow(missing_docs)]

mod common;

use augment::image_decode::Encoding;
use augment::steps::{Affine, Angles, BoxCrop};
use augment::{Decoder, Filter, Image, KeepBox, Kernel, Recipe, Rng, Size, Transform};
use common::{coordinates, draw, mean_difference};
use fast_image_resize as reference;

const DRAWS: u64 = 1500;
const NEAREST: Filter = Filter { kernel: Kernel::Nearest, antialias: true };

fn flat(rgb: [u8; 3]) -> Vec<u8> {
    draw(Size::square(2), |_, _| rgb).encode(Encoding::Png(1)).unwrap()
}

fn measure(png: &[u8], step: Transform, of: impl Fn(&Image) -> f64) -> Vec<f64> {
    let steps = [step];
    (0..DRAWS)
        .map(|seed| of(&Recipe::new(&steps).unwrap().decode(png, &Decoder::default(), &mut Rng::new(seed)).unwrap()))
        .collect()
}

/// Checks the least, the first quartile, the median, the third quartile and the most, each within 4% of the range.
#[track_caller]
fn assert_quartiles(mut values: Vec<f64>, wanted: [f64; 5]) {
    values.sort_by(f64::total_cmp);
    let found = [0, 1, 2, 3, 4].map(|quarter| values[quarter * (values.len() - 1) / 4]);
    assert!(found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= 0.04 * (wanted[4] - wanted[0])), "{found:?}");
}

#[track_caller]
fn assert_uniform(values: Vec<f64>, least: f64, most: f64) {
    assert_quartiles(values, [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| least + share * (most - least)));
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn at(image: &Image, x: usize, y: usize, channel: usize) -> f64 {
    image.view()[[y, x, channel]].into()
}

/// The width and height of the source that a picture of coordinates shows.
fn extent(image: &Image) -> [f64; 2] {
    [0, 1].map(|channel| {
        at(image, image.size().width - 1, image.size().height - 1, channel) - at(image, 0, 0, channel) + 1.0
    })
}

#[test]
fn random_crops_cover_their_ranges() {
    let (png, size) = (coordinates(64, 64), Size::square(64));
    (0..2).for_each(|axis| {
        assert_uniform(
            measure(&png, Transform::RandomCrop { size: Size::square(4) }, |image| at(image, 0, 0, axis)),
            0.0,
            60.0,
        )
    });
    assert_uniform(
        measure(&png, Transform::RandomSideCrop { sides: (4, 60), centered: false }, |image| image.size().width as f64),
        4.0,
        60.0,
    );
    let (area, ratio) = (
        |image: &Image| extent(image).iter().product::<f64>() / 4096.0,
        |image: &Image| extent(image)[0] / extent(image)[1],
    );
    let ours = Transform::RandomResizedCrop { size, area: (0.1, 0.5), ratio: (0.5, 2.0), filter: NEAREST };
    assert_uniform(measure(&png, ours.clone(), area), 0.1, 0.5);
    assert_uniform(measure(&png, ours, |image| ratio(image).log2()), -1.0, 1.0);
    let mxnets = Transform::RandomAreaCrop { size, area: (0.2, 0.33), ratio: (1.0, 3.0), filter: NEAREST };
    assert_uniform(measure(&png, mxnets.clone(), |image| ratio(image).max(1.0 / ratio(image))), 1.0, 3.0);
    assert!((mean(&measure(&png, mxnets, |image| f64::from(ratio(image) > 1.0))) - 0.5).abs() < 0.05);
    let way = BoxCrop::default().scale((0.2, 0.8));
    assert_uniform(
        measure(&png, Transform::RandomBoxCrop { ways: vec![way], keep: KeepBox::Center }, |image| area(image).sqrt()),
        0.2,
        0.8,
    );
    assert_uniform(
        measure(&png, Transform::RandomExpand { max_scale: 3.0, fill: 0 }, |image| image.size().width as f64),
        64.0,
        192.0,
    );
}

#[test]
fn flips_chances_and_random_kernels_come_in_their_shares() {
    let png = coordinates(2, 2);
    let sometimes =
        Transform::Sometimes { probability: 0.2, transform: Box::new(Transform::FlipHorizontal { probability: 1.0 }) };
    for (step, channel) in [
        (Transform::FlipHorizontal { probability: 0.2 }, 0),
        (Transform::FlipVertical { probability: 0.2 }, 1),
        (sometimes, 0),
    ] {
        assert!((mean(&measure(&png, step, |image| at(image, 0, 0, channel))) - 0.2).abs() < 0.04);
    }
    let png = draw(Size::square(7), |x, y| [(x * x * y * 31) as u8; 3]).encode(Encoding::Png(1)).unwrap();
    let sums = |kernel| {
        measure(
            &png,
            Transform::Resize { size: Size::square(3), filter: Filter { kernel, antialias: false } },
            |image| at(image, 2, 2, 0),
        )
    };
    let drawn = sums(Kernel::Random);
    for fixed in
        [Kernel::Nearest, Kernel::Bilinear, Kernel::Cubic, Kernel::Area, Kernel::Lanczos].map(|kernel| sums(kernel)[0])
    {
        assert!((drawn.iter().filter(|&&value| value == fixed).count() as f64 / DRAWS as f64 - 0.2).abs() < 0.04);
    }
}

#[test]
fn affine_steps_cover_their_ranges() {
    let png = draw(Size::square(32), |x, y| [8 * x as u8, 8 * y as u8, 0]).encode(Encoding::Png(1)).unwrap();
    // How far the source moves, across or down, for one step across or down in the result.
    let slope = |image: &Image, (x, y): (usize, usize), channel| {
        (at(image, 16 + 5 * x, 16 + 5 * y, channel) - at(image, 16 - 5 * x, 16 - 5 * y, channel)) / 80.0
    };
    let with = |affine| Transform::Affine(affine);
    let angle = |image: &Image| slope(image, (1, 0), 1).atan2(slope(image, (1, 0), 0)).to_degrees();
    assert_uniform(measure(&png, with(Affine::default().angles(Angles::Between(-20.0, 60.0))), angle), -20.0, 60.0);
    assert_uniform(measure(&png, with(Affine::default().shear(0.5)), |image| slope(image, (0, 1), 0)), -0.5, 0.5);
    assert_uniform(
        measure(&png, with(Affine::default().scale((0.5, 2.0))), |image| image.size().width as f64),
        16.0,
        64.0,
    );
    let ratio = |image: &Image| slope(image, (1, 0), 0) / slope(image, (0, 1), 1);
    assert_uniform(measure(&png, with(Affine::default().ratio((0.5, 2.0))), ratio), 0.5, 2.0);
    let quarter_turn = [with(Affine::default().angles(Angles::OneOf(vec![90.0])))];
    assert_eq!(
        Recipe::new(&quarter_turn).unwrap().decode(&png, &Decoder::default(), &mut Rng::new(0)).unwrap(),
        draw(Size::square(32), |x, y| [8 * (31 - y) as u8, 8 * x as u8, 0])
    );
}

#[test]
fn colour_steps_cover_their_ranges() {
    let red = |image: &Image| at(image, 0, 0, 0);
    let jitter = |brightness, contrast, saturation| Transform::ColorJitter { brightness, contrast, saturation };
    assert_uniform(measure(&flat([100; 3]), jitter(0.5, 0.0, 0.0), red), 50.0, 150.0);
    let halves = draw(Size::square(2), |x, _| [[160; 3], [40; 3]][x]).encode(Encoding::Png(1)).unwrap();
    assert_uniform(measure(&halves, jitter(0.0, 0.5, 0.0), red), 130.0, 190.0);
    // The grey of this red is 60, where MXNet's swapped weights would give 23.
    assert_uniform(measure(&flat([200, 0, 0]), jitter(0.0, 0.0, 0.3), red), 158.0, 242.0);

    let hsl = |hue, saturation, lightness, uniform| Transform::Hsl { hue, saturation, lightness, uniform };
    // Red has the hue 0, so half of the shifts wrap around.
    assert_uniform(
        measure(&flat([255, 0, 0]), hsl(60.0, 0.0, 0.0, true), |image| at(image, 0, 0, 1) - at(image, 0, 0, 2)),
        -255.0,
        255.0,
    );
    assert_uniform(measure(&flat([191, 64, 64]), hsl(0.0, 100.0, 0.0, true), red), 141.0, 241.0);
    assert_quartiles(measure(&flat([100; 3]), hsl(0.0, 0.0, 50.0, false), red), [51.0, 80.0, 100.0, 120.0, 149.0]);
    let colours = draw(Size::square(16), |x, y| [17 * x as u8, 17 * y as u8, (x * y * 7) as u8]);
    assert_eq!(
        Recipe::new(&[hsl(0.0, 0.0, 0.0, true)])
            .unwrap()
            .decode(&colours.encode(Encoding::Png(1)).unwrap(), &Decoder::default(), &mut Rng::new(0))
            .unwrap(),
        colours
    );

    let noise = measure(&flat([128; 3]), Transform::PcaNoise { std: 0.1 }, |image| red(image) - 128.0);
    assert!(
        mean(&noise).abs() < 0.25
            && (mean(&noise.iter().map(|shift| shift * shift).collect::<Vec<_>>()).sqrt() - 3.17).abs() < 0.2
    );
}

#[test]
fn antialiased_kernels_agree_with_fast_image_resize() {
    use reference::FilterType::{Bilinear, Box, CatmullRom, Lanczos3};
    let source =
        draw(Size::new(211, 97), |x, y| [(x * y % 100 + 80) as u8, (x % 7 * 15 + 80) as u8, (y * y % 90 + 80) as u8]);
    for (kernel, theirs) in
        [(Kernel::Bilinear, Bilinear), (Kernel::Cubic, CatmullRom), (Kernel::Lanczos, Lanczos3), (Kernel::Area, Box)]
    {
        for size in [Size::new(64, 40), Size::new(300, 130), Size::new(5, 200)] {
            let resize = [Transform::Resize { size, filter: Filter { kernel, antialias: true } }];
            let ours = Recipe::new(&resize)
                .unwrap()
                .decode(&source.encode(Encoding::Png(1)).unwrap(), &Decoder::default(), &mut Rng::new(0))
                .unwrap();
            let mut wanted =
                reference::images::Image::new(size.width as u32, size.height as u32, reference::PixelType::U8x3);
            let from =
                reference::images::TypedImageRef::<reference::pixels::U8x3>::from_buffer(211, 97, source.pixels())
                    .unwrap();
            let options = reference::ResizeOptions::new().resize_alg(reference::ResizeAlg::Convolution(theirs));
            reference::Resizer::new().resize_typed(&from, &mut wanted.typed_image_mut().unwrap(), &options).unwrap();
            assert!(mean_difference(ours.pixels(), wanted.buffer()) < 0.4, "{kernel:?} {size}");
        }
    }
}
