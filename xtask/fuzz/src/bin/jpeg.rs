//! The decoder. Input that starts like a JPEG is taken for one. Any other is encoded as a picture first, since only on
//! sound files must two decoders agree about the pixels.
#![no_main]

use std::cell::RefCell;
use std::io::Cursor;

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use jpeg_seek::{Decoder, Header, Jpeg, Planes, Rect, Reduction};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

/// Larger pictures take longer, and reach no other code.
const MAX_PIXELS: usize = 64 * 48;

// Kept from run to run, as a worker keeps them, so that what one file leaves behind would show in the next.
thread_local!(static DECODERS: RefCell<[Decoder; 2]> = RefCell::new([Decoder::new(), Decoder::portable()]));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    DECODERS.with_borrow_mut(|decoders| match input {
        [0xFF, 0xD8, ..] => any_file(input, decoders),
        [width, height, quality, kind, restart, pixels @ ..] if !pixels.is_empty() => {
            let file = encode([1 + width % 48, 1 + height % 20], *quality, *kind, *restart, pixels);
            any_file(&file, decoders);
            sound_file(&file, &mut decoders[0]);
        }
        _ => {}
    });
});

fn encode([width, height]: [u8; 2], quality: u8, kind: u8, restart: u8, pixels: &[u8]) -> Vec<u8> {
    let (color, channels) = if kind & 4 == 0 { (ColorType::Rgb, 3) } else { (ColorType::Luma, 1) };
    let pixels: Vec<u8> =
        pixels.iter().copied().cycle().take(usize::from(width) * usize::from(height) * channels).collect();
    let (samplings, mut file) =
        ([SamplingFactor::F_1_1, SamplingFactor::F_2_1, SamplingFactor::F_1_2, SamplingFactor::F_2_2], Vec::new());
    let mut encoder = Encoder::new(&mut file, 1 + quality % 100);
    encoder.set_sampling_factor(samplings[usize::from(kind % 4)]);
    match kind & 8 {
        0 => encoder.set_restart_interval(restart.saturating_sub(200).into()),
        _ => encoder.set_progressive_scans(2 + restart % 4),
    }
    encoder.encode(&pixels, width.into(), height.into(), color).unwrap();
    file
}

fn zune(file: &[u8]) -> JpegDecoder<Cursor<&[u8]>> {
    JpegDecoder::new_with_options(
        Cursor::new(file),
        DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::Luma),
    )
}

fn sound_file(file: &[u8], decoder: &mut Decoder) {
    let (jpeg, mut planes) = (Jpeg::parse(file).unwrap(), Planes::default());
    decoder.open(&jpeg).unwrap().planes(jpeg.rect(), None, &mut planes).unwrap();
    let luma = planes.iter().next().unwrap();
    for (y, theirs) in zune(file).decode().unwrap().chunks(jpeg.rect().width).enumerate() {
        // Its inverse DCT rounds differently.
        assert!(luma.from(0, y).iter().zip(theirs).all(|(ours, theirs)| ours.abs_diff(*theirs) <= 2));
    }
}

fn any_file(file: &[u8], decoders: &mut [Decoder; 2]) {
    let Some(header) = Header::parse(file).ok().filter(|one| one.rect().width * one.rect().height <= MAX_PIXELS) else {
        return;
    };
    let mut tidy = Vec::new();
    let is_whole = header.tidy(&mut tidy).is_ok();
    let Ok(jpeg) = Jpeg::try_from(header) else { return };
    let [whole, portable] = decoders.each_mut().map(|decoder| {
        let mut rgb = Vec::new();
        decoder.open(&jpeg)?.rgb(jpeg.rect(), None, &mut rgb).map(|()| rgb)
    });
    assert!(whole == portable);
    let Ok(whole) = whole else { return };
    assert!(is_whole && Header::parse(&tidy).is_ok());

    let Rect { width, height, .. } = jpeg.rect();
    let rect = Rect { left: file.len() % width, top: file.len() % height, width: 1, height: 1 };
    let (mut scan, mut checkpoints, mut pixel) = (decoders[0].open(&jpeg).unwrap(), Vec::new(), Vec::new());
    scan.survey(&mut checkpoints).unwrap();
    scan.rgb(rect, Some(&checkpoints), &mut pixel).unwrap();
    assert_eq!(pixel, whole[3 * (rect.top * width + rect.left)..][..3]);
    let (reduction, mut planes) =
        ([Reduction::Half, Reduction::Quarter, Reduction::Eighth][file.len() % 3], Planes::default());
    let [first, later] = [&mut Vec::new(), &mut checkpoints].map(|checkpoints| {
        scan.decode(rect, reduction, checkpoints, &mut planes).unwrap();
        planes.iter().map(|plane| plane.samples[..plane.rect.width * plane.rect.height].to_vec()).collect::<Vec<_>>()
    });
    assert_eq!(first, later);

    checkpoints[1..].iter_mut().zip(file.iter().rev()).for_each(|(byte, noise)| *byte ^= noise & (noise >> 4));
    let _ = scan.rgb(jpeg.rect(), Some(&checkpoints), &mut pixel);
}
