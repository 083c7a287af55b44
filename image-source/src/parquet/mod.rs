//! The images and labels of Parquet files.

mod columns;
mod images;

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use dataloader::Coming;
use dataloader::sampler::fingerprint;
use parquet_table::{Announced, Table, Value, ValueColumn};
use storage::Progress;

use crate::error::{Error, Result, require};
use crate::image_files::name_of;
use crate::label::{EncodedImage, Label, LabelKind};
use crate::options::Options;
use crate::source::{Blocks, ExtraForm, Source};
use crate::tables::OpenedTable;
use columns::{Labels, place_of};
use images::Images;

/// An image's id is its index.
struct Parquet {
    table: Table,
    images: Images,
    root: PathBuf,
    /// Or why there are none.
    labels: Result<Labels, String>,
    /// One for each column of the table, once it has been asked for.
    extras: Vec<OnceLock<ValueColumn>>,
    extra_images: Vec<OnceLock<Images>>,
    is_remote: bool,
    fingerprint: u64,
}

impl Options {
    /// Reads the footers of the Parquet files that were [found](Self::find_tables). `progress` counts those.
    /// If the labels are names, their column is read too.
    pub fn open_table(&self, files: &[PathBuf], progress: Progress<'_>) -> Result<OpenedTable> {
        let table = Table::open(&self.shards.storage, files, progress)?;
        let images = columns::of_images(table.columns(), self.image_column.as_deref())?;
        let labels = Labels::find(&table, self.label_field.as_deref())?;
        let used = [&images.name, labels.as_ref().map_or(&images.name, |labels| &labels.column)].map(String::clone);
        let names = table.columns().iter().map(|column| &column.name);
        let further_columns = names.filter(|name| !used.contains(name)).cloned().collect();
        let choice = used.iter().flat_map(|name| name.bytes().map(u64::from));
        let root = self.root.clone().unwrap_or(".".into());
        require(!storage::is_remote(&root), || "root must be a local folder".to_owned())?;
        let is_remote = table.files().any(|(object, _)| object.is_remote());
        let source = Parquet {
            fingerprint: fingerprint(table.files().map(|(_, identity)| identity).chain(choice)),
            images: Images::of(&table, images)?,
            root: std::path::absolute(&root).map_err(Error::io(&root))?,
            labels,
            extras: table.columns().iter().map(|_| OnceLock::new()).collect(),
            extra_images: table.columns().iter().map(|_| OnceLock::new()).collect(),
            is_remote,
            table,
        };
        let bytes = source.table.files().map(|(object, _)| object.size()).sum();
        Ok(OpenedTable { source: Arc::new(source), bytes, further_columns })
    }
}

fn invalid(why: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why)
}

impl Parquet {
    fn at<T>(&self, index: usize, work: impl FnOnce() -> io::Result<T>) -> Result<T> {
        if index >= self.len() {
            return Err(Error::out_of_range(index, self.len()));
        }
        work().map_err(|cause| Error::Sample { place: self.describe(index), cause })
    }

    /// `slots` has one for each column.
    fn opened<'a, T>(&self, slots: &'a [OnceLock<T>], name: &str, open: impl FnOnce() -> Result<T>) -> Result<&'a T> {
        let place = self.table.columns().iter().position(|column| column.name == name);
        let slot = &slots[place.ok_or_else(|| format!("the table has no column {name:?}"))?];
        slot.get().map_or_else(|| open().map(|column| slot.get_or_init(|| column)), Ok)
    }

    fn label_of(&self, index: usize) -> io::Result<Option<Label>> {
        let Ok(labels) = &self.labels else { return Ok(None) };
        labels.of_cell(labels.values.get(index)?).map_err(invalid)
    }

    fn announce_labels(&self, indices: impl Iterator<Item = usize>, announced: &mut Announced) {
        if let Ok(labels) = &self.labels {
            indices.for_each(|index| labels.values.announce(index, announced));
        }
    }
}

struct Fetching(Announced);

impl Coming for Fetching {
    fn bytes(&self) -> u64 {
        self.0.bytes()
    }

    fn start(&self) {
        self.0.start();
    }
}

impl Source for Parquet {
    fn len(&self) -> usize {
        self.table.len()
    }

    fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> Result<EncodedImage<'a>> {
        let label =
            self.at(index, || self.images.read(index, &self.root, buffer).and_then(|()| self.label_of(index)))?;
        Ok(EncodedImage { id: index as u64, label, bytes: buffer })
    }

    fn label(&self, index: usize) -> Result<Option<Label>> {
        self.at(index, || self.label_of(index))
    }

    fn labels(&self, indices: Range<usize>) -> Vec<Result<Option<Label>>> {
        let mut announced = Announced::default();
        if self.is_remote {
            self.announce_labels(indices.clone(), &mut announced);
            announced.start();
        }
        indices.map(|index| self.label(index)).collect()
    }

    fn label_kind(&self) -> LabelKind {
        self.labels.as_ref().map_or_else(|why| LabelKind::Missing(why.clone()), |labels| labels.kind.clone())
    }

    fn classes(&self) -> &[String] {
        self.labels.as_ref().map_or(&[], |labels| &labels.classes)
    }

    fn names(&self) -> Result<Option<Vec<String>>> {
        let Some(paths) = &self.images.paths else { return Ok(None) };
        let mut names = Vec::new();
        paths.for_each(|index, path| {
            names.push(if let Value::Text(path) = self.at(index, || path)? { Some(name_of(&path)) } else { None });
            Ok::<_, Error>(())
        })?;
        Ok(names.into_iter().collect())
    }

    fn describe(&self, index: usize) -> String {
        place_of(&self.table, index)
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    fn revision(&self) -> u64 {
        fingerprint(self.table.files().map(|(object, _)| object.revision()))
    }

    fn will_need(&self, index: usize) {
        self.images.bytes.iter().filter(|_| !self.is_remote).for_each(|bytes| bytes.will_need(index));
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        if !self.is_remote {
            return None;
        }
        let mut announced = Announced::default();
        self.announce_labels(indices.iter().copied(), &mut announced);
        for &index in indices {
            self.images.announce(index, &mut announced);
            self.extra_images.iter().filter_map(OnceLock::get).for_each(|extra| extra.announce(index, &mut announced));
            self.extras.iter().filter_map(OnceLock::get).for_each(|extra| extra.announce(index, &mut announced));
        }
        Some(Box::new(Fetching(announced)))
    }

    fn blocks(&self) -> Option<Blocks> {
        let blocks = self.images.bytes.as_ref()?.blocks()?;
        Some(Blocks {
            starts: blocks.starts.clone(),
            mixed_len: blocks.mixed_rows,
            are_remote: self.is_remote,
            are_all_kept: blocks.are_all_kept,
        })
    }

    fn extras(&self) -> Vec<String> {
        self.table.columns().iter().map(|column| column.name.clone()).collect()
    }

    fn extra_form(&self, _: &str) -> ExtraForm {
        ExtraForm::Json
    }

    fn images_key(&self, indices: Range<usize>) -> Option<u64> {
        let files: Option<Vec<_>> = self.table.files().map(|(object, _)| object.identity()).collect();
        self.images.bytes.as_ref()?;
        Some(fingerprint(files?.into_iter().chain([self.fingerprint, indices.start as u64, indices.end as u64])))
    }

    fn extra(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<()> {
        let column = self.opened(&self.extras, name, || Ok(self.table.values(name)?))?;
        out.extend_from_slice(self.at(index, || column.get(index))?.to_json().as_bytes());
        Ok(())
    }

    fn extra_image(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<()> {
        let open = || Images::of(&self.table, columns::of_images(self.table.columns(), Some(name))?);
        let images = self.opened(&self.extra_images, name, open)?;
        self.at(index, || images.read(index, &self.root, out))
    }
}
