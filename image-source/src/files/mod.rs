//! Image files, from a folder or a list.

mod beside;
pub(crate) mod folder;
mod metadata;
mod reading;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use dataloader::sampler::fingerprint;
use recordio::ListEntry;
use storage::Storage;

use crate::class_names;
use crate::error::{Error, Result, require};
use crate::image_files::name_of;
use crate::label::{EncodedImage, Label, LabelKind, fits_float32};
use crate::source::{ExtraForm, KEY, PATH, Source};
use crate::splits;
use folder::{FolderClasses, Listing};
use metadata::Metadata;
pub(crate) use reading::{read_image_file, read_start_of_file, stamp};

/// The column of a folder's metadata that is taken for its labels.
const LABEL: &str = "label";

/// Image files under one root, each with an id, and perhaps with labels.
#[derive(Clone, Debug)]
pub struct Files {
    /// As it was given, for messages.
    root: PathBuf,
    /// What that meant then.
    absolute_root: PathBuf,
    entries: Vec<ListEntry>,
    list: Option<PathBuf>,
    classes: Vec<String>,
    ignored: Vec<PathBuf>,
    /// The true paths of the entries whose names are not Unicode.
    paths_beyond_text: HashMap<usize, PathBuf>,
    kind: LabelKind,
    /// Whether a folder has its labels from its metadata, or their numbers from the folder for training beside it.
    is_renumbered: bool,
    /// It is read when it is first asked for.
    metadata: OnceLock<Metadata>,
}

impl Files {
    /// Files as a program lists them. Their paths are relative to `root`, unless they are absolute.
    ///
    /// They have no labels if each entry has none, or just NaN, which is how a `.lst` says so.
    pub fn new(root: impl Into<PathBuf>, entries: Vec<ListEntry>) -> Self {
        let root = root.into();
        Self {
            absolute_root: std::path::absolute(Path::new(".").join(&root)).unwrap_or_else(|_| root.clone()),
            root,
            kind: kind_of(&entries),
            entries,
            list: None,
            classes: Vec::new(),
            ignored: Vec::new(),
            paths_beyond_text: HashMap::new(),
            is_renumbered: false,
            metadata: OnceLock::new(),
        }
    }

    /// The files of a `.lst`.
    pub fn list(list: impl AsRef<Path>, root: impl Into<PathBuf>) -> Result<Self> {
        let list = list.as_ref();
        let root = root.into();
        let storage = Storage::default();
        require(!storage::is_remote(&root), || {
            format!("{}: single images are not read from a server; pack them", storage::shown(&root).display())
        })?;
        let files = Self { list: Some(list.to_owned()), ..Self::new(root, recordio::read_list(list)?) };
        Ok(files.with_classes(class_names::read(&storage, &class_names::path_for(&storage, list))?))
    }

    /// Names the classes, by label.
    pub fn with_classes(self, classes: Vec<String>) -> Self {
        let kind = if self.kind == LabelKind::Numbers && !classes.is_empty() { LabelKind::Classes } else { self.kind };
        Self { classes, kind, ..self }
    }

    /// A folder of class folders, or of bare images, which have no labels.
    ///
    /// Classes are numbered in the order of their names, empty ones too, and are searched to any depth. A folder such
    /// as `val` takes the numbers of the classes that it shares with the `train` beside it. Images are known by their
    /// extension, or else by their content. Hidden files and what systems leave behind, such as `__MACOSX`, are passed
    /// over. It is an error if there is no image, if images lie beside the class folders, or if the folders are splits.
    pub fn folder(root: impl Into<PathBuf>) -> Result<Self> {
        let root = root.into();
        Self::of_listing(Listing::of(&root)?, root)
    }

    pub(crate) fn of_listing(listing: Listing, root: PathBuf) -> Result<Self> {
        require(!listing.images.is_empty(), || match listing.ignored.first() {
            Some(first) => format!("{} holds no images, but other files such as {}", root.display(), first.display()),
            None => format!("{} holds no images", root.display()),
        })?;
        let mut files = Self::new(root, Vec::new());
        let mut labels = Vec::new();
        match listing.classes()? {
            FolderClasses::Named { names, labels: of_subfolders } => {
                files.is_renumbered = !of_subfolders.iter().copied().eq(0..of_subfolders.len());
                files.kind = LabelKind::Classes;
                files.classes = names;
                labels = of_subfolders;
            }
            FolderClasses::Missing(why) => files.kind = LabelKind::Missing(why),
        }
        for (index, (path, subfolder)) in listing.images.into_iter().enumerate() {
            let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            let label = subfolder.and_then(|place| labels.get(place)).map_or(f64::NAN, |&class| class as f64);
            files.entries.push(ListEntry { id: index as u64, labels: vec![label], path: text });
            if path.to_str().is_none() {
                files.paths_beyond_text.insert(index, path);
            }
        }
        files.ignored = listing.ignored;
        files.take_labels_of_metadata()?;
        Ok(files)
    }

    /// As in Hugging Face's folders, a column `label` goes before the subfolders, unless it only repeats what they say.
    fn take_labels_of_metadata(&mut self) -> Result<()> {
        let metadata = self.metadata_so_far();
        let Some(column) = metadata.column(LABEL) else { return Ok(()) };
        let labels = self.metadata()?.labels(column, self.len(), || self.classes_in_training(LABEL));
        // A column of any other form, such as one of objects, is there as an extra.
        let Some(labels) = labels.ok().filter(|labels| self.classes.len() < 2 || !labels.group_as(&self.entries))
        else {
            return Ok(());
        };
        self.take_labels(labels);
        Ok(())
    }

    /// Takes the labels from a column of the folder's `metadata.jsonl` or `metadata.csv`.
    pub(crate) fn label_by(&mut self, name: &str) -> Result<()> {
        let metadata = self.metadata()?;
        let missing = || format!("label_column names {name:?}, but the folder's metadata has {:?}", metadata.columns);
        let column = metadata.column(name).ok_or_else(|| Error::Invalid(missing()))?;
        let labels = metadata.labels(column, self.len(), || self.classes_in_training(name));
        let labels =
            labels.map_err(|index| format!("the {column:?} of {} is no number, numbers or name", self.describe(index)));
        self.take_labels(labels.map_err(Error::Invalid)?);
        Ok(())
    }

    fn take_labels(&mut self, labels: metadata::Labels) {
        self.entries.iter_mut().zip(labels.of_images).for_each(|(entry, labels)| entry.labels = labels);
        self.kind = labels.kind;
        self.classes = labels.names;
        self.is_renumbered = true;
    }

    /// The names in the same column of the folder for training, if one lies beside this.
    fn classes_in_training(&self, column: &str) -> Vec<String> {
        let mut training = splits::training_folder_beside(&self.root).and_then(|folder| Self::folder(folder).ok());
        let is_labelled = training.as_mut().is_some_and(|files| files.label_by(column).is_ok());
        training.filter(|_| is_labelled).map_or(Vec::new(), |files| files.classes)
    }

    pub(crate) fn has_metadata(&self) -> bool {
        !self.metadata_files().is_empty()
    }

    /// They are relative to the root.
    fn metadata_files(&self) -> Vec<PathBuf> {
        let found = self.ignored.iter().filter(|path| metadata::is_metadata(path));
        let found: Vec<_> = found.filter_map(|path| Some(path.strip_prefix(&self.root).ok()?.to_owned())).collect();
        if found.is_empty() { metadata::files_in(&self.absolute_root) } else { found }
    }

    /// What has been read of it before any fault.
    fn metadata_so_far(&self) -> &Metadata {
        self.metadata.get_or_init(|| Metadata::read(&self.absolute_root, &self.metadata_files(), &self.entries))
    }

    fn metadata(&self) -> Result<&Metadata> {
        let metadata = self.metadata_so_far();
        metadata.fault.clone().map_or(Ok(metadata), |why| Err(Error::Invalid(why)))
    }

    fn metadata_column(&self, name: &str) -> Option<&str> {
        (name != PATH && name != KEY).then(|| self.metadata().ok()?.column(name))?
    }

    fn absolute_path(&self, index: usize) -> Result<PathBuf> {
        Ok(self.absolute_root.join(self.relative_path(index)?))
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

    /// The entries, to give them other ids.
    pub fn entries_mut(&mut self) -> &mut [ListEntry] {
        &mut self.entries
    }

    /// What the paths are relative to, as it was given.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The `.lst` that the entries were read from, if they were.
    pub fn list_path(&self) -> Option<&Path> {
        self.list.as_deref()
    }

    /// Whether the path in an entry is the file's true one.
    pub fn is_named_in_unicode(&self, index: usize) -> bool {
        !self.paths_beyond_text.contains_key(&index)
    }

    fn relative_path(&self, index: usize) -> Result<&Path> {
        Ok(self.paths_beyond_text.get(&index).map_or(Path::new(&self.entry(index)?.path), PathBuf::as_path))
    }

    fn entry(&self, index: usize) -> Result<&ListEntry> {
        self.entries.get(index).ok_or_else(|| Error::out_of_range(index, self.entries.len()))
    }
}

fn kind_of(entries: &[ListEntry]) -> LabelKind {
    let is_unlabelled = |entry: &ListEntry| entry.labels.len() <= 1 && entry.labels.iter().all(|label| label.is_nan());
    let is_whole = |entry: &ListEntry| Label::of_numbers(&entry.labels).as_whole().is_ok();
    let needs_int64 = |entry: &ListEntry| !entry.labels.iter().all(|&label| fits_float32(label));
    if !entries.is_empty() && entries.iter().all(is_unlabelled) {
        LabelKind::Missing("its list has NaN in the place of each".to_owned())
    } else if entries.iter().any(needs_int64) && entries.iter().all(is_whole) {
        LabelKind::Classes
    } else {
        LabelKind::Numbers
    }
}

impl Source for Files {
    fn len(&self) -> usize {
        self.entries.len()
    }

    fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> Result<EncodedImage<'a>> {
        let relative = self.relative_path(index)?;
        read_image_file(&self.absolute_root.join(relative), buffer)
            .map_err(|cause| Error::io(&self.root.join(relative))(cause))?;
        Ok(EncodedImage { id: self.entry(index)?.id, label: self.label(index)?, bytes: buffer })
    }

    fn read_start<'a>(&'a self, index: usize, len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let path = self.absolute_path(index)?;
        read_start_of_file(&path, len, buffer).map_err(Error::io(&path))?;
        Ok(buffer)
    }

    fn images_key(&self, indices: Range<usize>) -> Option<u64> {
        Some(fingerprint(indices.map(|index| self.absolute_path(index).map_or(0, |path| stamp(&path)))))
    }

    fn label(&self, index: usize) -> Result<Option<Label>> {
        let labels = &self.entry(index)?.labels;
        let has_none = labels.is_empty() || matches!(self.kind, LabelKind::Missing(_));
        Ok((!has_none).then(|| Label::of_numbers(labels)))
    }

    fn label_kind(&self) -> LabelKind {
        self.kind.clone()
    }

    fn names(&self) -> Result<Option<Vec<String>>> {
        Ok(Some(self.entries.iter().map(|entry| name_of(&entry.path)).collect()))
    }

    fn describe(&self, index: usize) -> String {
        match self.entry(index) {
            Ok(entry) => storage::shown(&self.root.join(&entry.path)).display().to_string(),
            Err(error) => error.to_string(),
        }
    }

    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn extras(&self) -> Vec<String> {
        let others = self.ignored.iter().filter(|path| !metadata::is_metadata(path));
        let extensions: BTreeSet<_> =
            others.filter_map(|path| Some(path.extension()?.to_str()?.to_lowercase())).collect();
        let columns = self.metadata().map_or(&[][..], |metadata| &metadata.columns).iter().cloned();
        [PATH, KEY].map(str::to_owned).into_iter().chain(columns).chain(extensions).collect()
    }

    fn check_extra(&self, name: &str) -> Result<()> {
        let is_beside = |index| self.absolute_path(index).is_ok_and(|image| beside::find(&image, name).is_some());
        if name == PATH || name == KEY || self.metadata_column(name).is_some() || (0..self.len()).any(is_beside) {
            return Ok(());
        }
        self.metadata()?;
        let offered = self.extras();
        Err(Error::Invalid(format!(
            "no image has a .{name} file beside it, nor such a column; the source offers {offered:?}"
        )))
    }

    fn extra_form(&self, name: &str) -> ExtraForm {
        match self.metadata_column(name) {
            Some(_) => ExtraForm::Json,
            None if beside::is_text(name) => ExtraForm::Text,
            None => ExtraForm::AsNamed,
        }
    }

    fn extra(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<()> {
        let content = match (name, self.metadata_column(name)) {
            (KEY, _) => self.relative_path(index)?.with_extension("").into_os_string().into_encoded_bytes(),
            (PATH, _) => self.absolute_path(index)?.into_os_string().into_encoded_bytes(),
            (_, Some(column)) => {
                let cause = || format!("the folder's metadata gives it no {column:?}").into();
                let cell = self.metadata()?.cell(index, column);
                cell.ok_or_else(|| Error::Image { place: self.describe(index), cause: cause() })?.to_string().into()
            }
            (_, None) => beside::read(&self.absolute_path(index)?, name)?,
        };
        out.extend(content);
        Ok(())
    }

    /// It would be taken for an image of the folder too.
    fn extra_image(&self, _: usize, _: &str, _: &mut Vec<u8>) -> Result<()> {
        Err(Error::Invalid("the masks of image files lie in a folder of their own; give that as masks".to_owned()))
    }

    fn fingerprint(&self) -> u64 {
        let paths = self.entries.iter().flat_map(|entry| entry.path.bytes().map(u64::from).chain([entry.id]));
        // The paths tell the labels, unless those come from elsewhere.
        let labels = self.entries.iter().filter(|_| self.is_renumbered).flat_map(|entry| &entry.labels);
        let labels = labels.map(|label| label.to_bits());
        fingerprint(paths.chain(labels))
    }
}
