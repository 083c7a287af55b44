//! The columns that `metadata.jsonl` and `metadata.csv` give the images of a folder, as Hugging Face lays them out.

mod parsing;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use recordio::ListEntry;
use serde_json::{Map, Value};

use crate::error::{Result, require};
use crate::label::LabelKind;
use parsing::{FILE_NAME, is_alike};

const NAMES: [&str; 2] = ["metadata.jsonl", "metadata.csv"];

type Row = Map<String, Value>;

#[derive(Clone, Debug, Default)]
pub(super) struct Metadata {
    pub columns: Vec<String>,
    /// It counts only once a column is wanted, since a file of this name may be of any other kind.
    pub fault: Option<String>,
    /// Each image's row as JSON, which takes a fraction of the memory of a parsed one. It is empty if there is none.
    rows: Vec<Box<str>>,
}

pub(super) fn is_metadata(path: &Path) -> bool {
    path.file_name().is_some_and(|name| NAMES.iter().any(|known| name.eq_ignore_ascii_case(known)))
}

/// Those that lie in the root itself.
pub(super) fn files_in(root: &Path) -> Vec<PathBuf> {
    NAMES.iter().map(PathBuf::from).filter(|name| root.join(name).is_file()).collect()
}

/// A path as the entries have it.
fn normalised(path: &str) -> String {
    Vec::from_iter(path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."))).join("/")
}

impl Metadata {
    /// `files` are relative to the root. Rows of files that are not among the entries are passed over.
    pub fn read(root: &Path, files: &[PathBuf], entries: &[ListEntry]) -> Self {
        let mut metadata = Self::default();
        if !files.is_empty() {
            metadata.fault = metadata.add_files(root, files, entries).err().map(|error| error.to_string());
        }
        metadata
    }

    fn add_files(&mut self, root: &Path, files: &[PathBuf], entries: &[ListEntry]) -> Result<()> {
        self.rows = vec![Box::default(); entries.len()];
        let mut places = HashMap::<_, Vec<_>>::new();
        for (index, entry) in entries.iter().enumerate() {
            places.entry(normalised(&entry.path)).or_default().push(index);
        }
        for file in files {
            let folder = file.parent().unwrap_or(Path::new(""));
            let mut is_used = false;
            parsing::for_each_row(&root.join(file), |name, row| {
                let path = folder.join(name.trim());
                let path = normalised(&path.strip_prefix(root).unwrap_or(&path).to_string_lossy());
                let indices = places.get(&path).map_or(&[][..], Vec::as_slice);
                is_used |= !indices.is_empty();
                indices.iter().try_for_each(|&index| self.add(index, &row))
            })?;
            require(is_used, || {
                format!("{}: no {FILE_NAME} in it names an image of the folder", root.join(file).display())
            })?;
        }
        Ok(())
    }

    fn row(&self, index: usize) -> Row {
        self.rows.get(index).and_then(|row| serde_json::from_str(row).ok()).unwrap_or_default()
    }

    fn add(&mut self, index: usize, cells: &Row) -> Result<(), String> {
        let mut row = self.row(index);
        for (name, cell) in cells {
            if !self.columns.contains(name) {
                self.columns.push(name.clone());
            }
            let is_blank = cell.is_null() || cell.as_str().is_some_and(|text| text.trim().is_empty());
            if !is_blank && row.insert(name.clone(), cell.clone()).is_some_and(|earlier| earlier != *cell) {
                return Err(format!(
                    "an earlier row gives the same image another {name:?}; keep one row for each image"
                ));
            }
        }
        self.rows[index] = Value::Object(row).to_string().into();
        Ok(())
    }

    /// The column of this name, to which a spreadsheet may have added capitals and spaces.
    pub fn column(&self, name: &str) -> Option<&str> {
        let exact = self.columns.iter().find(|column| *column == name);
        exact.or_else(|| self.columns.iter().find(|column| is_alike(column, name))).map(String::as_str)
    }

    /// `None` if the image has no row, or if its cell is blank.
    pub fn cell(&self, index: usize, column: &str) -> Option<Value> {
        self.row(index).remove(column)
    }

    /// The labels that a column gives `count` images, or the index of one whose cell is none. Names are numbered in their
    /// order, after those that are `known`.
    pub fn labels(&self, column: &str, count: usize, known: impl FnOnce() -> Vec<String>) -> Result<Labels, usize> {
        let cells: Vec<_> = (0..count).map(|index| self.cell(index, column)).collect();
        let name_of = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), |name| name.trim().to_owned());
        let has_names = cells.iter().flatten().any(Value::is_string);
        let mut names = if has_names { known() } else { Vec::new() };
        let mut numbers: HashMap<_, _> = names.iter().cloned().zip(0_u32..).collect();
        for name in BTreeSet::from_iter(cells.iter().flatten().filter(|_| has_names).map(name_of)) {
            numbers.entry(name).or_insert_with_key(|name| {
                names.push(name.clone());
                names.len() as u32 - 1
            });
        }
        let numbers_of = |cell: &Value| match cell {
            _ if has_names => numbers.get(&name_of(cell)).map(|&class| vec![class.into()]),
            Value::Array(items) => items.iter().map(Value::as_f64).collect(),
            Value::Bool(truth) => Some(vec![(*truth).into()]),
            _ => cell.as_f64().map(|number| vec![number]),
        };
        let of_image =
            |(index, cell): (usize, &Option<Value>)| cell.as_ref().map_or(Some(Vec::new()), numbers_of).ok_or(index);
        let of_images = cells.iter().enumerate().map(of_image).collect::<Result<_, _>>()?;
        let are_classes = has_names || cells.iter().flatten().all(|cell| cell.is_i64() || cell.is_boolean());
        Ok(Labels { of_images, kind: if are_classes { LabelKind::Classes } else { LabelKind::Numbers }, names })
    }
}

pub(super) struct Labels {
    pub of_images: Vec<Vec<f64>>,
    pub kind: LabelKind,
    pub names: Vec<String>,
}

impl Labels {
    /// Whether the images that share one of these labels are just those that share a label among the entries.
    pub fn group_as(&self, entries: &[ListEntry]) -> bool {
        let bits = |labels: &[f64]| Vec::from_iter(labels.iter().map(|label| label.to_bits()));
        let labelled = self.of_images.iter().zip(entries).filter(|(own, _)| !own.is_empty());
        let pairs = BTreeSet::from_iter(labelled.map(|(own, entry)| (bits(own), bits(&entry.labels))));
        let (own, theirs): (BTreeSet<_>, BTreeSet<_>) = pairs.iter().cloned().unzip();
        own.len() == pairs.len() && theirs.len() == pairs.len()
    }
}
