//! Formats, orientation and limits.
#![allow(missing_docs)]

use std::fs;
use std::path::{Path, PathBuf};

use image_decode::pixels::{Planes, Rect, Renderer};
use image_decode::{Decoder, Encoding, Error, Image, Picture, PictureBuffers, Size};

fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata").join(name)
}

fn mean_difference<A: Into<f64> + Copy, B: Into<f64> + Copy>(a: &[A], b: &[B]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(&a, &b)| (a.into() - b.into()).abs()).sum::<f64>() / a.len() as f64
}

fn draw(size: Size, pixel: impl Fn(usize, usize) -> [u8; 3]) -> Image {
    Image::new(size, 3, (0..size.width * size.height).flat_map(|n| pixel(n % size.width, n / size.width)).collect())
        .unwrap()
}

#[test]
fn every_format_is_known_by_its_content_and_a_cut_one_is_an_error() {
    use image::ImageFormat::{Bmp, Gif, Png, Tiff, WebP};
    let picture = draw(Size::new(9, 5), |x, y| [25 * x as u8, 50 * y as u8, 7]);
    for format in [Bmp, Gif, Png, Tiff, WebP] {
        let mut file = std::io::Cursor::new(Vec::new());
        image::write_buffer_with_format(&mut file, picture.pixels(), 9, 5, image::ColorType::Rgb8, format).unwrap();
        let file = file.into_inner();
        assert_eq!(Decoder::default().decode(&file).unwrap(), picture, "{format:?}");
        assert!((0..file.len() / 2).all(|len| Decoder::default().decode(&file[..len]).is_err()), "{format:?}");
    }
}

#[test]
fn a_cut_jpeg_is_an_error_unless_tolerance_is_asked_for() {
    for name in ["formats/baseline420.jpg", "formats/restart.jpg", "formats/progressive.jpg", "formats/cmyk.jpg"] {
        let file = fs::read(testdata(name)).unwrap();
        assert_eq!(
            (0..file.len() - 4).filter(|&len| Decoder::default().decode(&file[..len]).is_ok()).collect::<Vec<_>>(),
            [0; 0],
            "{name}"
        );
        let (whole, saved) = (
            Decoder::default().decode(&file).unwrap(),
            Decoder::default().tolerant(true).decode(&file[..file.len() - 40]).unwrap(),
        );
        assert!(mean_difference(&whole.pixels()[..1200], &saved.pixels()[..1200]) < 3.0, "{name}");
    }
}

#[test]
fn unsupported_and_oversized_images_are_refused_from_their_header() {
    let file = fs::read(testdata("formats/baseline444.jpg")).unwrap();
    let frame = file.windows(2).position(|pair| pair == [0xFF, 0xC0]).unwrap();
    for (offset, bytes, wanted) in [
        (1, &[0xC9][..], "arithmetic"),
        (4, &[12], "12-bit"),
        (5, &[0xFF; 4], "65535x65535 is over the limit of 536870912"),
    ] {
        let mut changed = file.clone();
        changed[frame + offset..][..bytes.len()].copy_from_slice(bytes);
        assert!(
            matches!(Decoder::default().decode(&changed), Err(Error::Unsupported(message)) if message.contains(wanted)),
            "{wanted}"
        );
    }
    let png = fs::read(testdata("formats/rgb.png")).unwrap();
    assert!(
        Decoder::default()
            .max_pixels(1799)
            .decode(&png[..100])
            .unwrap_err()
            .to_string()
            .contains("50x36 is over the limit")
    );
}

#[test]
fn all_eight_exif_orientations_turn_as_the_image_crate_turns_them() {
    let file = fs::read(testdata("formats/exif3.jpg")).unwrap();
    let tag = file.windows(4).position(|bytes| bytes == [0x01, 0x12, 0, 3]).unwrap();
    let stored = Decoder::default().exif(false).decode(&file).unwrap();
    for orientation in 1..=8 {
        let changed = [&file[..tag + 9], &[orientation], &file[tag + 10..]].concat();
        let mut wanted =
            image::DynamicImage::from(image::RgbImage::from_raw(50, 36, stored.pixels().to_vec()).unwrap());
        wanted.apply_orientation(image::metadata::Orientation::from_exif(orientation).unwrap());
        assert_eq!(Decoder::default().decode(&changed).unwrap().pixels(), wanted.as_bytes(), "{orientation}");
    }
}

#[test]
fn a_part_of_a_picture_is_that_part_of_the_whole() {
    let drawn = draw(Size::new(90, 70), |x, y| [2 * x as u8, 3 * y as u8, 99]);
    let part = Rect { left: 33, top: 21, size: Size::new(40, 30) };
    for encoding in [Encoding::Jpeg(90), Encoding::Png(1)] {
        let file = drawn.encode(encoding).unwrap();
        let whole = Decoder::default().decode(&file).unwrap();
        let wanted: Vec<u8> = whole.view().slice(ndarray::s![21..51, 33..73, ..]).iter().copied().collect();

        let mut buffers = PictureBuffers::default();
        let mut picture = Picture::open(&file, &Decoder::default(), &mut buffers).unwrap();
        let mut geometry = picture.upright();
        geometry.crop(part);
        assert_eq!(picture.to_image(&geometry).unwrap().pixels(), wanted);

        let mut planes = Planes::default();
        planes.reshape(part.size, 3);
        picture.render(&geometry, &mut Renderer::default(), &mut planes.target()).unwrap();
        let mut rendered = Image::default();
        rendered.copy_from_planes(&planes).unwrap();
        assert!(mean_difference(rendered.pixels(), &wanted) < 1.0);
    }
}
