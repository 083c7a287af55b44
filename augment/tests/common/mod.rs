#![allow(dead_code, reason = "each test file uses a part")]

use augment::image_decode::Encoding;
use augment::{Image, Size};

pub fn mean_difference<A: Into<f64> + Copy, B: Into<f64> + Copy>(a: &[A], b: &[B]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(&a, &b)| (a.into() - b.into()).abs()).sum::<f64>() / a.len() as f64
}

pub fn draw(size: Size, pixel: impl Fn(usize, usize) -> [u8; 3]) -> Image {
    Image::new(size, 3, (0..size.width * size.height).flat_map(|n| pixel(n % size.width, n / size.width)).collect())
        .unwrap()
}

/// A PNG whose red is x and whose green is y, so that a result tells where it came from.
pub fn coordinates(width: usize, height: usize) -> Vec<u8> {
    draw(Size::new(width, height), |x, y| [x as u8, y as u8, 77]).encode(Encoding::Png(1)).unwrap()
}
