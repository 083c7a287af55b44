use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use dataloader::sampler::fingerprint;
use recordio::{Header, Label, ListEntry};
use walkdir::WalkDir;

use super::{KEY, PATH, Source, classes};
use crate::{BoxError, Error, Result};

const EXTENSIONS: [&str; 11] = ["jpg", "jpeg", "jpe", "jfif", "mpo", "png", "bmp", "tif", "tiff", "webp", "gif"];

/// Image files under one root, each with an id and labels.
#[derive(Clone, Debug)]
pub struct Files {
    pub(crate) root: PathBuf,
    pub(crate) entries: Vec<ListEntry>,
    pub(crate) list: Option<PathBuf>,
    classes: Vec<String>,
    ignored: Vec<PathBuf>,
}

impl Files {
    /// Files as a program lists them. Their paths are relative to `root`, unless they are absolute.
    pub fn new(root: impl Into<PathBuf>, entries: Vec<ListEntry>) -> Self {
        Self { root: root.into(), entries, list: None, classes: Vec::new(), ignored: Vec::new() }
    }

    /// The files of a `.lst`.
    pub fn list(list: impl AsRef<Path>, root: impl Into<PathBuf>) -> Result<Self> {
        let (list, entries) = (list.as_ref(), recordio::read_list(&list)?);
        Ok(Self {
            list: Some(list.to_owned()),
            classes: classes::read(&classes::path_for(list)),
            ..Self::new(root, entries)
        })
    }

    /// A folder of class folders, or of bare images, which all get the label 0.
    ///
    /// Classes are numbered in the order of their names, empty ones too, and are searched to any depth. Images are
    /// known by their extension, and hidden files are passed over. Images beside the class folders are an error.
    pub fn folder(root: impl Into<PathBuf>) -> Result<Self> {
        let mut files = Self::new(root, Vec::new());
        let root = files.root.clone();
        fs::read_dir(&root).map_err(Error::io(&root))?;
        let walk = WalkDir::new(&root).min_depth(1).follow_links(true).sort_by_file_name();
        let (mut loose, mut in_classes) = (None, false);
        for entry in walk.into_iter().filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
            let entry = entry
                .map_err(|error| Error::Io { path: error.path().unwrap_or(&root).to_owned(), cause: error.into() })?;
            let extension = entry.path().extension().unwrap_or_default();
            if entry.file_type().is_dir() {
                if entry.depth() == 1 {
                    files.classes.push(entry.file_name().to_string_lossy().into_owned());
                }
            } else if entry.file_type().is_file()
                && EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
            {
                let path = as_listed(entry.path(), &root)?;
                let class = if entry.depth() == 1 { 0 } else { files.classes.len() - 1 };
                in_classes |= entry.depth() > 1;
                loose = loose.or((entry.depth() == 1).then(|| entry.path().to_owned()));
                files.entries.push(ListEntry { id: files.entries.len() as u64, labels: vec![class as f64], path });
            } else {
                files.ignored.push(entry.into_path());
            }
        }
        match loose {
            Some(loose) if in_classes => {
                return Err(Error::Invalid(format!(
                    "{} lies beside the class folders, so it has no class; move it",
                    loose.display()
                )));
            }
            Some(_) => files.classes.clear(),
            None => {}
        }
        Ok(files)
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

    fn entry(&self, index: usize) -> Result<&ListEntry, BoxError> {
        self.entries.get(index).ok_or_else(|| recordio::Error::OutOfRange { index, len: self.entries.len() }.into())
    }
}

/// A path under a root, as a `.lst` holds it.
pub(crate) fn as_listed(path: &Path, root: &Path) -> Result<String> {
    match path.strip_prefix(root).unwrap_or(path).to_str() {
        Some(relative) => Ok(relative.replace(std::path::MAIN_SEPARATOR, "/")),
        None => Err(Error::Invalid(format!("{}: the name is not valid Unicode; rename the file", path.display()))),
    }
}

impl Source for Files {
    fn len(&self) -> usize {
        self.entries.len()
    }

    fn read<'a>(&'a self, index: usize, header: &mut Header, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], BoxError> {
        *header = self.header(index)?;
        let path = self.root.join(&self.entry(index)?.path);
        buffer.clear();
        let read = |metadata: fs::Metadata| {
            // Also keeps a pipe or a device from being read for ever.
            if !metadata.is_file() || metadata.len() > recordio::MAX_RECORD_LEN as u64 {
                return Err(std::io::Error::other("not a regular file of less than 512 MiB"));
            }
            File::open(&path)?.read_to_end(buffer)
        };
        fs::metadata(&path).and_then(read).map_err(Error::io(&path))?;
        Ok(buffer)
    }

    fn header(&self, index: usize) -> Result<Header, BoxError> {
        self.entry(index).map(|entry| Header::new(entry.id, Label::rounded(&entry.labels)))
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
        let relative = Path::new(&self.entry(index)?.path);
        let path = if name == KEY { relative.with_extension("") } else { self.root.join(relative) };
        out.extend_from_slice(path.as_os_str().as_encoded_bytes());
        Ok(())
    }

    fn fingerprint(&self) -> u64 {
        fingerprint(self.entries.iter().flat_map(|entry| entry.path.bytes().map(u64::from).chain([entry.id])))
    }
}
