//! Blurs, warps and borders on the smallest and the oddest images.
#![allow(missing_docs)]

mod common;

use common::{at, noise, planes_of};
use pixels::colour::Blend;
use pixels::{Blur, Border, Curve, Planes, Scratch, Size, Warp, WarpStyle};

#[test]
fn a_flat_image_stays_flat_at_any_size() {
    let (mut rng, mut scratch, mut result) = (fastrand::Rng::with_seed(0), Scratch::default(), Planes::default());
    for _ in 0..300 {
        let (size, random) = (Size::new(rng.usize(1..12).pow(2), rng.usize(1..6).pow(2)), rng.u8(..));
        let level = rng.choice([0, 255, random]).unwrap();
        let mut flat = planes_of(size, 3, |_, _, _| level);
        let sigma = 100.0 * rng.f64().powi(4);
        Blur::Boxes { sigma }.apply(&mut flat, &mut scratch);
        Blur::Sampled { sigma, size: Size::new(2 * rng.usize(..128) + 1, 2 * rng.usize(..5) + 1) }
            .apply(&mut flat, &mut scratch);
        flat.sharpen_into(&mut result, Blend::Truncated(3.0));
        let backward = [(); 2].map(|()| [(); 3].map(|()| (rng.f64() - 0.5) * 10_f64.powi(rng.i32(0..3).pow(5))));
        let curve = rng.choice([Curve::Nearest, Curve::Bilinear, Curve::Cubic]).unwrap();
        Warp { backward, size, curve, style: WarpStyle::Pillow, fill: [level; 4] }.apply(
            &result,
            &mut flat,
            &mut scratch,
        );
        assert!(flat.iter().flatten().all(|&found| found == level), "{size}, {level}, sigma {sigma}");
    }
}

#[test]
fn a_blur_is_the_weighted_sum_over_a_reflected_border() {
    let (mut rng, mut scratch, mut padded) = (fastrand::Rng::with_seed(1), Scratch::default(), Planes::default());
    for _ in 0..40 {
        let (source, sigma) = (noise(&mut rng), 0.2 + 3.0 * rng.f64());
        let (Size { width, height }, mut blurred) = (source.size(), source.clone());
        Blur::Sampled { sigma, size: Size::new(9, 3) }.apply(&mut blurred, &mut scratch);
        source.pad_into(&mut padded, 4, 1, Size::new(width + 8, height + 2), Border::Reflect);
        let taps = || (0..27_usize).map(|tap| (tap % 9, tap / 9));
        let weight = |(x, y): (usize, usize)| {
            (-((x.abs_diff(4).pow(2) + y.abs_diff(1).pow(2)) as f64) / (2.0 * sigma * sigma)).exp()
        };
        for (x, y) in (0..width * height).map(|place| (place % width, place / width)) {
            let sum: f64 = taps().map(|tap| weight(tap) * f64::from(at(&padded, x + tap.0, y + tap.1, 0))).sum();
            assert!((sum / taps().map(weight).sum::<f64>() - f64::from(at(&blurred, x, y, 0))).abs() < 0.6);
        }
    }
}

#[test]
fn a_border_may_be_wider_than_its_image() {
    let (source, mut padded) = (planes_of(Size::new(3, 1), 1, |x, _, _| x as u8), Planes::default());
    for (border, wanted) in [
        (Border::Constant([9; 4]), [9, 9, 9, 9, 0, 1, 2, 9, 9, 9, 9]),
        (Border::Edge, [0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2]),
        (Border::Reflect, [0, 1, 2, 1, 0, 1, 2, 1, 0, 1, 2]),
        (Border::Symmetric, [2, 2, 1, 0, 0, 1, 2, 2, 1, 0, 0]),
    ] {
        source.pad_into(&mut padded, 4, 2, Size::new(11, 3), border);
        assert_eq!(padded.iter().next().unwrap()[22..], wanted);
    }
}
