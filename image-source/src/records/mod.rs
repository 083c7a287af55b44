//! The images of `.rec` files.

pub(crate) mod sets;

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dataloader::Coming;
use dataloader::sampler::fingerprint;
use recordio::{Header, Key, Reader};

use crate::error::{Error, Result};
use crate::image_files::name_of;
use crate::in_loader::announce_ranges;
use crate::label::{EncodedImage, Label, LabelKind};
use crate::source::{KEY, SeekPaths, Source, anchored};
use sets::{ClassSets, Stretch};

/// A record's header with a hundred labels is shorter.
const USUAL_HEADER_LEN: usize = 512;

/// The images of `.rec` files. Of an InsightFace file, these are the images alone, each with its class as the one label.
///
/// Files whose `.classes` differ are joined by name, so that a class has one number in all of them.
#[derive(Debug)]
pub struct Records {
    reader: Arc<Reader>,
    fingerprint: u64,
    seek_paths: Vec<PathBuf>,
    pub(crate) class_sets: ClassSets,
}

impl Records {
    /// Opens a file, a folder of `.rec` files or a glob, each file with the `.idx` beside it if there is one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_all([path])
    }

    /// As [`open`](Self::open), for several paths in a row.
    pub fn open_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Self::new(Reader::options().images_only().open(paths)?)
    }

    /// Takes every record of a reader for an image, and reads the `.classes` files.
    pub fn new(reader: Reader) -> Result<Self> {
        let class_sets = ClassSets::of(&reader)?;
        let mut records = Self::as_stored(Arc::new(reader));
        let joined = class_sets.sets.iter().filter_map(|set| set.joined.as_ref()).flatten();
        if joined.clone().next().is_some() {
            records.fingerprint = fingerprint(joined.map(|&class| class.into()).chain([records.fingerprint]));
        }
        Ok(Self { class_sets, ..records })
    }

    /// With the labels as the files hold them, and no names.
    pub fn as_stored(reader: Arc<Reader>) -> Self {
        // The offsets give every record's length, which sets files of compressed images apart without reading them.
        // Paths are left out, so that files can move.
        let fingerprint = fingerprint(reader.index().offsets().iter().copied().chain([reader.size()]));
        let seek_paths = reader.addresses().map(|rec| anchored(storage::beside(rec, "seek"))).collect();
        Self { class_sets: ClassSets::default(), reader, fingerprint, seek_paths }
    }

    /// A source as what it is, if it is of this type.
    pub fn of(source: &dyn Source) -> Option<&Self> {
        (source as &dyn Any).downcast_ref()
    }

    /// The reader.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    pub(crate) fn stretches(&self) -> Vec<Stretch> {
        self.class_sets.stretches(&self.reader)
    }

    fn label_in(&self, index: usize, header: &Header) -> Result<Option<Label>> {
        let stored = header.label.values();
        let kept = if self.reader.has_faces() { &stored[..stored.len().min(1)] } else { stored };
        let Some(mut label) = Label::of_record(kept) else { return Ok(None) };
        let set = self.reader.file_of(index).and_then(|file| self.class_sets.set_of_file(file));
        if let Some(set) = set.filter(|set| set.joined.is_some()) {
            let change = |own| set.joined_class(own);
            let changed = if label.has_boxes() { label.renumber_objects(change) } else { label.renumber(change) };
            changed.map_err(|why| Error::Image { place: self.describe(index), cause: why.into() })?;
        }
        Ok(Some(label))
    }

    /// The paths in the `.lst` beside a file, by key. Any list that cannot be read tells none.
    fn listed_names(rec: &Path) -> HashMap<u64, String> {
        let entries = recordio::read_list(storage::beside(rec, "lst")).unwrap_or_default();
        entries.into_iter().map(|entry| (entry.id, name_of(&entry.path))).collect()
    }
}

impl Source for Records {
    fn len(&self) -> usize {
        self.reader.len()
    }

    fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> Result<EncodedImage<'a>> {
        // It keeps its vector, so that a face, whose record has several labels, costs no allocation.
        thread_local!(static HEADER: RefCell<Header> = RefCell::default());
        let record = self.reader.read(index, buffer)?;
        HEADER.with_borrow_mut(|header| match header.refill(record) {
            Ok(bytes) => Ok(EncodedImage { id: header.id, label: self.label_in(index, header)?, bytes }),
            Err(damage) => Err(recordio::Error::Damaged { at: self.reader.location(index)?, damage }.into()),
        })
    }

    fn read_start<'a>(&'a self, index: usize, len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        self.reader.read_start(index, USUAL_HEADER_LEN + len, buffer)?;
        // A header with very many labels leaves too little of the image.
        match Header::unpack(buffer).map(|(_, image)| buffer.len() - image.len()) {
            Ok(start) if start <= USUAL_HEADER_LEN => Ok(&buffer[start..]),
            _ => Ok(self.read(index, buffer)?.bytes),
        }
    }

    fn images_key(&self, indices: Range<usize>) -> Option<u64> {
        Some(fingerprint([self.labels_key()?, indices.start as u64, indices.end as u64]))
    }

    fn label(&self, index: usize) -> Result<Option<Label>> {
        self.label_in(index, &self.reader.header(index)?)
    }

    fn whole_label(&self, index: usize) -> Result<Option<Label>> {
        match self.reader.has_faces() {
            true => Ok(Label::of_record(self.reader.header(index)?.label.values())),
            false => self.label(index),
        }
    }

    fn label_kind(&self) -> LabelKind {
        let has_names = self.class_sets.sets.iter().any(|set| !set.names.is_empty());
        if has_names || self.reader.has_faces() { LabelKind::Classes } else { LabelKind::Numbers }
    }

    /// Those in the `.lst` beside each file, if it lists all of that file's keys.
    fn names(&self) -> Result<Option<Vec<String>>> {
        let mut names = Vec::with_capacity(self.len());
        let recs: Vec<_> = self.reader.addresses().collect();
        for Stretch { indices, .. } in self.stretches() {
            let listed = Self::listed_names(recs[self.reader.file_of(indices.start).unwrap_or(0)]);
            for index in indices {
                let Some(Key::Int(key)) = self.reader.index().key(index) else { return Ok(None) };
                let Some(name) = listed.get(&(key as u64)) else { return Ok(None) };
                names.push(name.clone());
            }
        }
        Ok(Some(names))
    }

    fn describe(&self, index: usize) -> String {
        self.reader.location(index).map_or_else(|error| error.to_string(), |place| place.to_string())
    }

    fn seek_paths(&self) -> SeekPaths {
        SeekPaths { storage: self.reader.storage().clone(), paths: self.seek_paths.clone() }
    }

    fn file_of(&self, index: usize) -> Option<usize> {
        self.reader.file_of(index)
    }

    fn will_need(&self, index: usize) {
        self.reader.will_need(index);
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        self.reader.is_remote().then(|| announce_ranges(indices, |index, ahead| self.reader.announce(index, ahead)))
    }

    fn classes(&self) -> &[String] {
        &self.class_sets.names
    }

    fn extras(&self) -> Vec<String> {
        vec![KEY.to_owned()]
    }

    fn extra(&self, index: usize, _: &str, out: &mut Vec<u8>) -> Result<()> {
        let key = self.reader.index().key(index).ok_or(recordio::Error::OutOfRange { index, len: self.len() })?;
        out.extend_from_slice(key.to_string().as_bytes());
        Ok(())
    }

    fn labels_key(&self) -> Option<u64> {
        Some(fingerprint([self.fingerprint, self.reader.identity()?]))
    }

    fn revision(&self) -> u64 {
        self.reader.revision()
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}
