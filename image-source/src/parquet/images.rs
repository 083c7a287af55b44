//! A column of encoded images, or of their paths.

use std::io;
use std::path::Path;

use parquet_table::{Announced, BinaryColumn, Column, Kind, Table, Value, ValueColumn};

use super::invalid;
use crate::error::Result;
use crate::files::read_image_file;

pub(super) struct Images {
    pub bytes: Option<BinaryColumn>,
    /// Those of the images that have no bytes.
    pub paths: Option<ValueColumn>,
}

impl Images {
    pub fn of(table: &Table, column: &Column) -> Result<Self> {
        Ok(Self {
            bytes: (column.kind != Kind::Text).then(|| table.binary(&column.name)).transpose()?,
            paths: match column.kind {
                Kind::Text => Some(table.values(&column.name)?),
                Kind::File => Some(table.paths(&column.name)?),
                _ => None,
            },
        })
    }

    pub fn announce(&self, index: usize, announced: &mut Announced) {
        self.bytes.iter().for_each(|bytes| bytes.announce(index, announced));
    }

    pub fn read(&self, index: usize, root: &Path, buffer: &mut Vec<u8>) -> io::Result<()> {
        if let Some(bytes) = &self.bytes
            && bytes.read(index, buffer)?
        {
            return Ok(());
        }
        let Some(Value::Text(path)) = self.paths.as_ref().map(|paths| paths.get(index)).transpose()? else {
            return Err(invalid("it has no image".to_owned()));
        };
        let path = if storage::is_remote(path.as_ref()) { path.into() } else { root.join(path) };
        let named =
            |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", storage::shown(&path).display()));
        read_image_file(&path, buffer).map_err(named)
    }
}
