use std::collections::HashMap;
use std::convert::Infallible;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dataloader::Coming;
use dataloader::sampler::fingerprint;
use recordio::{Header, Label, Reader};
use storage::Storage;

use super::{KEY, Source, classes, remote};
use crate::{BoxError, Result, SeekFile};

/// The images of `.rec` files. Of an InsightFace file, these are the images alone, each with its class as the one label.
#[derive(Debug)]
pub struct Records {
    reader: Arc<Reader>,
    fingerprint: u64,
    /// One for each file of the reader.
    seek_files: Vec<Option<SeekFile>>,
    classes: Vec<String>,
}

/// Images in a row that come from one file.
pub(crate) struct Stretch {
    pub indices: Range<usize>,
    /// Counts the files, with those that were packed together as one.
    pub set: usize,
}

impl Records {
    /// Opens a file, a folder of `.rec` files or a glob, each file with the `.idx` beside it if there is one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_all([path])
    }

    /// As [`open`](Self::open), for several paths in a row.
    pub fn open_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Ok(Self::new(Reader::options().images_only().open(paths)?))
    }

    /// Takes every record of a reader for an image.
    pub fn new(reader: Reader) -> Self {
        Self::sharing(Arc::new(reader))
    }

    pub(crate) fn sharing(reader: Arc<Reader>) -> Self {
        // The offsets give every record's length, which sets files of compressed images apart without reading them.
        // Paths are left out, so that files can move.
        let fingerprint = fingerprint(reader.index().offsets().iter().copied().chain([reader.size()]));
        let (storage, recs): (_, Vec<_>) = (reader.storage(), reader.addresses().map(Path::to_owned).collect());
        let Ok(seek_files) = storage::for_each_path(&recs, |rec| {
            Ok::<_, Infallible>(SeekFile::open_in(storage, &SeekFile::path_for(rec)))
        });
        Self { seek_files, classes: class_names(storage, &recs), reader, fingerprint }
    }

    /// The reader.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    fn set_of_each_file(&self) -> Vec<usize> {
        let mut sets = HashMap::new();
        let set_of = |rec: &Path| {
            let next = sets.len();
            *sets.entry(classes::path_for_set(rec).unwrap_or_else(|| storage::beside(rec, "classes"))).or_insert(next)
        };
        self.reader.paths().map(set_of).collect()
    }

    /// For each set, the number of classes that it names, which its open files may not all have.
    ///
    /// It warns where that is unknown of a part that others are numbered after.
    pub(crate) fn named_class_counts(&self) -> Vec<usize> {
        let (storage, mut sets) = (self.reader.storage(), Vec::<Vec<&Path>>::new());
        for (rec, set) in self.reader.addresses().zip(self.set_of_each_file()) {
            sets.resize(sets.len().max(set + 1), Vec::new());
            sets[set].push(rec);
        }
        let count = |(number, files): (usize, &Vec<&Path>)| {
            let named = classes::read(storage, &classes::path_for(storage, files[0])).len();
            if named == 0 && number + 1 < sets.len() && !classes::are_whole_set(files) {
                log::warn!(
                    "{} is a part of a set that has no .classes file; if the part lacks the set's highest class, the \
                     files after it get other labels than after the whole set",
                    storage::shown(files[0]).display()
                );
            }
            named
        };
        sets.iter().enumerate().map(count).collect()
    }

    pub(crate) fn stretches(&self) -> Vec<Stretch> {
        let (set_of_file, mut stretches, mut start) = (self.set_of_each_file(), Vec::new(), 0);
        while let Some(file) = self.reader.file_of(start) {
            let end = (start..self.len()).find(|&index| self.reader.file_of(index) != Some(file)).unwrap_or(self.len());
            stretches.push(Stretch { indices: start..end, set: set_of_file[file] });
            start = end;
        }
        stretches
    }

    fn keep_class_of_face(&self, header: &mut Header) {
        if let (Label::Vector(labels), true) = (&mut header.label, self.reader.has_faces()) {
            labels.truncate(1);
        }
    }
}

/// Files that name their classes differently have no names together.
fn class_names(storage: &Storage, recs: &[PathBuf]) -> Vec<String> {
    let Ok(mut files) = storage::for_each_path(recs, |rec| Ok::<_, Infallible>(classes::path_for(storage, rec)));
    files.dedup();
    let mut names = files.iter().map(|file| classes::read(storage, file));
    let first = names.next().unwrap_or_default();
    if names.all(|other| other == first) { first } else { Vec::new() }
}

impl Source for Records {
    fn len(&self) -> usize {
        self.reader.len()
    }

    fn read<'a>(&'a self, index: usize, header: &mut Header, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], BoxError> {
        match header.refill(self.reader.read(index, buffer)?) {
            Ok(image) => {
                self.keep_class_of_face(header);
                Ok(image)
            }
            Err(damage) => Err(recordio::Error::Damaged { at: self.reader.location(index)?, damage }.into()),
        }
    }

    fn header(&self, index: usize) -> Result<Header, BoxError> {
        let mut header = self.reader.header(index)?;
        self.keep_class_of_face(&mut header);
        Ok(header)
    }

    fn stored_header(&self, index: usize) -> Result<Header, BoxError> {
        Ok(self.reader.header(index)?)
    }

    fn describe(&self, index: usize) -> String {
        self.reader.location(index).map_or_else(|error| error.to_string(), |place| place.to_string())
    }

    fn seek_file(&self, index: usize) -> Option<&SeekFile> {
        self.seek_files[self.reader.file_of(index)?].as_ref()
    }

    fn will_need(&self, index: usize) {
        self.reader.will_need(index);
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        self.reader.is_remote().then(|| remote::ranges(indices, |index, ahead| self.reader.announce(index, ahead)))
    }

    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn records(&self) -> Option<&Records> {
        Some(self)
    }

    fn extras(&self) -> Vec<String> {
        vec![KEY.to_owned()]
    }

    fn extra(&self, index: usize, _: &str, out: &mut Vec<u8>) -> Result<(), BoxError> {
        let key = self.reader.index().key(index).ok_or(recordio::Error::OutOfRange { index, len: self.len() })?;
        Ok(write!(out, "{key}")?)
    }

    fn revision(&self) -> u64 {
        self.reader.revision()
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}
