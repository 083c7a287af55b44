use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dataloader::sampler::fingerprint;
use recordio::{Header, Label, ListEntry};
use storage::Storage;

use super::{KEY, PATH, Source, classes, folder};
use crate::error::require;
use crate::{BoxError, Error, Result};

/// Image files under one root, each with an id and labels.
#[derive(Clone, Debug)]
pub struct Files {
    /// As it was given, for messages.
    pub(crate) root: PathBuf,
    /// What that meant then.
    absolute_root: PathBuf,
    pub(crate) entries: Vec<ListEntry>,
    pub(crate) list: Option<PathBuf>,
    classes: Vec<String>,
    ignored: Vec<PathBuf>,
    /// The true paths of the entries whose names are not Unicode.
    paths_beyond_text: HashMap<usize, PathBuf>,
    /// Whether the user knows that labels are rounded.
    pub(crate) has_told_of_rounding: Arc<AtomicBool>,
}

impl Files {
    /// Files as a program lists them. Their paths are relative to `root`, unless they are absolute.
    pub fn new(root: impl Into<PathBuf>, entries: Vec<ListEntry>) -> Self {
        let root = root.into();
        Self {
            absolute_root: std::path::absolute(Path::new(".").join(&root)).unwrap_or_else(|_| root.clone()),
            root,
            entries,
            list: None,
            classes: Vec::new(),
            ignored: Vec::new(),
            paths_beyond_text: HashMap::new(),
            has_told_of_rounding: Arc::default(),
        }
    }

    /// The files of a `.lst`.
    pub fn list(list: impl AsRef<Path>, root: impl Into<PathBuf>) -> Result<Self> {
        let (list, root, storage) = (list.as_ref(), root.into(), Storage::default());
        require(!storage::is_remote(&root), || {
            format!("{}: single images are not read from a server; pack them", storage::shown(&root).display())
        })?;
        let entries = recordio::read_list(list)?;
        Ok(Self {
            list: Some(list.to_owned()),
            classes: classes::read(&storage, &classes::path_for(&storage, list)),
            ..Self::new(root, entries)
        })
    }

    /// A folder of class folders, or of bare images, which all get the label 0.
    ///
    /// Classes are numbered in the order of their names, empty ones too, and are searched to any depth. Images are
    /// known by their extension. Hidden files and what systems leave behind, such as `__MACOSX`, are passed over. Images
    /// beside the class folders are an error. It warns if it finds no image, or files that may be images of other kinds.
    pub fn folder(root: impl Into<PathBuf>) -> Result<Self> {
        let root = root.into();
        Ok(Self::of_listing(folder::list(&root)?, root))
    }

    pub(super) fn of_listing(listing: folder::Listing, root: PathBuf) -> Self {
        listing.warn(&root);
        let mut files = Self::new(root, Vec::new());
        for (index, (path, class)) in listing.images.into_iter().enumerate() {
            let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            files.entries.push(ListEntry { id: index as u64, labels: vec![class as f64], path: text });
            if path.to_str().is_none() {
                files.paths_beyond_text.insert(index, path);
            }
        }
        (files.classes, files.ignored) = (listing.classes, listing.ignored);
        files
    }

    /// Id, labels and path of each image.
    pub fn entries(&self) -> &[ListEntry] {
        &self.entries
    }

    /// The names of the class folders, or those in the `.classes` file beside a list, by label.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The files of a folder that were not taken for images.
    pub fn ignored(&self) -> &[PathBuf] {
        &self.ignored
    }

    pub(crate) fn is_named_in_unicode(&self, index: usize) -> bool {
        !self.paths_beyond_text.contains_key(&index)
    }

    fn relative_path(&self, index: usize) -> Result<&Path, BoxError> {
        Ok(self.paths_beyond_text.get(&index).map_or(Path::new(&self.entry(index)?.path), PathBuf::as_path))
    }

    fn entry(&self, index: usize) -> Result<&ListEntry, BoxError> {
        self.entries.get(index).ok_or_else(|| recordio::Error::OutOfRange { index, len: self.entries.len() }.into())
    }
}

pub(super) fn read_image_file(path: &Path, buffer: &mut Vec<u8>) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    // Also keeps a pipe or a device from being read for ever.
    if !metadata.is_file() || metadata.len() > recordio::MAX_RECORD_LEN as u64 {
        return Err(io::Error::other("not a regular file of less than 512 MiB"));
    }
    buffer.clear();
    File::open(path)?.read_to_end(buffer).map(drop)
}

/// Whether float32 holds these labels: any fraction to within its precision, and whole numbers exactly.
pub(crate) fn are_exact(labels: &[f64]) -> bool {
    labels.iter().all(|&label| (label as f32).is_finite() && (label.fract() != 0.0 || f64::from(label as f32) == label))
}

pub(crate) fn warn_of_inexact(place: &str, entry: &ListEntry) {
    log::warn!(
        "{place}: the labels {:?} of id {} load as {:?}, and others may change too; labels are float32, exact up to 16777216",
        entry.labels,
        entry.id,
        Label::rounded(&entry.labels).values()
    );
}

impl Source for Files {
    fn len(&self) -> usize {
        self.entries.len()
    }

    fn read<'a>(&'a self, index: usize, header: &mut Header, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], BoxError> {
        *header = self.header(index)?;
        let relative = self.relative_path(index)?;
        read_image_file(&self.absolute_root.join(relative), buffer)
            .map_err(|cause| Error::Io { path: self.root.join(relative), cause })?;
        Ok(buffer)
    }

    fn header(&self, index: usize) -> Result<Header, BoxError> {
        let entry = self.entry(index)?;
        if !are_exact(&entry.labels) && !self.has_told_of_rounding.swap(true, Ordering::Relaxed) {
            warn_of_inexact(&self.describe(index), entry);
        }
        Ok(Header::new(entry.id, Label::rounded(&entry.labels)))
    }

    fn describe(&self, index: usize) -> String {
        self.entry(index)
            .map_or_else(|error| error.to_string(), |entry| self.root.join(&entry.path).display().to_string())
    }

    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn extras(&self) -> Vec<String> {
        vec![PATH.to_owned(), KEY.to_owned()]
    }

    fn extra(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<(), BoxError> {
        let relative = self.relative_path(index)?;
        let path = if name == KEY { relative.with_extension("") } else { self.absolute_root.join(relative) };
        out.extend_from_slice(path.as_os_str().as_encoded_bytes());
        Ok(())
    }

    fn fingerprint(&self) -> u64 {
        fingerprint(self.entries.iter().flat_map(|entry| entry.path.bytes().map(u64::from).chain([entry.id])))
    }
}
