//! Which columns of a table hold the images and the labels, and what their cells mean.

use std::collections::BTreeSet;

use parquet_table::{Column, Kind, Table, Value, ValueColumn};

use crate::error::{Error, Result};
use crate::label::{Label, LabelKind};

fn names(columns: &[Column]) -> Vec<&str> {
    columns.iter().map(|column| column.name.as_str()).collect()
}

/// Spreadsheets add capitals and spaces to the names.
fn by_name<'a>(columns: &'a [Column], name: &str) -> Option<&'a Column> {
    let is_alike = |column: &Column| column.name.trim().to_lowercase() == name.to_lowercase();
    columns.iter().find(|column| column.name == name).or_else(|| the_only(columns, is_alike))
}

fn the_only(columns: &[Column], is_wanted: impl Fn(&Column) -> bool) -> Option<&Column> {
    let mut wanted = columns.iter().filter(|column| is_wanted(column));
    wanted.next().filter(|_| wanted.next().is_none())
}

fn named<'a>(columns: &'a [Column], option: &str, name: &str) -> Result<&'a Column> {
    let missing =
        || Error::Invalid(format!("{option} names {name:?}, but the table's columns are {:?}", names(columns)));
    by_name(columns, name).ok_or_else(missing)
}

pub(super) fn of_images<'a>(columns: &'a [Column], given: Option<&str>) -> Result<&'a Column> {
    let declared = || the_only(columns, |column| column.is_image).filter(|_| given.is_none());
    let name = given.unwrap_or("image");
    let column = by_name(columns, name).or_else(declared).map_or_else(|| named(columns, "image_column", name), Ok)?;
    match column.kind {
        Kind::Binary | Kind::File | Kind::Text => Ok(column),
        _ => Err(Error::Invalid(format!(
            "the column {:?} holds neither encoded images nor paths; if it holds pixels, read the files with \
             `datasets` or pyarrow in Python, and give that table",
            column.name
        ))),
    }
}

pub(super) struct Labels {
    pub column: String,
    pub values: ValueColumn,
    pub kind: LabelKind,
    /// Those of a column of text are sorted.
    pub classes: Vec<String>,
}

impl Labels {
    /// The inner error says why there are none.
    pub fn find(table: &Table, given: Option<&str>) -> Result<Result<Self, String>> {
        let columns = table.columns();
        let column = match given {
            Some("") => return Ok(Err("label_column is None".to_owned())),
            Some(name) => Some(named(columns, "label_column", name)?),
            None => by_name(columns, "label").or_else(|| the_only(columns, |column| !column.class_names.is_empty())),
        };
        let Some(column) = column else {
            return Ok(Err(format!("it has no column \"label\"; give label_column, as one of {:?}", names(columns))));
        };
        let values = table.values(&column.name)?;
        let classes = if column.kind == Kind::Text { names_in(table, &values)? } else { column.class_names.clone() };
        let kind =
            if matches!(column.kind, Kind::Text | Kind::Integer) { LabelKind::Classes } else { LabelKind::Numbers };
        Ok(Ok(Self { column: column.name.clone(), values, kind, classes }))
    }

    pub fn of_cell(&self, cell: Value) -> Result<Option<Label>, String> {
        let no_label = || format!("its label is {:.80}, but must be a number, numbers or a name", cell.to_json());
        Ok(Some(match &cell {
            Value::Null => return Ok(None),
            &Value::Bool(truth) => Label::Whole(truth.into()),
            &Value::Integer(number) => Label::Whole(number.try_into().map_err(|_| no_label())?),
            Value::Text(name) => Label::Whole(self.classes.binary_search(name).map_err(|_| no_label())? as i64),
            other => {
                let mut numbers = Vec::new();
                flatten(other, &mut numbers).ok_or_else(no_label)?;
                if matches!(other, Value::List(_)) { Label::Numbers(numbers) } else { Label::of_numbers(&numbers) }
            }
        }))
    }
}

fn flatten(value: &Value, numbers: &mut Vec<f64>) -> Option<()> {
    match *value {
        Value::Bool(truth) => numbers.push(truth.into()),
        Value::Integer(number) => numbers.push(number as f64),
        Value::Float(number) => numbers.push(number),
        Value::List(ref items) => items.iter().try_for_each(|item| flatten(item, numbers))?,
        _ => return None,
    }
    Some(())
}

fn names_in(table: &Table, values: &ValueColumn) -> Result<Vec<String>> {
    let mut names = BTreeSet::new();
    values.for_each(|row, value| {
        if let Value::Text(name) = value.map_err(|cause| Error::Sample { place: place_of(table, row), cause })? {
            names.insert(name);
        }
        Ok::<_, Error>(())
    })?;
    Ok(names.into_iter().collect())
}

pub(super) fn place_of(table: &Table, row: usize) -> String {
    match table.locate(row) {
        Some((file, row)) => format!("{}, row {row}", file.display()),
        None => Error::out_of_range(row, table.len()).to_string(),
    }
}
