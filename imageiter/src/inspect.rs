//! What a set of records holds, and which of its images are bad.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use recordio::{Detection, Header, Reader};
use serde::Serialize;

use crate::boxes::is_in_pixels;
use crate::parallel::for_each_image;
use crate::{BoxError, Decoder, Error, ErrorKind, ImageInfo, Label, Records, Result, ShardOptions, Shards, Source};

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

/// Reads every record and the header of every image. `progress` gets the records done, and stops by returning `false`.
pub fn summarize(reader: &Reader, progress: impl FnMut(usize) -> bool) -> Result<Summary> {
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
pub fn summarize_source(source: &dyn Source, progress: impl FnMut(usize) -> bool) -> Result<Summary> {
    let mut buffer = Vec::new();
    let look = |index| {
        let image = source.read(index, &mut buffer).map_err(|cause| Error::of_image(source.describe(index), cause))?;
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
    mut progress: impl FnMut(usize) -> bool,
) -> Result<Summary> {
    let [mut record_bytes, mut width, mut height, mut labels] = [Spread::default(); 4];
    let (mut first_labels, mut object_classes, mut all_have_boxes) = (HashSet::new(), HashSet::new(), true);
    let mut formats = BTreeMap::new();
    let mut in_pixels = None;
    for index in 0..records {
        if !progress(index) {
            return Err(recordio::Error::Interrupted.into());
        }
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

/// Decodes every image, on all cores, and gives the index and the error of each that fails.
pub fn undecodable(reader: Arc<Reader>, progress: impl FnMut(usize) -> bool) -> Result<Vec<(usize, String)>> {
    bad_images(Arc::new(Records::as_stored(reader)), true, progress)
}

/// As [`undecodable`], for any source. Unless it `decodes`, it only reads each image and its labels.
fn bad_images(
    source: Arc<dyn Source>,
    decodes: bool,
    mut progress: impl FnMut(usize) -> bool,
) -> Result<Vec<(usize, String)>> {
    let failure = move |image: Result<&[u8], BoxError>| match image {
        Ok(image) if decodes => Decoder::default().exif(false).decode(image).err().map(|error| error.to_string()),
        Ok(_) => None,
        Err(cause) => Some(without_place(&cause)),
    };
    let mut failures = Vec::new();
    for_each_image(source, failure, |index, failure| {
        failures.extend(failure.map(|failure| (index, failure)));
        Ok(progress(index))
    })?;
    Ok(failures)
}

fn without_place(error: &BoxError) -> String {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Error::Image { cause, .. }), _) => cause.to_string(),
        (_, Some(recordio::Error::Damaged { damage, .. })) => damage.to_string(),
        _ => error.to_string(),
    }
}

/// See [`verify_shard`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShardVerification {
    /// The number of samples with no problem.
    pub intact: usize,
    /// Each names its place.
    pub problems: Vec<String>,
}

/// Reads all of one tar shard, compares its `.tidx` with it, and if it `decodes`, checks each image and field.
///
/// The work stops once `goes_on` returns `false`.
pub fn verify_shard(
    shard: &Path,
    options: &ShardOptions,
    decodes: bool,
    goes_on: &(dyn Fn() -> bool + Sync),
) -> Result<ShardVerification> {
    let scanning = ShardOptions { always_scans: true, ..options.clone() };
    let source = match Shards::open_all(&[shard.to_owned()], &scanning, &|_, _| goes_on()) {
        Err(error) if error.kind() == ErrorKind::Io(std::io::ErrorKind::InvalidData) => {
            return Ok(ShardVerification { intact: 0, problems: vec![error.to_string()] });
        }
        opened => Arc::new(opened?),
    };
    let mut bad: BTreeMap<_, _> = bad_images(source.clone(), decodes, |_| goes_on())?.into_iter().collect();
    let mut buffer = Vec::new();
    for index in (0..source.len()).take_while(|_| decodes && goes_on()) {
        if let Err(why) = source.check_fields(index, &mut buffer) {
            bad.entry(index).or_insert_with(|| why.to_string());
        }
    }
    let of_samples = bad.iter().map(|(index, why)| format!("{}: {why}", source.describe(*index)));
    let of_index = source.faults_of_indexes().map(|fault| format!("{fault}; `recfeed index --force` writes it again"));
    Ok(ShardVerification { intact: source.len() - bad.len(), problems: of_samples.chain(of_index).collect() })
}
