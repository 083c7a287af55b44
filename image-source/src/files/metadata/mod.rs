//! The columns that `metadata.jsonl` and `metadata.csv` give the images of a folder, as Hugging Face lays them out.

mod parsing;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use recordio::ListEntry;
use serde_json::{Map, Value};

use crate::error::{Error, Result, require};
use crate::label::LabelKind;
use parsing::{FILE_NAME, is_alike};

const NAMES: [&str; 2] = ["metadata.jsonl", "metadata.csv"];

type Row = Map<String, Value>;

#[derive(Clone, Debug, Default)]
pub(super) struct Metadata {
    pub columns: Vec<String>,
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
    pub fn read(root: &Path, files: &[PathBuf], entries: &[ListEntry]) -> Result<Self> {
        if files.is_empty() {
            return Ok(Self::default());
        }
        let mut metadata = Self { columns: Vec::new(), rows: vec![Box::default(); entries.len()] };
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
                indices.iter().try_for_each(|&index| metadata.add(index, &row))
            })?;
            require(is_used, || {
                format!("{}: no {FILE_NAME} in it names an image of the folder", root.join(file).display())
            })?;
        }
        Ok(metadata)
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

    /// Gives the entries the labels of a column. It tells their kind, and the names of the classes if they are text.
    pub fn label(&self, column: &str, entries: &mut [ListEntry]) -> Result<(LabelKind, Vec<String>)> {
        let cells: Vec<_> = (0..entries.len()).map(|index| self.cell(index, column)).collect();
        let name_of = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), |name| name.trim().to_owned());
        let has_names = cells.iter().flatten().any(Value::is_string);
        let names: BTreeSet<_> = cells.iter().flatten().filter(|_| has_names).map(name_of).collect();
        let names = Vec::from_iter(names);
        let numbers_of = |cell: &Value| match cell {
            _ if has_names => names.binary_search(&name_of(cell)).ok().map(|class| vec![class as f64]),
            Value::Array(items) => items.iter().map(Value::as_f64).collect(),
            Value::Bool(truth) => Some(vec![(*truth).into()]),
            _ => cell.as_f64().map(|number| vec![number]),
        };
        let mut labels = Vec::new();
        for (cell, entry) in cells.iter().zip(&*entries) {
            let refusal = || Error::Invalid(format!("the {column:?} of {} is no number, numbers or name", entry.path));
            labels.push(cell.as_ref().map_or(Some(Vec::new()), numbers_of).ok_or_else(refusal)?);
        }
        entries.iter_mut().zip(labels).for_each(|(entry, labels)| entry.labels = labels);
        let are_classes = has_names || cells.iter().flatten().all(|cell| cell.is_i64() || cell.is_boolean());
        Ok((if are_classes { LabelKind::Classes } else { LabelKind::Numbers }, names))
    }
}
