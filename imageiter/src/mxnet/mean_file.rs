//! MXNet's array container, holding one float32 array of shape (channels, height, width). It is little-endian:
//!
//! ```text
//! u64 0x112, u64 0, u64 arrays, u32 tag, i32 storage (not with the oldest tag), i32 axes, i64 for each axis,
//! i32 device type, i32 device, i32 element type, the values, u64 names, and for each a u64 length and the bytes
//! ```

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::Path;
use std::time::Duration;

use augment::MeanImage;
use dataloader::{DType, LastBatch};
use pixels::{Layout, Size};
use storage::{Overwrite, Progress};

use crate::builder::Builder;
use crate::error::{Error, Result, require};
use crate::labels::Labels;
use storage::Output;

/// How soon a request to stop is seen.
const POLL: Duration = Duration::from_millis(50);

const CONTAINER: u64 = 0x112;
const OLDEST_TAG: u64 = 0xF993_FAC8;
const TAG: u64 = 0xF993_FAC9;
const NUMPY_TAG: u64 = 0xF993_FACA;
const NAME: &[u8] = b"mean_img";

/// Reads an MXNet `mean_img` file.
pub fn read_mean_image(path: impl AsRef<Path>) -> Result<MeanImage> {
    let path = path.as_ref();
    parse(BufReader::new(File::open(path).map_err(storage::Error::io(path))?))
        .map_err(|reason| Error::Invalid(format!("{} is not an MXNet mean image: {reason}", path.display())))
}

/// Writes a file that MXNet reads as `mean_img`.
pub fn write_mean_image(mean: &MeanImage, path: impl AsRef<Path>, overwrite: Overwrite) -> Result<()> {
    let long = |numbers: &[u64]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>();
    let short = |numbers: &[u32]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>();
    let size = mean.size();
    let values = mean.values().iter().flat_map(|value| value.to_le_bytes()).collect();
    let shape = [mean.values().len() / size.area().max(1), size.height, size.width].map(|len| len as u64);
    let parts = [
        long(&[CONTAINER, 0, 1]),
        short(&[TAG as u32, 0, 3]),
        long(&shape),
        short(&[1, 0, 0]),
        values,
        long(&[1, NAME.len() as u64]),
        NAME.to_vec(),
    ];
    let mut output = Output::create(&path, overwrite)?;
    output.write_all(&parts.concat()).map_err(storage::Error::io(path.as_ref()))?;
    Ok(Output::commit([output])?)
}

/// The mean of the pixels that a loader's transforms give, over one pass of its source.
pub fn compute_mean_image(loader: Builder, progress: Progress<'_>) -> Result<MeanImage> {
    let plain = loader.shuffle(false).rank(0, 1).last_batch(LastBatch::Keep).labels(Labels::First);
    let mut sums = Vec::<u64>::new();
    let mut size = Size::default();
    let mut count = 0_u32;
    let mut loader = plain.dtype(DType::U8).layout(Layout::Nchw).build()?;
    let total = loader.samples() as u64;
    loader.start_epoch();
    loop {
        progress.report(count.into(), total)?;
        if !loader.advance(POLL) {
            continue;
        }
        let Some(batch) = loader.next_batch().transpose()? else { break };
        for (image, _) in batch.data::<u8>()?.outer_iter().zip(batch.samples()).filter(|(_, sample)| !sample.filler) {
            sums.resize(image.len(), 0);
            sums.iter_mut().zip(&image).for_each(|(sum, &value)| *sum += u64::from(value));
            size = Size::new(image.dim().2, image.dim().1);
            count += 1;
        }
    }
    require(count > 0, || "there are no images to take the mean of".to_owned())?;
    Ok(MeanImage::new(size, sums.into_iter().map(|sum| (sum as f64 / f64::from(count)) as f32).collect())?)
}

fn parse(mut file: impl Read) -> Result<MeanImage, String> {
    // Memory grows with the bytes that are there, and not with what the header claims.
    let mut take = |len: u64, what: &str| {
        let mut bytes = Vec::new();
        file.by_ref().take(len).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        if bytes.len() as u64 == len { Ok(bytes) } else { Err(format!("it ends within its {what}")) }
    };
    let mut number = |len: u64, what: &str, allowed: std::ops::RangeInclusive<u64>| {
        let value = take(len, what)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        allowed.contains(&value).then_some(value).ok_or_else(|| format!("its {what} is {value:#x}"))
    };
    number(8, "magic", CONTAINER..=CONTAINER)?;
    number(8, "reserved field", 0..=u64::MAX)?;
    number(8, "number of arrays", 1..=1)?;
    if number(4, "array tag", OLDEST_TAG..=NUMPY_TAG)? != OLDEST_TAG {
        number(4, "storage type", 0..=0)?;
    }
    number(4, "number of axes", 3..=3)?;
    let channels = number(8, "channel count", 1..=4)?;
    let height = number(8, "height", 1..=1 << 20)?;
    let width = number(8, "width", 1..=1 << 20)?;
    number(8, "device", 0..=u64::MAX)?;
    number(4, "element type", 0..=0)?;
    let values = take(4 * channels * height * width, "values")?;
    let values = values.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect();
    MeanImage::new(Size::new(width as usize, height as usize), values).map_err(|error| error.to_string())
}
