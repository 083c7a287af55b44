//! From an image file to its record. This is the part that runs on the workers.

use std::sync::Arc;

use dataloader::{Coming, Dataset, Sample};
use recordio::{Header, ListEntry};

use super::{Content, Options};
use crate::decode::mask::{self, mark_as_smoothed};
use crate::error::require;
use crate::program::Program;
use crate::seek::Entry;
use crate::source::{KEY, in_loader, indices, located};
use crate::{
    BoxError, Decoder, Encoding, Error, Files, Image, Kernel, Label, LabelKind, Result, Rng, Shards, Size, Source,
    Transform,
};

pub(super) struct Preparer {
    files: Arc<Files>,
    shards: Option<Shards>,
    content: Content,
    reduces: bool,
    wants_checkpoints: bool,
    writes_list: bool,
    round_labels: bool,
}

pub(super) struct Prepared {
    pub record: Vec<u8>,
    /// Its part of the `.seek` file.
    pub checkpoints: Option<Entry>,
    /// That of a shard's sample.
    pub key: Option<String>,
}

impl Preparer {
    /// Checks whatever needs no image, so that a wrong option is not taken for a set of bad images.
    pub fn new(files: Files, shards: Option<Shards>, options: &Options) -> Result<Self> {
        if let Content::Recoded { decoder, transforms, encoding } = &options.content {
            decoder.unwrap_or_default().check()?;
            Program::compile_for_bytes(transforms)?;
            Image::new(Size::square(1), 1, vec![0])?.encode(*encoding)?;
        }
        let preparer = Self {
            files: Arc::new(files),
            shards,
            content: options.content.clone(),
            reduces: options.reduce,
            wants_checkpoints: options.writes_seek(),
            writes_list: !options.records_only,
            round_labels: options.round_labels,
        };
        if !options.skip_bad {
            (0..preparer.len()).try_for_each(|index| preparer.check_entry(index))?;
        }
        if !matches!(preparer.source().label_kind(), LabelKind::Missing(_)) {
            preparer.mention_labels_that_are_no_number();
        }
        Ok(preparer)
    }

    /// Whether name and labels can be stored.
    fn check_entry(&self, index: usize) -> Result<()> {
        let entry = &self.files.entries[index];
        let refusal = |cause: BoxError| Error::Image { place: self.files.describe(index), cause };
        if self.writes_list {
            if !self.files.is_named_in_unicode(index) {
                return Err(refusal("the name is not valid Unicode; rename the file".into()));
            }
            recordio::write_list(std::io::sink(), [entry]).map_err(|cause| refusal(cause.into()))?;
        }
        // The others get one warning for all images.
        let mut finite = entry.labels.iter().filter(|label| !self.round_labels && label.is_finite());
        finite.try_for_each(|&label| recordio::Label::exact(&[label]).map(drop)).map_err(|cause| refusal(cause.into()))
    }

    fn mention_labels_that_are_no_number(&self) {
        let has_one =
            |&index: &usize| self.files.entries[index].labels.iter().any(|&label| !(label as f32).is_finite());
        let mut affected = (0..self.len()).filter(has_one).filter(|&index| self.check_entry(index).is_ok());
        if let Some(first) = affected.next() {
            let (count, first) = (1 + affected.count(), self.files.describe(first));
            log::warn!("{count} images have a label that is stored as NaN or infinity, such as {first}");
        }
    }

    pub fn files(&self) -> Arc<Files> {
        Arc::clone(&self.files)
    }

    fn source(&self) -> &dyn Source {
        self.shards.as_ref().map_or(&*self.files, |shards| shards)
    }

    fn key(&self, index: usize) -> Result<Option<String>> {
        let (Some(shards), true) = (&self.shards, self.writes_list) else { return Ok(None) };
        let mut key = Vec::new();
        shards.extra(index, KEY, &mut key).map_err(|cause| Error::of_image(shards.describe(index), cause))?;
        let entry = ListEntry { path: String::from_utf8_lossy(&key).into_owned(), ..self.files.entries[index].clone() };
        located(shards, index, || {
            recordio::write_list(std::io::sink(), [&entry]).map_err(|cause| Error::Invalid(cause.to_string()))
        })?;
        Ok(Some(entry.path))
    }

    fn record(&self, index: usize, rng: &mut Rng) -> Result<Prepared> {
        self.check_entry(index)?;
        let source = self.source();
        let key = self.key(index)?;
        let mut buffer = Vec::new();
        let image = source.read(index, &mut buffer).map_err(|cause| Error::of_image(source.describe(index), cause))?;
        let header = Header::new(image.id, Label::for_record(image.label.as_ref()));
        let bytes = image.bytes;
        located(source, index, || {
            require(image.label.is_some() || matches!(source.label_kind(), LabelKind::Missing(_)), || {
                "it has no label, as other images have".to_owned()
            })?;
            let entry_of = |image: &[u8]| self.wants_checkpoints.then(|| Entry::of(image)).flatten();
            let (record, entry) = match &self.content {
                Content::Unchecked => (header.pack(bytes), entry_of(bytes)),
                // A survey checks as much as a decode does.
                Content::Checked => match Entry::of(bytes) {
                    Some(entry) => (header.pack(bytes), Some(entry)),
                    None => Decoder::default().exif(false).decode(bytes).map(|_| (header.pack(bytes), None))?,
                },
                Content::Recoded { decoder, transforms, encoding } => {
                    let as_stored = || {
                        Decoder::default()
                            .info(bytes)
                            .map(|info| Decoder::default().channels(info.channels).exif(false))
                    };
                    let (decoder, program) =
                        (decoder.map_or_else(as_stored, Ok)?, Program::compile_for_bytes(transforms)?);
                    let decoded = decoder.decode_by(bytes, &program, self.reduces, rng)?;
                    let mut image = decoded.encode(*encoding)?;
                    if matches!(encoding, Encoding::Png(_)) && is_smoothed(bytes, transforms, decoded.size()) {
                        mark_as_smoothed(&mut image);
                    }
                    (header.pack(&image), entry_of(&image))
                }
            };
            require(record.len() <= recordio::MAX_RECORD_LEN, || {
                format!("{} bytes are too many for a record", record.len())
            })?;
            Ok(Prepared { record, checkpoints: entry, key })
        })
    }
}

/// Whether the result of some steps has levels between those of the original.
fn is_smoothed(original: &[u8], steps: &[Transform], result: Size) -> bool {
    let blends = |step: &Transform| match step {
        Transform::Resize { filter, .. } | Transform::ResizeShort { filter, .. } => filter.kernel != Kernel::Nearest,
        _ => false,
    };
    let shorter_side = |size: Size| size.width.min(size.height);
    let is_scaled = Decoder::default().info(original).is_ok_and(|info| shorter_side(info.size) != shorter_side(result));
    (is_scaled && steps.iter().any(blends)) || mask::loss(original).is_some()
}

impl Dataset for Preparer {
    /// A bad image is an item, since it is left out and not replaced.
    type Item = Result<Prepared>;

    fn len(&self) -> usize {
        self.files.entries.len()
    }

    fn item(&self, index: usize, rng: &mut Rng) -> Result<Self::Item, BoxError> {
        in_loader(|| match self.record(index, rng) {
            Err(error) if error.is_storage_failure() => Err(error.into()),
            item => Ok(item),
        })
    }

    fn announce(&self, samples: &[Sample]) -> Option<Box<dyn Coming>> {
        self.source().announce(&indices(samples))
    }
}
