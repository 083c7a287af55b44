//! Several files as one table.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use storage::{Error, Object, Progress, Result, Storage};

use crate::binary::BinaryColumn;
use crate::file::File;
use crate::schema::{BYTES, Column, Kind, PATH, columns_of};
use crate::values::ValueColumn;

/// Parquet files in a row. Its rows count through all of them.
pub struct Table {
    files: Arc<[File]>,
    /// For each file, the row after its last.
    ends: Vec<usize>,
    columns: Vec<Column>,
    /// For each column that is not the same in all files, the first file that differs.
    unlike: Vec<(String, usize)>,
}

impl Table {
    /// Reads the footers, several at once. `progress` counts files.
    pub fn open(storage: &Storage, paths: &[PathBuf], progress: Progress<'_>) -> Result<Self> {
        let done = AtomicUsize::new(0);
        let files = storage::for_each_path(paths, |path| {
            let file = storage.open(path).and_then(File::open).map_err(Error::io(path))?;
            progress.report_items(done.fetch_add(1, Ordering::Relaxed) + 1, paths.len())?;
            Ok::<_, Error>(file)
        })?;
        let ends = files.iter().scan(0, |end, file| Some(*end + file.rows()).inspect(|new| *end = *new)).collect();
        // A file without rows often has no types either.
        let mut filled = files.iter().enumerate().filter(|(_, file)| file.rows() > 0);
        let first = filled.next().map(|(_, file)| file).or(files.first());
        let columns = first.map_or(Vec::new(), |file| columns_of(&file.footer));
        let mut unlike: Vec<(String, usize)> = Vec::new();
        for (number, file) in filled {
            let own = columns_of(&file.footer);
            // Only some writers declare a column an image, which changes nothing in it.
            let is_there = |column: &Column| {
                own.iter().any(|own| {
                    (&own.name, own.kind, &own.class_names) == (&column.name, column.kind, &column.class_names)
                })
            };
            for column in columns.iter().filter(|column| !is_there(column)) {
                if unlike.iter().all(|(name, _)| *name != column.name) {
                    unlike.push((column.name.clone(), number));
                }
            }
        }
        Ok(Self { files: files.into(), ends, columns, unlike })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Those of its first file.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Its files, each with a number that stays the same when the file is copied.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (&Object, u64)> {
        self.files.iter().map(|file| (&file.object, file.identity))
    }

    /// The file that holds a row, and the row's number in that.
    pub fn locate(&self, row: usize) -> Option<(&Path, usize)> {
        let number = self.ends.partition_point(|&end| end <= row);
        let file = self.files.get(number)?;
        Some((file.object.name(), row - (self.ends[number] - file.rows())))
    }

    /// The reader of a column of the kind [`Binary`](Kind::Binary), or of the bytes of a [`File`](Kind::File).
    pub fn binary(&self, name: &str) -> Result<BinaryColumn> {
        let leaf = match self.column(name)?.kind {
            Kind::Binary => vec![name],
            Kind::File => vec![name, BYTES],
            _ => return Err(Error::Invalid(format!("the column {name:?} holds no bytes"))),
        };
        Ok(BinaryColumn::new(Arc::clone(&self.files), &leaf))
    }

    /// The reader of any column.
    pub fn values(&self, name: &str) -> Result<ValueColumn> {
        self.column(name)?;
        Ok(ValueColumn::new(Arc::clone(&self.files), &[name]))
    }

    /// The reader of the paths of a [`File`](Kind::File), which are null if it has none.
    pub fn paths(&self, name: &str) -> Result<ValueColumn> {
        self.column(name)?;
        Ok(ValueColumn::new(Arc::clone(&self.files), &[name, PATH]))
    }

    fn column(&self, name: &str) -> Result<&Column> {
        if let Some(&(_, file)) = self.unlike.iter().find(|(unlike, _)| unlike == name) {
            return Err(Error::Invalid(format!(
                "{} lacks the column {name:?} of the files before it, or has another type or other classes in it",
                self.files[file].object.name().display()
            )));
        }
        let missing = || Error::Invalid(format!("the table has no column {name:?}"));
        self.columns.iter().find(|column| column.name == name).ok_or_else(missing)
    }
}
