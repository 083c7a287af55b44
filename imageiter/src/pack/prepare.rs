//! From an image file to its record. This is the part that runs on the workers.

use std::sync::Arc;

use dataloader::Dataset;
use recordio::{Header, Label};

use super::{Content, Options};
use crate::error::require;
use crate::program::Program;
use crate::seek::Entry;
use crate::source::located;
use crate::{BoxError, Decoder, Error, Files, Image, Result, Rng, Size, Source};

pub(super) struct Preparer {
    files: Arc<Files>,
    content: Content,
    wants_checkpoints: bool,
    writes_list: bool,
    round_labels: bool,
}

/// A record, and its part of the `.seek` file.
type Prepared = (Vec<u8>, Option<Entry>);

impl Preparer {
    /// Checks whatever needs no image, so that a wrong option is not taken for a set of bad images.
    pub fn new(mut files: Files, options: &Options) -> Result<Self> {
        if let Content::Recoded { decoder, transforms, encoding } = &options.content {
            decoder.unwrap_or_default().check()?;
            Program::compile_for_bytes(transforms)?;
            Image::new(Size::square(1), 1, vec![0])?.encode(*encoding)?;
        }
        // Packing has its own checks of labels.
        files.has_told_of_rounding = Arc::new(true.into());
        let preparer = Self {
            files: Arc::new(files),
            content: options.content.clone(),
            wants_checkpoints: options.writes_seek(),
            writes_list: !options.records_only,
            round_labels: options.round_labels,
        };
        if !options.skip_bad {
            (0..preparer.len()).try_for_each(|index| preparer.check_entry(index))?;
        }
        preparer.mention_labels_that_are_no_number();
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
        finite.try_for_each(|&label| Label::exact(&[label]).map(drop)).map_err(|cause| refusal(cause.into()))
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

    fn record(&self, index: usize, rng: &mut Rng) -> Result<Prepared> {
        self.check_entry(index)?;
        let (mut header, mut buffer) = (Header::default(), Vec::new());
        let read = self.files.read(index, &mut header, &mut buffer);
        let bytes = read
            .map_err(|error| error.downcast().map_or_else(|other| Error::Invalid(other.to_string()), |error| *error))?;
        located(&*self.files, index, || {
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
                    let image =
                        decoder.map_or_else(as_stored, Ok)?.decode_with(bytes, transforms, rng)?.encode(*encoding)?;
                    (header.pack(&image), entry_of(&image))
                }
            };
            require(record.len() <= recordio::MAX_RECORD_LEN, || {
                format!("{} bytes are too many for a record", record.len())
            })?;
            Ok((record, entry))
        })
    }
}

impl Dataset for Preparer {
    /// A bad image is an item, since it is left out and not replaced.
    type Item = Result<Prepared>;

    fn len(&self) -> usize {
        self.files.entries.len()
    }

    fn item(&self, index: usize, rng: &mut Rng) -> Result<Self::Item, BoxError> {
        Ok(self.record(index, rng))
    }
}
