#![allow(dead_code, reason = "each test file uses a part")]

use std::path::{Path, PathBuf};

use imageiter::{EncodedImage, Encoding, Image, ImageLoader, Label, Size, Source};

pub fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata").join(name)
}

/// The shape and the values of a `.npy` file.
pub fn npy(name: &str) -> (Vec<usize>, Vec<f32>) {
    let bytes = std::fs::read(testdata(name)).unwrap();
    let (header, data) = bytes[10..].split_at(u16::from_le_bytes([bytes[8], bytes[9]]).into());
    let header = str::from_utf8(header).unwrap();
    let shape = header.split(['(', ')']).nth(1).unwrap().split(',').filter_map(|len| len.trim().parse().ok()).collect();
    let values = match header.split('\'').nth(3).unwrap() {
        "|u1" => data.iter().map(|&byte| byte.into()).collect(),
        "|i1" => data.iter().map(|&byte| (byte as i8).into()).collect(),
        "<f4" => data.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect(),
        other => panic!("{other}"),
    };
    (shape, values)
}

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

/// A user's own source: labels and encoded bytes in memory.
#[derive(Clone)]
pub struct InMemory(pub Vec<(Vec<f32>, Vec<u8>)>);

impl InMemory {
    pub fn of(images: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Self(images.into_iter().map(|image| (vec![0.0], image)).collect())
    }
}

impl Source for InMemory {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn read<'a>(&'a self, index: usize, _: &'a mut Vec<u8>) -> image_source::Result<EncodedImage<'a>> {
        let (labels, bytes) = &self.0[index];
        let label = Label::Numbers(labels.iter().map(|&label| label.into()).collect());
        Ok(EncodedImage { id: index as u64, label: Some(label), bytes })
    }
}

/// The bytes of every batch up to the start of an epoch.
pub fn run_until(loader: &mut ImageLoader, epoch: u64) -> Vec<Vec<u8>> {
    let mut batches = Vec::new();
    while loader.epoch() < epoch {
        batches.extend(loader.iter().map(|batch| {
            batch.unwrap().fields().tensors().iter().flat_map(|tensor| tensor.bytes().to_vec()).collect()
        }));
    }
    batches
}
