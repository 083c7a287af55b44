//! WebDataset's tar shards, read in place.

mod contents;
mod find;
mod grouping;
mod labelling;
mod members;
mod reading;
mod shard;
mod table;
mod tidx;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use dataloader::Coming;
use dataloader::sampler::fingerprint;
use storage::Storage;

use super::image_files::ByName;
use super::{EncodedImage, KEY, Label, LabelKind, Source, remote};
use crate::{BoxError, Error, Result, SeekFile};
use labelling::Labelling;
use members::invalid;
use reading::stale;
use shard::{Origin, Shard};

/// From this many bytes on, a scan takes long enough to be told of.
const LONG_SCAN: u64 = 100_000_000;

/// Gets the shards that are open and their total, from several threads, and stops the work by returning `false`.
pub(crate) type Progress<'a> = &'a (dyn Fn(usize, usize) -> bool + Sync);

/// How to open [`Shards`]. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShardOptions {
    /// What URLs are read through.
    pub storage: Storage,
    /// Holds the `.tidx` and `.seek` files, in place of the shards' own folders.
    pub index_folder: Option<PathBuf>,
    /// The field that holds each sample's class, in place of `cls`.
    pub label_field: Option<String>,
    /// Scans each shard, even if it has a `.tidx`.
    pub(crate) always_scans: bool,
}

/// The images of WebDataset's tar shards. It takes 16 bytes a sample.
///
/// An image's id is its index. Its class is in the field `cls`, or in the only one that ends so. Shards of nothing but
/// images may have class folders instead. Without either, there are no labels.
#[derive(Debug)]
pub struct Shards {
    shards: Vec<Shard>,
    /// The index of each shard's first sample.
    starts: Vec<usize>,
    len: usize,
    fields: BTreeSet<String>,
    labelling: Labelling,
    fingerprint: u64,
}

impl Shards {
    /// Opens a file, a folder, a glob or a pattern such as `train-{000..146}.tar`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (options, path) = (ShardOptions::default(), path.as_ref());
        let no_shards = || Error::Invalid(format!("{} stands for no .tar file", storage::shown(path).display()));
        Self::open_all(&options.find(&[path.to_owned()])?.ok_or_else(no_shards)?, &options, &|_, _| true)
    }

    /// Opens the files that were [found](ShardOptions::find), several at once. One without a `.tidx` is scanned.
    ///
    /// `progress` gets the shards that are open and their total, and stops the work by returning `false`.
    pub fn open_all(
        files: &[PathBuf],
        options: &ShardOptions,
        progress: &(dyn Fn(usize, usize) -> bool + Sync),
    ) -> Result<Self> {
        let done = AtomicUsize::new(0);
        let goes_on = || progress(done.load(Ordering::Relaxed), files.len());
        let fields = Mutex::new(BTreeSet::new());
        let shards = storage::for_each_path(files, |path| {
            if !goes_on() {
                return Err(recordio::Error::Interrupted.into());
            }
            let mut shard = Shard::open(path, options, &goes_on)?;
            fields.lock().unwrap_or_else(PoisonError::into_inner).append(&mut shard.table.fields);
            done.fetch_add(1, Ordering::Relaxed);
            Ok::<_, Error>(shard)
        })?;
        let all = Self::of(shards, fields.into_inner().unwrap_or_else(PoisonError::into_inner), options)?;
        if !options.always_scans {
            all.tell_of_scans();
        }
        all.tell_of_keys_without_image();
        Ok(all)
    }

    fn of(shards: Vec<Shard>, fields: BTreeSet<String>, options: &ShardOptions) -> Result<Self> {
        let mut starts = Vec::with_capacity(shards.len());
        let mut len = 0;
        for shard in &shards {
            starts.push(len);
            len += shard.table.places.len();
        }
        let labelling = Labelling::find(&shards, &fields, options.label_field.as_deref())?;
        // The same bytes are other data if their labels are found elsewhere than in a `cls` beside each image.
        let elsewhere = match &labelling {
            Labelling::Field(field) if field != "cls" => field.bytes().map(u64::from).collect(),
            Labelling::Folders { names, .. } => vec![names.len() as u64],
            _ => shards.iter().map(|shard| shard.table.pieces.len() as u64).filter(|&count| count > 0).collect(),
        };
        let fingerprint = fingerprint(shards.iter().map(|shard| shard.identity.number()).chain(elsewhere));
        Ok(Self { shards, starts, len, fields, labelling, fingerprint })
    }

    /// What is wrong with each `.tidx` that was not used.
    pub(crate) fn faults_of_indexes(&self) -> impl Iterator<Item = &str> {
        self.shards.iter().filter_map(|shard| match &shard.origin {
            Origin::ScanAfterFault(fault) => Some(fault.as_str()),
            _ => None,
        })
    }

    fn tell_of_scans(&self) {
        if let Some(first) = self.faults_of_indexes().next() {
            let count = self.faults_of_indexes().count();
            log::warn!(
                "{first}; {count} such shards were scanned, until `recfeed index --force` writes their indexes again"
            );
        }
        let bytes_of = |is_counted: fn(&Shard) -> bool| -> u64 {
            self.shards.iter().filter(|shard| is_counted(shard)).map(|shard| shard.object.size()).sum()
        };
        let fetched = bytes_of(|shard| shard.origin == Origin::Scan && shard.object.is_remote());
        if fetched >= LONG_SCAN {
            let megabytes = fetched / 1_000_000;
            log::warn!(
                "{megabytes} MB of shards were fetched to find their samples; `recfeed index` stores that for next time"
            );
        }
        let in_doubt = bytes_of(|shard| shard.origin == Origin::ScanInDoubt);
        if in_doubt >= LONG_SCAN {
            let megabytes = in_doubt / 1_000_000;
            log::warn!(
                "{megabytes} MB of shards were scanned, since their indexes may be out of date, as after a copy; \
                 `recfeed index --force` spares that next time"
            );
        }
    }

    fn tell_of_keys_without_image(&self) {
        if let Some(first) = self.shards.iter().find(|shard| shard.table.imageless > 0) {
            log::warn!(
                "{} keys have no image, and so are no samples; the first is in {}",
                self.shards.iter().map(|shard| shard.table.imageless).fold(0, u64::saturating_add),
                first.object.name().display()
            );
        } else if let Some(empty) = self.shards.iter().find(|shard| shard.table.places.is_empty()) {
            log::warn!("{} holds no samples", empty.object.name().display());
        }
    }

    /// The files, in order. A URL is as messages may [show](storage::shown) it.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.shards.iter().map(|shard| shard.object.name())
    }

    /// The bytes of all files together.
    pub fn size(&self) -> u64 {
        self.shards.iter().map(|shard| shard.object.size()).sum()
    }

    /// The fields that are neither the label nor a format of images.
    pub(crate) fn further_fields(&self) -> Vec<&str> {
        let is_label = |field: &str| matches!(&self.labelling, Labelling::Field(label) if label == field);
        let is_image = |field: &str| matches!(ByName::of(field), ByName::Decoded | ByName::NotDecoded);
        self.fields.iter().map(String::as_str).filter(|field| !is_label(field) && !is_image(field)).collect()
    }

    /// For a source of one shard.
    pub(crate) fn write_only_table(&self, sink: impl io::Write) -> io::Result<()> {
        let Shard { table, identity, stamp, .. } = &self.shards[0];
        tidx::write(table, &self.fields, *identity, *stamp, sink)
    }

    /// Whether each field of a sample holds what its name says. An error does not name the sample.
    pub(crate) fn check_fields(&self, index: usize, buffer: &mut Vec<u8>) -> Result<(), BoxError> {
        let (shard, sample) = self.locate(index)?;
        let fields = self.shards[shard].read(sample, buffer)?;
        for name in fields.all() {
            contents::check(name, &buffer[fields.field(name)?.unwrap_or_default()])?;
        }
        Ok(())
    }

    /// The number of a sample's shard, and its own within that.
    fn locate(&self, index: usize) -> Result<(usize, usize), BoxError> {
        if index >= self.len {
            return Err(recordio::Error::OutOfRange { index, len: self.len }.into());
        }
        let shard = self.starts.partition_point(|&start| start <= index) - 1;
        Ok((shard, index - self.starts[shard]))
    }

    fn place(&self, index: usize) -> Result<(&Shard, usize), BoxError> {
        self.locate(index).map(|(shard, sample)| (&self.shards[shard], sample))
    }

    fn failure(&self, index: usize) -> impl FnOnce(io::Error) -> BoxError {
        move |cause| Error::Image { place: self.describe(index), cause: cause.into() }.into()
    }

    /// `content_of` gives that of the sample's field, if it has it. It is not called where the table knows the label.
    fn label_with(
        &self,
        (shard, sample): (usize, usize),
        content_of: impl FnOnce(&str) -> io::Result<Option<Vec<u8>>>,
    ) -> io::Result<Option<Label>> {
        let table = &self.shards[shard].table;
        let in_table = table.places[sample].label;
        let class = match &self.labelling {
            Labelling::Missing(_) => return Ok(None),
            Labelling::Folders { classes, .. } => classes[shard][in_table as usize].into(),
            Labelling::Field(field) if field == "cls" && table.folders.is_empty() && in_table.is_finite() => {
                in_table as i64
            }
            Labelling::Field(field) => match content_of(field)? {
                Some(content) => members::class(field, &content).map_err(invalid)?,
                None => return Ok(None),
            },
        };
        Ok(Some(Label::Whole(class)))
    }

    fn read_sample<'a>(
        &self,
        index: usize,
        at: (usize, usize),
        buffer: &'a mut Vec<u8>,
    ) -> io::Result<EncodedImage<'a>> {
        let fields = self.shards[at.0].read(at.1, buffer)?;
        let content_of = |field: &str| Ok(fields.field(field)?.map(|part| buffer[part].to_vec()));
        let label = self.label_with(at, content_of)?;
        if let (Labelling::Field(field), Some(Label::Whole(class))) = (&self.labelling, &label)
            && fields.field(field)?.is_none_or(|part| members::class(field, &buffer[part]) != Ok(*class))
        {
            return Err(stale());
        }
        Ok(EncodedImage { id: index as u64, label, bytes: &buffer[fields.image()?] })
    }

    fn read_field(shard: &Shard, sample: usize, name: &str, out: &mut Vec<u8>) -> io::Result<()> {
        let fields = shard.read_headers(sample)?;
        if name == KEY {
            out.extend_from_slice(fields.key());
            return Ok(());
        }
        let missing = || invalid(format!("the sample {:?} has no field {name:?}", fields.name()));
        shard.read_part(sample, fields.field(name)?.ok_or_else(missing)?, out)?;
        contents::check(name, out).map_err(|why| invalid(format!("the sample {:?}: {why}", fields.name())))
    }
}

impl Source for Shards {
    fn len(&self) -> usize {
        self.len
    }

    fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> Result<EncodedImage<'a>, BoxError> {
        self.read_sample(index, self.locate(index)?, buffer).map_err(self.failure(index))
    }

    fn label(&self, index: usize) -> Result<Option<Label>, BoxError> {
        let (shard, sample) = self.place(index)?;
        let content_of = |field: &str| {
            let Some(part) = shard.read_headers(sample)?.field(field)? else { return Ok(None) };
            let mut content = Vec::new();
            shard.read_part(sample, part, &mut content)?;
            Ok(Some(content))
        };
        self.label_with(self.locate(index)?, content_of).map_err(self.failure(index))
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
    fn names(&self) -> Result<Option<Vec<String>>, BoxError> {
        let mut names = Vec::with_capacity(self.len);
        for shard in &self.shards {
            names.extend(shard.names().map_err(Error::io(shard.object.name()))?);
        }
        Ok(Some(names))
    }

    fn describe(&self, index: usize) -> String {
        match self.place(index) {
            Ok((shard, sample)) => {
                format!(
                    "{}, sample {sample} at offset {}",
                    shard.object.name().display(),
                    shard.table.places[sample].start
                )
            }
            Err(error) => error.to_string(),
        }
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    fn revision(&self) -> u64 {
        fingerprint(self.shards.iter().map(|shard| shard.object.revision()))
    }

    fn seek_file(&self, index: usize) -> Option<&SeekFile> {
        self.place(index).ok()?.0.seek_file.as_ref()
    }

    fn will_need(&self, index: usize) {
        if let Ok((shard, sample)) = self.place(index) {
            shard.ranges(sample).for_each(|range| shard.object.will_need(range.start, range.end - range.start));
        }
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        self.shards.iter().any(|shard| shard.object.is_remote()).then(|| {
            remote::ranges(indices, |index, ahead| {
                if let Ok((shard, sample)) = self.place(index) {
                    shard.ranges(sample).for_each(|range| ahead.add(&shard.object, range));
                }
            })
        })
    }

    fn extras(&self) -> Vec<String> {
        [KEY.to_owned()].into_iter().chain(self.fields.iter().filter(|field| *field != KEY).cloned()).collect()
    }

    fn extra(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<(), BoxError> {
        let (shard, sample) = self.place(index)?;
        Self::read_field(shard, sample, name, out).map_err(self.failure(index))
    }
}
