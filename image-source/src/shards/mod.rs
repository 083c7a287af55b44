//! The images and labels of WebDataset's tar shards.

pub(crate) mod contents;
mod labelling;

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};

use dataloader::Coming;
use dataloader::sampler::fingerprint;
use storage::Progress;
use tar_shards::{Reader, Shard, stale, whole_number};

use crate::error::{Error, Result};
use crate::image_files::IMAGES;
use crate::in_loader::announce_ranges;
use crate::label::{EncodedImage, Label, LabelKind};
use crate::options::Options;
use crate::source::{KEY, SeekPaths, Source, anchored};
use labelling::Labelling;

/// The images of WebDataset's tar shards. It takes 16 bytes a sample.
///
/// An image's id is its index. Its class is in the field `cls`, or in the only one that ends so. Shards of nothing but
/// images may have class folders instead. Without either, there are no labels.
#[derive(Debug)]
pub struct Shards {
    reader: Reader,
    labelling: Labelling,
    seek_paths: SeekPaths,
    fingerprint: u64,
}

/// One sample's shard, and its number in that.
#[derive(Clone, Copy)]
struct Located<'a> {
    shard_number: usize,
    shard: &'a Shard,
    sample: usize,
}

impl Shards {
    /// Opens a file, a folder, a glob or a pattern such as `train-{000..146}.tar`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let options = Options::default();
        let path = path.as_ref();
        let no_shards = || Error::Invalid(format!("{} stands for no .tar file", storage::shown(path).display()));
        Self::open_all(&options.shards.find(&[path.to_owned()])?.ok_or_else(no_shards)?, &options, Progress::NONE)
    }

    /// Opens the files that were [found](tar_shards::Options::find), several at once. One without a `.tidx` is scanned.
    /// `progress` counts shards.
    pub fn open_all(files: &[PathBuf], options: &Options, progress: Progress<'_>) -> Result<Self> {
        let reader = Reader::open(files, &IMAGES, &options.shards, progress)?;
        let shards = reader.shards();
        let labelling = Labelling::find(shards, reader.fields(), options.label_field.as_deref())?;
        // The same bytes are other data if their labels are found elsewhere than in a `cls` beside each image.
        let elsewhere: Vec<_> = match &labelling {
            Labelling::Field(field) if field != "cls" => field.bytes().map(u64::from).collect(),
            Labelling::Folders { names, .. } => vec![names.len() as u64],
            _ => shards.iter().map(|shard| shard.scattered_pieces() as u64).filter(|&count| count > 0).collect(),
        };
        let fingerprint = fingerprint(shards.iter().map(Shard::identity).chain(elsewhere));
        let paths = shards.iter().map(|shard| anchored(shard.side_file(&options.shards, "seek"))).collect();
        let seek_paths = SeekPaths { storage: options.shards.storage.clone(), paths };
        Ok(Self { reader, labelling, seek_paths, fingerprint })
    }

    /// The shards themselves.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// The fields that are neither the label nor a format of images.
    pub fn further_fields(&self) -> Vec<&str> {
        let is_label = |field: &str| matches!(&self.labelling, Labelling::Field(label) if label == field);
        let fields = self.reader.fields().iter().map(String::as_str);
        fields.filter(|field| !is_label(field) && !IMAGES.by_name(field).is_subject()).collect()
    }

    /// Whether each field of a sample holds what its name says.
    pub fn check_fields(&self, index: usize, buffer: &mut Vec<u8>) -> Result<()> {
        self.with_sample(index, |Located { shard, sample, .. }| {
            let sample = shard.read(sample, buffer)?;
            for name in sample.fields() {
                contents::check(name, &buffer[sample.field(name)?.unwrap_or_default()]).map_err(invalid)?;
            }
            Ok(())
        })
    }

    fn locate(&self, index: usize) -> Result<Located<'_>> {
        let (shard_number, sample) = self.reader.locate(index).ok_or_else(|| Error::out_of_range(index, self.len()))?;
        Ok(Located { shard_number, shard: &self.reader.shards()[shard_number], sample })
    }

    fn with_sample<T>(&self, index: usize, work: impl FnOnce(Located<'_>) -> io::Result<T>) -> Result<T> {
        work(self.locate(index)?).map_err(|cause| Error::Sample { place: self.describe(index), cause })
    }

    /// `content_of` gives that of the sample's field, if it has it. It is not called where the index knows the class.
    fn class_of(
        &self,
        Located { shard_number, shard, sample }: Located<'_>,
        content_of: impl FnOnce(&str) -> io::Result<Option<Vec<u8>>>,
    ) -> io::Result<Option<i64>> {
        match &self.labelling {
            Labelling::Missing(_) => Ok(None),
            Labelling::Folders { classes, .. } => {
                Ok(shard.folder_of(sample).map(|folder| classes[shard_number][folder].into()))
            }
            Labelling::Field(field) => match shard.indexed_class(sample).filter(|_| field == "cls") {
                Some(class) => Ok(Some(class)),
                None => content_of(field)?.map(|content| whole_number(field, &content).map_err(invalid)).transpose(),
            },
        }
    }
}

fn invalid(why: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why)
}

impl Source for Shards {
    fn len(&self) -> usize {
        self.reader.len()
    }

    fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> Result<EncodedImage<'a>> {
        let (class, image) = self.with_sample(index, |at| {
            let sample = at.shard.read(at.sample, buffer)?;
            let class = self.class_of(at, |field| Ok(sample.field(field)?.map(|part| buffer[part].to_vec())))?;
            if let (Labelling::Field(field), Some(class)) = (&self.labelling, class)
                && sample.field(field)?.is_none_or(|part| whole_number(field, &buffer[part]) != Ok(class))
            {
                return Err(stale());
            }
            Ok((class, sample.subject()?))
        })?;
        Ok(EncodedImage { id: index as u64, label: class.map(Label::Whole), bytes: &buffer[image] })
    }

    fn read_start<'a>(&'a self, index: usize, len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        buffer.clear();
        self.with_sample(index, |at| {
            let image = at.shard.read_headers(at.sample)?.subject()?;
            at.shard.read_part(at.sample, image.start..image.end.min(image.start.saturating_add(len)), buffer)
        })?;
        Ok(buffer)
    }

    fn images_key(&self, indices: Range<usize>) -> Option<u64> {
        let (first, last) = (self.reader.locate(indices.start)?, self.reader.locate(indices.end.checked_sub(1)?)?);
        let shards: Option<Vec<_>> =
            self.reader.shards()[first.0..=last.0].iter().map(|shard| shard.object().identity()).collect();
        Some(fingerprint(shards?.into_iter().chain([first.1 as u64, indices.len() as u64])))
    }

    fn label(&self, index: usize) -> Result<Option<Label>> {
        self.with_sample(index, |at| {
            let content_of = |field: &str| {
                let Some(part) = at.shard.read_headers(at.sample)?.field(field)? else { return Ok(None) };
                let mut content = Vec::new();
                at.shard.read_part(at.sample, part, &mut content)?;
                Ok(Some(content))
            };
            Ok(self.class_of(at, content_of)?.map(Label::Whole))
        })
    }

    fn label_kind(&self) -> LabelKind {
        match &self.labelling {
            Labelling::Missing(why) => LabelKind::Missing(why.clone()),
            _ => LabelKind::Classes,
        }
    }

    fn classes(&self) -> &[String] {
        match &self.labelling {
            Labelling::Folders { names, .. } => names,
            _ => &[],
        }
    }

    /// The keys, for which all headers are read.
    fn names(&self) -> Result<Option<Vec<String>>> {
        let mut names = Vec::with_capacity(self.len());
        for shard in self.reader.shards() {
            names.extend(shard.keys().map_err(Error::io(shard.object().name()))?);
        }
        Ok(Some(names))
    }

    fn describe(&self, index: usize) -> String {
        match self.locate(index) {
            Ok(Located { shard, sample, .. }) => {
                format!("{}, sample {sample} at offset {}", shard.object().name().display(), shard.offset(sample))
            }
            Err(error) => error.to_string(),
        }
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    fn revision(&self) -> u64 {
        fingerprint(self.reader.shards().iter().map(|shard| shard.object().revision()))
    }

    fn seek_paths(&self) -> SeekPaths {
        self.seek_paths.clone()
    }

    fn file_of(&self, index: usize) -> Option<usize> {
        Some(self.reader.locate(index)?.0)
    }

    fn will_need(&self, index: usize) {
        if let Ok(Located { shard, sample, .. }) = self.locate(index) {
            shard.ranges(sample).for_each(|range| shard.object().will_need(range.start, range.end - range.start));
        }
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        self.reader.shards().iter().any(|shard| shard.object().is_remote()).then(|| {
            announce_ranges(indices, |index, ahead| {
                if let Ok(Located { shard, sample, .. }) = self.locate(index) {
                    shard.ranges(sample).for_each(|range| ahead.add(shard.object(), range));
                }
            })
        })
    }

    fn extras(&self) -> Vec<String> {
        let fields = self.reader.fields().iter().filter(|field| *field != KEY).cloned();
        [KEY.to_owned()].into_iter().chain(fields).collect()
    }

    fn extra_image(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<()> {
        self.with_sample(index, |at| {
            let sample = at.shard.read_headers(at.sample)?;
            let refusal = |why: &str| invalid(format!("the sample {:?} {why} {name:?}", sample.name()));
            let part = sample.field(name)?.ok_or_else(|| refusal("has no field"))?;
            if part == sample.subject()? {
                return Err(refusal("has its image, and not a further one, in the field"));
            }
            at.shard.read_part(at.sample, part, out)
        })
    }

    fn extra(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<()> {
        self.with_sample(index, |at| {
            let sample = at.shard.read_headers(at.sample)?;
            if name == KEY {
                out.extend_from_slice(sample.key());
                return Ok(());
            }
            let missing = || invalid(format!("the sample {:?} has no field {name:?}", sample.name()));
            at.shard.read_part(at.sample, sample.field(name)?.ok_or_else(missing)?, out)?;
            contents::check(name, out).map_err(|why| invalid(format!("the sample {:?}: {why}", sample.name())))
        })
    }
}
