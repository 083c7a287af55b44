//! What a set of records holds, and which of its images are bad.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use recordio::{Detection, Header, Reader};
use serde::Serialize;

use crate::boxes::{is_in_pixels, warn_of_pixels};
use crate::parallel::for_each_record;
use crate::{BoxError, Decoder, Result};

/// What the records hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Contents {
    /// No record holds an image.
    NotImages,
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

/// Reads every record and the header of every image. `progress` gets the records done, and stops by returning `false`.
pub fn summarize(reader: &Reader, mut progress: impl FnMut(usize) -> bool) -> Result<Summary> {
    let [mut record_bytes, mut width, mut height, mut labels] = [Spread::default(); 4];
    let (mut first_labels, mut object_classes, mut all_have_boxes) = (HashSet::new(), HashSet::new(), true);
    let (mut formats, mut header, mut buffer) = (BTreeMap::new(), Header::default(), Vec::new());
    let (decoder, mut in_pixels) = (Decoder::default().max_pixels(usize::MAX), None);
    for index in 0..reader.len() {
        if !progress(index) {
            return Err(recordio::Error::Interrupted.into());
        }
        let record = reader.read(index, &mut buffer)?;
        record_bytes.add(record.len());
        let info = header.refill(record).ok().and_then(|image| decoder.info(image).ok());
        *formats.entry(info.map_or("other", |info| info.format)).or_default() += 1;
        let (Some(info), values) = (info, header.label.values()) else { continue };
        width.add(info.size.width);
        height.add(info.size.height);
        labels.add(values.len());
        first_labels.insert(values[0].to_bits());
        match Detection::parse(values) {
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
        0 => Contents::NotImages,
        _ if reader.has_faces() => Contents::Insightface,
        _ if all_have_boxes && !object_classes.is_empty() => Contents::Detection,
        1 => Contents::Classification,
        _ => Contents::MultiLabel,
    };
    if let (Contents::Detection, Some(index)) = (layout, in_pixels) {
        warn_of_pixels(&reader.location(index)?.to_string());
    }
    let classes = if layout == Contents::Detection { object_classes.len() } else { first_labels.len() };
    Ok(Summary { records: reader.len(), layout, record_bytes, width, height, labels, classes, formats })
}

/// Decodes every image, on all cores, and gives the index and the error of each that fails.
pub fn undecodable(reader: Arc<Reader>, mut progress: impl FnMut(usize) -> bool) -> Result<Vec<(usize, String)>> {
    let failure = |record: &[u8]| -> Result<Option<String>, BoxError> {
        let decoded = Header::unpack(record)
            .map_err(BoxError::from)
            .and_then(|(_, image)| Ok(Decoder::default().exif(false).decode(image)?));
        Ok(decoded.err().map(|error| error.to_string()))
    };
    let mut failures = Vec::new();
    for_each_record(reader, failure, |index, failure| {
        failures.extend(failure.map(|failure| (index, failure)));
        Ok(progress(index))
    })?;
    Ok(failures)
}
