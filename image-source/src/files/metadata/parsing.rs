//! The rows of a table in JSON lines or in CSV.

use std::path::Path;

use serde_json::Value;

use super::Row;
use crate::error::{Error, Result};
use crate::files::reading::open;

pub(super) const FILE_NAME: &str = "file_name";

/// The line that is wrong, and why.
type Fault = (usize, String);

pub(super) fn is_alike(column: &str, name: &str) -> bool {
    column.trim().replace([' ', '-'], "_").eq_ignore_ascii_case(&name.replace([' ', '-'], "_"))
}

/// `take` gets the name of a row's file, and its other cells.
pub(super) fn for_each_row(path: &Path, mut take: impl FnMut(&str, Row) -> Result<(), String>) -> Result<()> {
    let text = recordio::read_text(open(path).map_err(Error::io(path))?, path)?;
    let take = |mut row: Row| {
        let key = row.keys().find(|key| is_alike(key, FILE_NAME)).cloned();
        match key.and_then(|key| row.remove(&key)) {
            Some(Value::String(name)) => take(&name, row),
            _ => Err(format!("the row has no {FILE_NAME}")),
        }
    };
    let outcome = if storage::has_extension(path, "csv") { in_csv(&text, take) } else { in_json(&text, take) };
    outcome.map_err(|(line, why)| Error::Invalid(format!("{}, line {line}: {why}", path.display())))
}

fn in_json(text: &str, mut take: impl FnMut(Row) -> Result<(), String>) -> Result<(), Fault> {
    // Python writes this word for a missing number.
    let text = &text.replace("\": NaN", "\": null");
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    while let Some(value) = values.next() {
        let here = |why| (text[..values.byte_offset()].lines().count(), why);
        let rows = match value.map_err(|error| (error.line(), error.to_string()))? {
            Value::Array(rows) => rows,
            row => vec![row],
        };
        for row in rows {
            let Value::Object(row) = row else { return Err(here("the row is no JSON object".to_owned())) };
            take(row).map_err(here)?;
        }
    }
    Ok(())
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut options = csv::ReaderBuilder::new();
    options.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All).from_reader(text.as_bytes())
}

/// The header is the first line that names the column of files, and that tells the separator too.
fn header_of(text: &str) -> Option<(usize, u8)> {
    const MOST_TITLE_LINES: usize = 100;
    text.lines().take(MOST_TITLE_LINES).enumerate().find_map(|(number, line)| {
        let names_files = |&separator: &u8| {
            let cells = reader(line, separator).into_records().next().and_then(Result::ok);
            cells.is_some_and(|cells| cells.iter().any(|cell| is_alike(cell, FILE_NAME)))
        };
        b",;\t|".iter().copied().find(names_files).map(|separator| (number, separator))
    })
}

/// People who type a table put a space after the separator, and the quotes after that then hold nothing together.
fn records_of(table: &str, separator: u8) -> csv::Result<Vec<csv::StringRecord>> {
    let read = |table: &str| reader(table, separator).into_records().collect::<csv::Result<Vec<_>>>();
    let records = read(table)?;
    if records.iter().all(|record| record.len() <= records[0].len()) {
        return Ok(records);
    }
    let separator = char::from(separator);
    read(&table.replace(&format!("{separator} \""), &format!("{separator}\"")))
}

fn in_csv(text: &str, mut take: impl FnMut(Row) -> Result<(), String>) -> Result<(), Fault> {
    let (titles, separator) = header_of(text).ok_or((1, format!("no header names the column {FILE_NAME}")))?;
    let table = &text[text.split_inclusive('\n').take(titles).map(str::len).sum()..];
    let line_at = |position: Option<&csv::Position>| titles + position.map_or(1, |position| position.line() as usize);
    let records = records_of(table, separator).map_err(|error| (line_at(error.position()), error.to_string()))?;
    let Some((header, rows)) = records.split_first() else { return Ok(()) };
    let rows: Vec<_> = rows.iter().filter(|&row| row != header && row.iter().any(|cell| !cell.is_empty())).collect();

    let as_number = |cell: &str| cell.parse().ok().map(Value::Number);
    let holds_numbers = |(place, name): (usize, &str)| {
        let mut cells = rows.iter().filter_map(|row| row.get(place)).filter(|cell| !cell.is_empty());
        !is_alike(name, FILE_NAME) && cells.all(|cell| as_number(cell).is_some())
    };
    let are_numbers: Vec<_> = header.iter().enumerate().map(holds_numbers).collect();
    for row in &rows {
        let here = |why| (line_at(row.position()), why);
        let mut cells = Row::new();
        for (place, cell) in row.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let name = header.get(place).ok_or_else(|| {
                let separator = char::from(separator);
                here(format!(
                    "the row has more cells than the header; put quotes around a text that holds {separator:?}"
                ))
            })?;
            let value = as_number(cell).filter(|_| are_numbers[place]).unwrap_or_else(|| cell.into());
            if !name.is_empty() && cells.insert(name.to_owned(), value).is_some() {
                return Err((titles + 1, format!("two columns are named {name:?}")));
            }
        }
        take(cells).map_err(here)?;
    }
    Ok(())
}
