//! Geometry and storing against the same steps done pixel by pixel.
#![allow(missing_docs)]

mod common;

use common::{at, noise, planes_of};
use pixels::{Curve, Geometry, Layout, Lut, Planes, Rect, Renderer, Resampling, Size, Target};

fn random_rect(size: Size, rng: &mut fastrand::Rng) -> Rect {
    let (left, top) = (rng.usize(..size.width), rng.usize(..size.height));
    Rect { left, top, size: Size::new(rng.usize(1..=size.width - left), rng.usize(1..=size.height - top)) }
}

fn rendered(input: &pixels::Input<'_>, geometry: &Geometry, channels: usize) -> Planes {
    let mut result = Planes::default();
    result.reshape(geometry.size(), channels);
    Renderer::default().render(input, geometry, &mut result.target());
    result
}

#[test]
fn crops_flips_and_transpositions_move_the_right_pixels() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let source = noise(&mut rng);
        let (mut geometry, mut wanted, channels) = (Geometry::whole(source.size()), source.clone(), source.channels());
        for _ in 0..rng.usize(..5) {
            let size @ Size { width, height } = wanted.size();
            wanted = match rng.u8(..4) {
                0 => {
                    geometry.flip_horizontally();
                    planes_of(size, channels, |x, y, channel| at(&wanted, width - 1 - x, y, channel))
                }
                1 => {
                    geometry.flip_vertically();
                    planes_of(size, channels, |x, y, channel| at(&wanted, x, height - 1 - y, channel))
                }
                2 => {
                    geometry.transpose();
                    planes_of(Size::new(height, width), channels, |x, y, channel| at(&wanted, y, x, channel))
                }
                _ => {
                    let rect = random_rect(size, &mut rng);
                    geometry.crop(rect);
                    planes_of(rect.size, channels, |x, y, channel| at(&wanted, rect.left + x, rect.top + y, channel))
                }
            };
        }
        assert!(rendered(&source.input(), &geometry, channels).iter().eq(wanted.iter()), "{geometry:?}");
    }
}

#[test]
fn the_reach_alone_gives_the_same_result() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let source = noise(&mut rng);
        let curve = rng.choice([Curve::Nearest, Curve::Bilinear, Curve::Cubic, Curve::Area, Curve::Lanczos]).unwrap();
        let mut geometry = Geometry::whole(source.size());
        if rng.bool() {
            geometry.transpose();
            geometry.flip_vertically();
        }
        geometry.crop(random_rect(geometry.size(), &mut rng));
        geometry.resize(Size::new(rng.usize(1..90), rng.usize(1..90)), Resampling { curve, antialias: rng.bool() });
        geometry.crop(random_rect(geometry.size(), &mut rng));

        let (Rect { left, top, size }, channels) = (geometry.reach(), source.channels());
        let part = planes_of(size, channels, |x, y, channel| at(&source, left + x, top + y, channel));
        let from_part = rendered(&part.input().placed_at(left, top), &geometry, channels);
        assert!(from_part.iter().eq(rendered(&source.input(), &geometry, channels).iter()), "{geometry:?}");
    }
}

#[test]
fn storing_takes_the_table_the_layout_and_the_order_of_the_colours() {
    #[repr(C, align(64))]
    struct Aligned([f32; 4 * 70 * 70]);

    let (mut rng, mut room) = (fastrand::Rng::with_seed(3), Box::new(Aligned([0.0; _])));
    let lut =
        Lut::new(|level| level / 2).then(&Lut::for_each_channel(|channel, level| level.wrapping_add(channel as u8)));
    for _ in 0..400 {
        let (planes, layout, bgr) = (noise(&mut rng), rng.choice([Layout::Nchw, Layout::Nhwc]).unwrap(), rng.bool());
        let (size, channels) = (planes.size(), planes.channels());
        let numbers = &mut room.0[..size.area() * channels];
        let mut target = Target::new(&mut *numbers, layout, channels);
        (target.scale, target.shift, target.bgr) = ([1.0, 2.0, 3.0, 4.0], [0.5; 4], bgr);
        Renderer::default().store(&planes, Some(&lut), &mut target);
        for (place, &number) in numbers.iter().enumerate() {
            let (pixel, stored) = if layout == Layout::Nchw {
                (place % size.area(), place / size.area())
            } else {
                (place / channels, place % channels)
            };
            let channel = if bgr && channels > 1 && stored < 3 { 2 - stored } else { stored };
            let level = at(&planes, pixel % size.width, pixel / size.width, channel);
            let level = if channel < 3 { level / 2 + channel as u8 } else { level };
            assert_eq!(number, f32::from(level) * (channel + 1) as f32 + 0.5);
        }
    }
}
