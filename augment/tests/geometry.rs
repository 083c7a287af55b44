//! Folded crops, flips and resizes against the same steps done one by one.
#![allow(missing_docs)]

mod common;

use augment::{Decoder, Filter, Image, Recipe, Rng, Size, Transform};
use common::{coordinates, mean_difference};

fn run(png: &[u8], steps: &[Transform], seed: u64) -> Image {
    Recipe::new(steps).unwrap().decode(png, &Decoder::default(), &mut Rng::new(seed)).unwrap()
}

#[test]
fn crops_and_flips_take_the_right_pixels() {
    let (flip, size) = (Transform::FlipHorizontal { probability: 1.0 }, Size::new(3, 2));
    let corner = |steps: &[Transform]| run(&coordinates(10, 7), steps, 0).pixels()[..2].to_vec();
    assert_eq!(corner(&[Transform::CenterCrop { size }]), [3, 2]);
    assert_eq!(corner(&[Transform::CenterCrop { size }, flip.clone()]), [5, 2]);
    assert_eq!(corner(&[flip, Transform::Crop { left: 1, top: 4, size }]), [8, 4]);
    assert_eq!(corner(&[Transform::FlipVertical { probability: 1.0 }, Transform::CenterSquare]), [1, 6]);
    assert_eq!(
        run(&coordinates(10, 7), &[Transform::ResizeShort { side: 5, filter: Filter::default() }], 0).size(),
        Size::new(7, 5)
    );
}

#[test]
fn folding_gives_what_the_steps_give_one_by_one() {
    let png = coordinates(90, 70);
    for seed in 0..200 {
        let (mut rng, mut size, mut steps) = (fastrand::Rng::with_seed(seed), Size::new(90, 70), Vec::new());
        for _ in 0..rng.usize(1..7) {
            steps.push(match rng.u8(..4) {
                0 => Transform::FlipHorizontal { probability: 0.7 },
                1 => Transform::FlipVertical { probability: 0.7 },
                2 => {
                    size = Size::new(
                        rng.usize(size.width.div_ceil(2)..=size.width),
                        rng.usize(size.height.div_ceil(2)..=size.height),
                    );
                    Transform::RandomCrop { size }
                }
                _ => {
                    size = Size::new(rng.usize(20..120), rng.usize(20..120));
                    Transform::Resize { size, filter: Filter::default() }
                }
            });
        }
        // A user's step needs pixels, so nothing is folded across it.
        let apart: Vec<_> = steps.iter().flat_map(|step| [step.clone(), Transform::custom(|_, _| Ok(()))]).collect();
        let (folded, apart) = (run(&png, &steps, seed), run(&png, &apart, seed));
        assert_eq!(folded.size(), size);
        assert!(mean_difference(folded.pixels(), apart.pixels()) < 0.2, "{steps:?}");
    }
}
