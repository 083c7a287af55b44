//! What only a batch shows of the steps: the scale of its numbers, and its boxes.
#![allow(missing_docs)]

mod common;

use common::{InMemory, draw};
use imageiter::dataloader::half::{bf16, f16};
use imageiter::{
    Affine, Angles, BoxCrop, DType, Encoding, Filter, ImageLoader, KeepBox, Labels, Normalize, Size, Transform,
};

const DRAWS: u64 = 1500;

fn flat(rgb: [u8; 3]) -> Vec<u8> {
    draw(Size::square(2), |_, _| rgb).encode(Encoding::Png(1)).unwrap()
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

#[test]
fn normalize_draws_contrast_and_illumination_and_fills_every_dtype() {
    let batch = |normalize, dtype| {
        let builder = ImageLoader::builder(InMemory::of(vec![flat([110, 0, 255]); DRAWS as usize]))
            .batch_size(DRAWS as usize)
            .dtype(dtype);
        builder
            .transforms([Transform::CenterCrop { size: Size::square(1) }, Transform::Normalize(normalize)])
            .build()
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .unwrap()
    };
    let plain = Normalize::default().mean([10.0, 200.5, 0.0, 0.0]).std([4.0; 4]).scale(2.0);
    let reds = |normalize| {
        batch(normalize, DType::F32).data::<f32>().unwrap().iter().step_by(3).map(|&red| red.into()).collect()
    };
    assert_uniform(reds(plain.clone().contrast(0.2)), 40.0, 60.0);
    assert_uniform(reds(plain.clone().illumination(8.0)), 46.0, 54.0);
    assert_eq!(
        batch(plain.clone(), DType::F16).fields().tensors()[0].as_slice::<f16>().unwrap()[..3],
        [50.0, -100.25, 127.5].map(f16::from_f32)
    );
    assert_eq!(
        batch(plain.clone(), DType::BF16).fields().tensors()[0].as_slice::<bf16>().unwrap()[..3],
        [50.0, -100.25, 127.5].map(bf16::from_f32)
    );
    assert_eq!(batch(plain, DType::I8).fields().tensors()[0].as_slice::<i8>().unwrap()[..3], [100, -128, 127]);
}

#[test]
fn boxes_stay_on_their_object_through_every_step() {
    let png = draw(Size::new(80, 60), |x, y| [255 * u8::from((20..50).contains(&x) && (15..39).contains(&y)); 3])
        .encode(Encoding::Png(1))
        .unwrap();
    let label = vec![2.0, 6.0, 4.0, 0.25, 0.25, 0.625, 0.65, 9.0, 1.0, 0.5, 0.5, 0.5, 0.9, 9.0];
    let (size, filter) = (Size::new(72, 64), Filter::default());
    let way = BoxCrop::default().scale((0.3, 1.0)).ratio((0.5, 2.0)).object_coverage((0.6, 1.0));
    let steps = [
        Transform::FlipHorizontal { probability: 0.5 },
        Transform::Affine(Affine::default().angles(Angles::OneOf(vec![0.0, 90.0])).scale((0.8, 1.2))),
        Transform::Pad { width: 3, fill: 0 },
        Transform::RandomExpand { max_scale: 1.5, fill: 0 },
        Transform::RandomBoxCrop { ways: vec![way], keep: KeepBox::Overlap(0.5) },
        Transform::FlipVertical { probability: 0.5 },
    ];
    for last in [Transform::Resize { size, filter }, Transform::Fit { size, enlarge: true, filter }] {
        let builder = ImageLoader::builder(InMemory(vec![(label.clone(), png.clone()); 60]))
            .labels(Labels::Detection { width: None, fill: -1.0 });
        let batch = builder
            .transforms(steps.iter().cloned().chain([last]))
            .dtype(DType::U8)
            .build()
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .unwrap();
        for (row, image) in batch.data::<u8>().unwrap().outer_iter().enumerate() {
            let [object] = batch.objects(row).collect::<Vec<_>>()[..] else {
                panic!("the box with no width is dropped, and the other kept")
            };
            let white =
                || image.indexed_iter().filter(|(_, value)| **value > 127).map(|((_, y, x), _)| [x as f32, y as f32]);
            for (axis, side) in [batch.labels()[[row, 2]], batch.labels()[[row, 1]]].into_iter().enumerate() {
                let (least, most) = white().fold((999.0_f32, 0.0_f32), |(least, most), place| {
                    (least.min(place[axis]), most.max(place[axis] + 1.0))
                });
                assert!(
                    (object[1 + axis] * side - least).abs() <= 1.5 && (object[3 + axis] * side - most).abs() <= 1.5,
                    "row {row}"
                );
            }
            assert_eq!((object[0], object[5], batch.labels()[[row, 17]]), (4.0, 9.0, -1.0));
        }
    }
}
