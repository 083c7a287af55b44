//! WebDataset's tar shards, read in place.

mod find;
mod members;
mod shard;
mod table;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use dataloader::Coming;
use dataloader::sampler::fingerprint;
use recordio::{Header, Label};
use storage::Storage;

use super::folder::IMAGES;
use super::{KEY, Source, remote};
use crate::{BoxError, Error, Result, SeekFile};
use members::{Member, invalid};
use shard::{Shard, stale};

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
    /// Scans each shard, even if it has a `.tidx`.
    pub(crate) ignores_index: bool,
}

/// The images of WebDataset's tar shards. It takes 16 bytes a sample.
///
/// An image's id is its index, and its label is its field `cls`, or 0 if no sample has one.
#[derive(Debug)]
pub struct Shards {
    shards: Vec<Shard>,
    /// The index of each shard's first sample.
    starts: Vec<usize>,
    len: usize,
    fields: BTreeSet<String>,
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
        let all = Self::of(shards, fields.into_inner().unwrap_or_else(PoisonError::into_inner));
        all.warn(options);
        Ok(all)
    }

    fn of(shards: Vec<Shard>, fields: BTreeSet<String>) -> Self {
        let (mut starts, mut len) = (Vec::with_capacity(shards.len()), 0);
        for shard in &shards {
            starts.push(len);
            len += shard.table.places.len();
        }
        let fingerprint = fingerprint(shards.iter().map(|shard| shard.identity.number()));
        Self { shards, starts, len, fields, fingerprint }
    }

    fn warn(&self, options: &ShardOptions) {
        let mut complaints = self.shards.iter().filter_map(|shard| shard.complaint.as_ref());
        if let Some(first) = complaints.next() {
            let count = 1 + complaints.count();
            log::warn!(
                "{first}; {count} such shards were scanned, until `recfeed index --force` writes their indexes again"
            );
        }
        if let Some(first) = self.shards.iter().find(|shard| shard.table.imageless > 0) {
            log::warn!(
                "{} samples have no image and are left out, the first in {}; the files of one key must follow each other",
                self.shards.iter().map(|shard| shard.table.imageless).fold(0, u64::saturating_add),
                first.object.name().display()
            );
        } else if let Some(empty) = self.shards.iter().find(|shard| shard.table.places.is_empty()) {
            log::warn!("{} holds no samples", empty.object.name().display());
        }
        let fetched = self.shards.iter().filter(|shard| shard.was_scanned && shard.object.is_remote());
        let megabytes = fetched.map(|shard| shard.object.size()).sum::<u64>() / 1_000_000;
        if megabytes >= 100 && !options.ignores_index {
            log::warn!(
                "{megabytes} MB of shards were fetched to find their samples; `recfeed index` stores that for next time"
            );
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
        self.fields.iter().map(String::as_str).filter(|field| *field != "cls" && !IMAGES.contains(field)).collect()
    }

    /// For a source of one shard.
    pub(crate) fn write_only_table(&self, sink: impl io::Write) -> io::Result<()> {
        self.shards[0].table.write(self.shards[0].identity, &self.fields, sink)
    }

    fn place(&self, index: usize) -> Result<(&Shard, usize), BoxError> {
        if index >= self.len {
            return Err(recordio::Error::OutOfRange { index, len: self.len }.into());
        }
        let number = self.starts.partition_point(|&start| start <= index) - 1;
        Ok((&self.shards[number], index - self.starts[number]))
    }

    fn failure(&self, index: usize) -> impl FnOnce(io::Error) -> BoxError {
        move |cause| Error::Image { place: self.describe(index), cause: cause.into() }.into()
    }

    fn label(&self, cls: Option<&[u8]>) -> io::Result<f32> {
        match cls {
            Some(text) => members::class(text).map_err(invalid),
            None if self.fields.contains("cls") => Err(invalid("it has no cls, as other samples have".to_owned())),
            None => Ok(0.0),
        }
    }

    fn image_and_label<'a>(
        &self,
        shard: &Shard,
        sample: usize,
        buffer: &'a mut Vec<u8>,
    ) -> io::Result<(&'a [u8], f32)> {
        let run = shard.read(sample, buffer)?;
        let content = |member: &Member| &buffer[member.data.start as usize..member.data.end as usize];
        let label = self.label(run.field("cls").map(content))?;
        Ok((content(run.image()?.ok_or_else(stale)?), label))
    }
}

impl Source for Shards {
    fn len(&self) -> usize {
        self.len
    }

    fn read<'a>(&'a self, index: usize, header: &mut Header, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], BoxError> {
        let (shard, sample) = self.place(index)?;
        let (image, label) = self.image_and_label(shard, sample, buffer).map_err(self.failure(index))?;
        *header = Header::new(index as u64, Label::Scalar(label));
        Ok(image)
    }

    fn header(&self, index: usize) -> Result<Header, BoxError> {
        let (shard, sample) = self.place(index)?;
        let label = match shard.table.places[sample].label {
            known if known.is_finite() => Ok(known),
            absent if absent.is_nan() => self.label(None),
            _ => self.image_and_label(shard, sample, &mut Vec::new()).map(|(_, label)| label),
        };
        Ok(Header::new(index as u64, Label::Scalar(label.map_err(self.failure(index))?)))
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
            let range = shard.range(sample);
            shard.object.will_need(range.start, range.end - range.start);
        }
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        self.shards.iter().any(|shard| shard.object.is_remote()).then(|| {
            remote::ranges(indices, |index, ahead| {
                if let Ok((shard, sample)) = self.place(index) {
                    ahead.add(&shard.object, shard.range(sample));
                }
            })
        })
    }

    fn extras(&self) -> Vec<String> {
        [KEY.to_owned()].into_iter().chain(self.fields.iter().filter(|field| *field != KEY).cloned()).collect()
    }

    fn extra(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<(), BoxError> {
        let (shard, sample) = self.place(index)?;
        let run = shard.read_field(sample, name, out).map_err(self.failure(index))?;
        if name == KEY {
            run.key.clone_into(out);
        } else if run.field(name).is_none() {
            return Err(self.failure(index)(invalid(format!("the sample {:?} has no field {name:?}", run.key()))));
        } else if name.rsplit('.').next() == Some("txt") && str::from_utf8(out).is_err() {
            return Err(self.failure(index)(invalid(format!("the {name} of the sample {:?} is not UTF-8", run.key()))));
        }
        Ok(())
    }
}
