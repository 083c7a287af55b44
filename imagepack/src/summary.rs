//! What a set of records holds.

use std::collections::{BTreeMap, HashSet};

use augment::is_in_pixels;
use image_decode::{Decoder, ImageInfo};
use image_source::{Label, Result, Source};
use recordio::{Detection, Header, Reader};
use serde::Serialize;
use storage::Progress;

/// What the records hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Contents {
    /// No record holds an image.
    NotImages,
    /// Images without labels.
    Unlabelled,
    /// Images with one label.
    Classification,
    /// Images with several labels.
    MultiLabel,
    /// Images with boxes.
    Detection,
    /// InsightFace's layout.
    Insightface,
}

/// The least, the mean and the most of some numbers. All are 0 if there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Spread {
    pub least: usize,
    pub mean: f64,
    pub most: usize,
    #[serde(skip)]
    count: usize,
}

impl Spread {
    fn add(&mut self, value: usize) {
        self.count += 1;
        self.least = if self.count == 1 { value } else { self.least.min(value) };
        self.mean += (value as f64 - self.mean) / self.count as f64;
        self.most = self.most.max(value);
    }
}

/// See [`summarize`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The number of records.
    pub records: usize,
    /// What they hold.
    pub layout: Contents,
    /// Their lengths.
    pub record_bytes: Spread,
    /// The widths of the images.
    pub width: Spread,
    /// The heights of the images.
    pub height: Spread,
    /// How many labels an image has.
    pub labels: Spread,
    /// How many different first labels there are, or object classes.
    pub classes: usize,
    /// The number of images in each format, with the rest as `other`.
    pub formats: BTreeMap<&'static str, usize>,
}

/// Reads every record and the header of every image.
pub fn summarize(reader: &Reader, progress: Progress<'_>) -> Result<Summary> {
    let mut buffer = Vec::new();
    let look = |index| {
        let record = reader.read(index, &mut buffer)?;
        let (header, image) = Header::unpack(record).unwrap_or_default();
        Ok(Look { len: record.len(), info: info_of(image), label: Label::of_record(header.label.values()) })
    };
    let place = |index| reader.location(index).map_or_else(|error| error.to_string(), |place| place.to_string());
    tally(reader.len(), look, place, reader.has_faces(), progress)
}

/// As [`summarize`], for any source. The lengths are those of its images.
pub fn summarize_source(source: &dyn Source, progress: Progress<'_>) -> Result<Summary> {
    let mut buffer = Vec::new();
    let look = |index| {
        let image = source.read(index, &mut buffer).map_err(|error| error.at(|| source.describe(index)))?;
        Ok(Look { len: image.bytes.len(), info: info_of(image.bytes), label: image.label })
    };
    tally(source.len(), look, |index| source.describe(index), false, progress)
}

fn info_of(image: &[u8]) -> Option<ImageInfo> {
    Decoder::default().max_pixels(usize::MAX).info(image).ok()
}

/// What one record or sample holds.
struct Look {
    len: usize,
    info: Option<ImageInfo>,
    label: Option<Label>,
}

fn tally(
    records: usize,
    mut look: impl FnMut(usize) -> Result<Look>,
    place: impl Fn(usize) -> String,
    has_faces: bool,
    progress: Progress<'_>,
) -> Result<Summary> {
    let [mut record_bytes, mut width, mut height, mut labels] = [Spread::default(); 4];
    let mut first_labels = HashSet::new();
    let mut object_classes = HashSet::new();
    let mut all_have_boxes = true;
    let mut formats = BTreeMap::new();
    let mut in_pixels = None;
    for index in 0..records {
        progress.report_items(index, records)?;
        let Look { len, info, label } = look(index)?;
        record_bytes.add(len);
        *formats.entry(info.map_or("other", |info| info.format)).or_default() += 1;
        let Some(info) = info else { continue };
        let values = label.map_or(Vec::new(), |label| label.to_numbers());
        width.add(info.size.width);
        height.add(info.size.height);
        labels.add(values.len());
        first_labels.extend(values.first().map(|label| label.to_bits()));
        let floats: Vec<_> = values.iter().map(|&value| value as f32).collect();
        match Detection::parse(&floats) {
            Ok(detection) => {
                object_classes.extend(detection.objects().map(|object| object[0].to_bits()));
                if detection.objects().any(|object| is_in_pixels(&object[1..5])) {
                    in_pixels.get_or_insert(index);
                }
            }
            Err(_) => all_have_boxes = false,
        }
    }
    let layout = match labels.most {
        _ if labels.count == 0 => Contents::NotImages,
        0 => Contents::Unlabelled,
        _ if has_faces => Contents::Insightface,
        _ if all_have_boxes && !object_classes.is_empty() => Contents::Detection,
        1 => Contents::Classification,
        _ => Contents::MultiLabel,
    };
    if let (Contents::Detection, Some(index)) = (layout, in_pixels) {
        log::warn!("{}: its boxes seem to be in pixels, so a loader needs boxes_in_pixels=True", place(index));
    }
    let classes = if layout == Contents::Detection { object_classes.len() } else { first_labels.len() };
    Ok(Summary { records, layout, record_bytes, width, height, labels, classes, formats })
}
