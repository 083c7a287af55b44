//! From an image file to its record. This is the part that runs on the workers.

use std::borrow::Cow;
use std::sync::Arc;

use augment::{Kernel, Recipe, Rng, Transform};
use image_decode::mask::{self, mark_as_smoothed};
use image_decode::{Decoder, Encoding, Image, SeekEntry, Size};
use image_source::{BoxError, Error, Files, KEY, Label, LabelKind, Result, Source, located};
use recordio::{Header, ListEntry};

use super::options::{Content, Options};
use crate::error::{invalid, require};

/// Images that lie in shards or in a table.
pub(super) struct Stored {
    pub source: Arc<dyn Source>,
    pub has_keys: bool,
}

pub(super) struct Preparer {
    files: Arc<Files>,
    /// The files, or what they only list.
    source: Arc<dyn Source>,
    /// Whether the list gets the keys of shards in place of paths.
    lists_keys: bool,
    content: Content,
    recipe: Recipe,
    wants_checkpoints: bool,
    writes_list: bool,
    round_labels: bool,
}

pub(super) struct Prepared {
    pub record: Vec<u8>,
    /// Its part of the `.seek` file.
    pub checkpoints: Option<SeekEntry>,
    /// That of a shard's sample.
    pub key: Option<String>,
}

impl Preparer {
    /// Checks whatever needs no image, so that a wrong option is not taken for a set of bad images.
    pub fn new(files: Files, stored: Option<Stored>, options: &Options) -> Result<Self> {
        let mut recipe = Recipe::default();
        if let Content::Recoded { decoder, transforms, encoding } = &options.content {
            decoder.unwrap_or_default().check().map_err(invalid)?;
            recipe = Recipe::for_bytes(transforms).map_err(invalid)?;
            Image::new(Size::square(1), 1, vec![0]).and_then(|pixel| pixel.encode(*encoding)).map_err(invalid)?;
        }
        let files = Arc::new(files);
        let preparer = Self {
            lists_keys: stored.as_ref().is_some_and(|stored| stored.has_keys) && !options.records_only,
            source: stored.map_or_else(|| files.clone() as Arc<dyn Source>, |stored| stored.source),
            files,
            content: options.content.clone(),
            recipe,
            wants_checkpoints: options.writes_seek(),
            writes_list: !options.records_only,
            round_labels: options.round_labels,
        };
        if !options.skip_bad {
            (0..preparer.files.len()).try_for_each(|index| preparer.check_entry(index))?;
        }
        if !matches!(preparer.source().label_kind(), LabelKind::Missing(_)) {
            preparer.mention_labels_that_are_no_number();
        }
        Ok(preparer)
    }

    /// Whether name and labels can be stored.
    fn check_entry(&self, index: usize) -> Result<()> {
        let entry = &self.files.entries()[index];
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
            |&index: &usize| self.files.entries()[index].labels.iter().any(|&label| !(label as f32).is_finite());
        let mut affected = (0..self.files.len()).filter(has_one).filter(|&index| self.check_entry(index).is_ok());
        if let Some(first) = affected.next() {
            let count = 1 + affected.count();
            let first = self.files.describe(first);
            log::warn!("{count} images have a label that is stored as NaN or infinity, such as {first}");
        }
    }

    pub fn files(&self) -> Arc<Files> {
        Arc::clone(&self.files)
    }

    pub fn source(&self) -> &Arc<dyn Source> {
        &self.source
    }

    fn key(&self, index: usize) -> Result<Option<String>> {
        if !self.lists_keys {
            return Ok(None);
        }
        let shards = &*self.source;
        let mut key = Vec::new();
        shards.extra(index, KEY, &mut key).map_err(|error| error.at(|| shards.describe(index)))?;
        let entry =
            ListEntry { path: String::from_utf8_lossy(&key).into_owned(), ..self.files.entries()[index].clone() };
        located(shards, index, || recordio::write_list(std::io::sink(), [&entry]))?;
        Ok(Some(entry.path))
    }

    pub fn record(&self, index: usize, rng: &mut Rng) -> Result<Prepared> {
        self.check_entry(index)?;
        let source = &*self.source;
        let key = self.key(index)?;
        let mut buffer = Vec::new();
        let image = source.read(index, &mut buffer).map_err(|error| error.at(|| source.describe(index)))?;
        let header = Header::new(image.id, Label::for_record(image.label.as_ref()));
        located(source, index, || {
            require(image.label.is_some() || matches!(source.label_kind(), LabelKind::Missing(_)), || {
                "it has no label, as other images have".to_owned()
            })?;
            let (content, checkpoints) = self.content_of(image.bytes, rng)?;
            let record = header.pack(&content);
            require(record.len() <= recordio::MAX_RECORD_LEN, || {
                format!("{} bytes are too many for a record", record.len())
            })?;
            Ok::<_, BoxError>(Prepared { record, checkpoints, key })
        })
    }

    fn content_of<'a>(&self, bytes: &'a [u8], rng: &mut Rng) -> Result<(Cow<'a, [u8]>, Option<SeekEntry>), BoxError> {
        let entry_of = |image: &[u8]| self.wants_checkpoints.then(|| SeekEntry::of(image)).flatten();
        match &self.content {
            Content::Unchecked => Ok((bytes.into(), entry_of(bytes))),
            Content::Checked => {
                // A survey checks as much as a decode does.
                let entry = SeekEntry::of(bytes);
                if entry.is_none() {
                    Decoder::verify(bytes)?;
                }
                Ok((bytes.into(), entry))
            }
            Content::Recoded { decoder, transforms, encoding } => {
                let as_stored = Decoder::default().exif(false).white(u16::MAX);
                let decoder = match *decoder {
                    Some(decoder) => decoder,
                    None => as_stored.channels(as_stored.info(bytes)?.channels),
                };
                let decoded = self.recipe.decode(bytes, &decoder, rng)?;
                let mut image = decoded.encode(*encoding)?;
                if matches!(encoding, Encoding::Png(_)) && is_smoothed(bytes, transforms, decoded.size()) {
                    mark_as_smoothed(&mut image);
                }
                let entry = entry_of(&image);
                Ok((image.into(), entry))
            }
        }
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
