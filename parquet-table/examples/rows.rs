//! Prints the columns of some Parquet files, and the first row.

use std::path::PathBuf;

use parquet_table::storage::{Progress, Storage};
use parquet_table::{Kind, Table};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if paths.is_empty() {
        paths.push(concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/parquet/datasets.parquet").into());
    }
    let table = Table::open(&Storage::default(), &paths, Progress::NONE)?;
    println!("{} rows", table.len());
    for column in table.columns() {
        if matches!(column.kind, Kind::Binary | Kind::File) {
            let mut bytes = Vec::new();
            table.binary(&column.name)?.read(0, &mut bytes)?;
            println!("{}: {} bytes", column.name, bytes.len());
        } else {
            println!("{}: {}", column.name, table.values(&column.name)?.get(0)?.to_json());
        }
    }
    Ok(())
}
