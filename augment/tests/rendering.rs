//! Ops, rendered into the caller's buffer.
#![allow(missing_docs)]

mod common;

use augment::image_decode::{Checkpoints, Encoding, FlawlessJpeg, Picture, PictureBuffers};
use augment::pixels::colour::Blend;
use augment::pixels::{Blur, Border, Curve, Lut, Resampling, Warp, WarpStyle};
use augment::steps::{Normalize, RandAugment};
use augment::{
    Canvas, ColourOp, Decoder, Destination, Erasure, Filter, Image, Layout, Op, Recipe, Rect, Rng, Scaling, Size,
    Transform, render, render_surveyed,
};
use common::coordinates;

const CORNER: Rect = Rect { left: 5, top: 2, size: Size::new(2, 1) };

#[test]
fn each_view_goes_into_its_own_buffer() {
    let scaling = Scaling { scale: [0.5; 4], shift: [-1.0; 4], ..Scaling::default() };
    let mut bytes = [0_u8; 6];
    let mut floats = [0.0_f32; 6];
    let mut blue_first = Destination::new(&mut bytes[..], CORNER.size, Layout::Nhwc);
    blue_first.bgr = true;
    let views = [
        (&[Op::Crop(CORNER), Op::FlipHorizontal][..], blue_first),
        (&[Op::Crop(CORNER), Op::Normalize(scaling)], Destination::new(&mut floats[..], CORNER.size, Layout::Nchw)),
    ];
    render(&coordinates(10, 7), &Decoder::default(), views).unwrap();
    assert_eq!(bytes, [77, 2, 6, 77, 2, 5]);
    assert_eq!(floats, [1.5, 2.0, 0.0, 0.0, 37.5, 37.5]);
}

#[test]
fn drawn_ops_give_what_the_recipe_gives_in_one_go() {
    let size = Size::new(16, 12);
    let steps = [
        Transform::RandomResizedCrop { size, area: (0.1, 1.0), ratio: (0.5, 2.0), filter: Filter::default() },
        Transform::RandAugment(RandAugment::default()),
    ];
    let recipe = Recipe::new(&steps).unwrap();
    let png = coordinates(60, 40);
    for seed in 0..100 {
        let ops = recipe.draw(Size::new(60, 40), &mut Rng::new(seed)).unwrap();
        let mut pixels = vec![0_u8; size.area() * 3];
        render(&png, &Decoder::default(), [(&ops[..], Destination::new(&mut pixels[..], size, Layout::Nhwc))]).unwrap();
        assert_eq!(pixels, recipe.decode(&png, &Decoder::default(), &mut Rng::new(seed)).unwrap().pixels());
    }
}

#[test]
fn single_ops_give_these_levels() {
    let rendered = |ops: &[Op], size: Size, channels: usize| {
        let mut pixels = vec![0_u8; size.area() * channels];
        let view = (ops, Destination::new(&mut pixels[..], size, Layout::Nhwc));
        render(&coordinates(10, 7), &Decoder::default(), [view]).unwrap();
        pixels
    };
    assert_eq!(rendered(&[Op::Crop(CORNER), Op::Transpose], Size::new(1, 2), 3), [5, 2, 77, 6, 2, 77]);
    let table = Op::Table(Box::new(Lut::for_each_channel(|channel, level| level.wrapping_add(10 * channel as u8))));
    assert_eq!(rendered(&[Op::Crop(CORNER), table], CORNER.size, 3), [5, 12, 97, 6, 12, 97]);
    assert_eq!(rendered(&[Op::Crop(CORNER), Op::Channels(1)], CORNER.size, 1), [11, 12]);

    let swap = Op::Reorder([2, 1, 0]);
    let halve_red = Op::Table(Box::new(Lut::for_each_channel(|channel, level| level >> u8::from(channel == 0))));
    let fill = Op::Fill(Rect::whole(Size::square(1)), [1, 2, 3, 255]);
    let of_corner = |ops: &[&Op]| {
        let ops: Vec<_> = [&Op::Crop(CORNER)].iter().chain(ops).copied().cloned().collect();
        rendered(&ops, CORNER.size, 3)
    };
    assert_eq!(of_corner(&[&swap]), [77, 2, 5, 77, 2, 6]);
    assert_eq!(of_corner(&[&swap, &halve_red, &swap]), [5, 2, 38, 6, 2, 38]);
    assert_eq!(of_corner(&[&fill, &swap, &Op::Reorder([1, 0, 0])]), [2, 3, 3, 2, 77, 77]);
}

#[test]
fn a_flawless_jpeg_is_rendered_later_and_any_other_file_is_refused_at_once() {
    let image = common::draw(Size::new(40, 30), |x, y| [5 * x as u8, 5 * y as u8, 77]);
    let bytes = image.encode(Encoding::Jpeg(90)).unwrap();
    let store = Checkpoints::new(None);
    for other in [&bytes[..bytes.len() - 2], &bytes[..300], &coordinates(4, 4)] {
        assert!(FlawlessJpeg::new(other, &store).is_none());
    }

    let mut jpeg = FlawlessJpeg::new(&bytes, &store).unwrap();
    assert_eq!((jpeg.size(), jpeg.channels()), (image.size(), 3));
    let views = [CORNER, Rect { left: 30, top: 20, ..CORNER }].map(|rect| vec![Op::Crop(rect)]);
    for ops in &views {
        let mut later = [0_u8; 6];
        let mut at_once = [0_u8; 6];
        let view = (ops.clone(), Destination::new(&mut later[..], CORNER.size, Layout::Nhwc));
        render_surveyed(&mut jpeg, false, view, views.to_vec()).unwrap();
        let view = (&ops[..], Destination::new(&mut at_once[..], CORNER.size, Layout::Nhwc));
        render(&bytes, &Decoder::default(), [view]).unwrap();
        assert_eq!(later, at_once);
    }
}

#[test]
fn a_mask_follows_the_geometry_alone() {
    let png = Image::new(Size::new(3, 1), 1, vec![1, 2, 3]).unwrap().encode(Encoding::Png(1)).unwrap();
    let pad = Op::Pad { left: 1, top: 0, size: Size::new(4, 1), border: Border::Edge };
    let ops = [Op::FlipHorizontal, Op::Colour(ColourOp::Equalize), pad];
    let mut buffers = PictureBuffers::default();
    let mut mask = Picture::of_mask(&png, &Decoder::default(), &[], &mut buffers).unwrap();
    let mut classes = [0; 4];
    Canvas::default().render_mask(&mut mask, &ops, -100, &mut classes).unwrap();
    assert_eq!(classes, [-100, 3, 2, 1]);
}

#[test]
fn what_does_not_fit_is_refused() {
    let refusal = |ops: &[Op], len: usize| {
        let mut pixels = vec![0_u8; len];
        let view = (ops, Destination::new(&mut pixels[..], CORNER.size, Layout::Nhwc));
        render(&coordinates(10, 7), &Decoder::default(), [view]).unwrap_err().to_string()
    };
    assert!(refusal(&[Op::Crop(Rect { left: 9, ..CORNER })], 6).ends_with("does not fit an image of 10x7"));
    assert!(refusal(&[Op::Normalize(Scaling::default()), Op::Crop(CORNER)], 6).contains("only flips and erasing"));
    assert!(refusal(&[], 6).contains("gave an image of 10x7"));
    assert!(refusal(&[Op::Crop(CORNER)], 5).starts_with("5 numbers"));

    let own = Recipe::new(&[Transform::custom(|_, _| Ok(()))]).unwrap();
    assert!(own.draw(CORNER.size, &mut Rng::new(0)).is_err());
    let floats = Recipe::new(&[Transform::Normalize(Normalize::imagenet())]).unwrap();
    assert!(floats.decode(&coordinates(2, 2), &Decoder::default(), &mut Rng::new(0)).is_err());
}

fn any_op(rng: &mut fastrand::Rng) -> Op {
    let numbers = [0.0, 1.0, -1.0, 0.3, 7.5, 1e30, -1e30, f64::NAN];
    let [a, b, c] = [(); 3].map(|()| numbers[rng.usize(..numbers.len())]);
    let [left, top, width, height] = [(); 4].map(|()| if rng.u8(..40) == 0 { usize::MAX } else { rng.usize(..14) });
    let size = Size::new(width, height);
    let rect = Rect { left: left / 4, top: top / 4, size };
    let curve = [Curve::Nearest, Curve::Bilinear, Curve::Cubic, Curve::Area, Curve::Lanczos][rng.usize(..5)];
    let resampling = Resampling { curve, antialias: rng.bool() };
    let style = [WarpStyle::Pillow, WarpStyle::PillowStepping, WarpStyle::OpenCv][rng.usize(..3)];
    let ops = [
        Op::Crop(rect),
        Op::Resize(size, resampling),
        Op::ResizePart([a.min(1.0), b.min(1.0), c, 7.5], size, resampling),
        Op::FlipVertical,
        Op::Transpose,
        Op::Reorder([left % 4, 1, top % 2]),
        Op::Fill(rect, [9; 4]),
        Op::Colour(ColourOp::Hsv { hue: a as i16, saturation: b as i16, value: c as i16 }),
        Op::Table(Box::new(Lut::new(|level| level / 2))),
        Op::Pad { left: rect.left, top: rect.top, size, border: Border::Reflect },
        Op::Warp(Warp { backward: [[a, b, c], [c, a, b]], size, curve, style, fill: [0; 4] }),
        Op::Erase(Erasure { rect, value: [a as f32; 4], noise: None }),
        Op::Colour(ColourOp::Blur(Blur::Boxes { sigma: a })),
        Op::Colour(ColourOp::Blur(Blur::Sampled { sigma: a, size })),
        Op::Colour(ColourOp::Sharpness(Blend::Truncated(a as f32))),
        Op::Colour(ColourOp::Contrast(Blend::Rounded(a as f32))),
        Op::Colour(ColourOp::Hue(a as f32)),
        Op::Colour(ColourOp::Hsl { hue: a as f32, saturation: b as f32, lightness: c as f32 }),
        Op::Colour(ColourOp::Posterize(left as u32)),
        Op::Colour(ColourOp::LowResolution { through: size, down: resampling, up: resampling }),
    ];
    ops[rng.usize(..ops.len())].clone()
}

#[test]
fn any_ops_that_pass_the_check_render() {
    let png = coordinates(9, 8);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut rendered = 0;
    for _ in 0..20_000 {
        let ops = [any_op(&mut rng), any_op(&mut rng)];
        if let Ok(size) = Op::size_after(&ops, Size::new(9, 8), &Decoder::default()) {
            let mut floats = vec![0.0_f32; size.area() * 3];
            render(&png, &Decoder::default(), [(&ops[..], Destination::new(&mut floats[..], size, Layout::Nchw))])
                .unwrap();
            rendered += 1;
        }
    }
    assert!(rendered > 2000);
}
