//! `verify` and `repair`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use imageiter::image_source::Options;
use imageiter::{Progress, storage};
use imagepack::ShardVerification;
use recordio::Key;
use serde_json::{Value, json};

use crate::console::{Bar, Force, is_closed_pipe, say};
use crate::places::Places;

/// List broken records or shards, wrong indexes and, on request, undecodable images
///
/// Exits with 1 if there is any. The format has no checksum, so only --decode can notice damage inside a record.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  recfeed verify train.rec
  recfeed verify train.rec --decode --json
  recfeed verify shards/")]
pub struct Verify {
    /// One .rec; or tar shards or Parquet files, a folder of them, a glob or braces
    #[arg(value_name = "FILE.rec")]
    file: PathBuf,
    /// Further shards
    #[arg(value_name = "SHARD.tar")]
    more: Vec<PathBuf>,
    /// Also decode every image
    #[arg(long)]
    decode: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    places: Places,
}

/// Save every intact record of a damaged file, with its key, and say what was lost
#[derive(clap::Args)]
#[command(after_help = "Example:
  recfeed repair broken.rec mended.rec")]
pub struct Repair {
    #[arg(value_name = "IN.rec")]
    input: PathBuf,
    /// Its .idx is written beside it
    #[arg(value_name = "OUT.rec")]
    output: PathBuf,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    force: Force,
}

type VerifyOne = fn(&Path, &Options, bool, Progress<'_>) -> imagepack::Result<ShardVerification>;

/// A problem as a line of text and as JSON.
struct Row(String, Value);

impl Row {
    fn new(line: String, key: Option<Key>, offset: Option<u64>, reason: &str) -> Self {
        let key = key.map(|key| if let Key::Int(number) = key { json!(number) } else { json!(key.to_string()) });
        Self(line, json!({"key": key, "offset": offset, "reason": reason}))
    }

    fn of(problem: &recordio::Problem) -> Self {
        Self::new(problem.to_string(), problem.key.clone(), problem.offset, &problem.reason)
    }
}

fn print(rows: Vec<Row>, json: Option<Value>, summary: &str) -> Result<()> {
    if let Some(mut report) = json {
        report["problems"] = rows.into_iter().map(|row| row.1).collect();
        say!("{report}");
        return Ok(());
    }
    for Row(line, _) in rows {
        say!("{line}");
    }
    say!("{summary}");
    Ok(())
}

impl Verify {
    pub fn run(self) -> Result<()> {
        let options = self.places.options();
        let paths = [std::slice::from_ref(&self.file), &self.more].concat();
        if let Some(files) = options.find_every_table(&paths)? {
            return self.verify_each(&files, &options, imagepack::verify_table);
        }
        match options.shards.find_every(&paths)? {
            Some(shards) => self.verify_each(&shards, &options, imagepack::verify_shard),
            None => self.verify_records(),
        }
    }

    fn name(&self) -> String {
        storage::shown(&self.file).display().to_string()
    }

    fn verify_each(&self, shards: &[PathBuf], options: &Options, verify: VerifyOne) -> Result<()> {
        let mut rows = Vec::new();
        let mut intact = 0;
        Bar::of_percent().during(|progress| {
            for (done, shard) in shards.iter().enumerate() {
                let found =
                    progress.part(done, shards.len(), |progress| verify(shard, options, self.decode, progress))?;
                intact += found.intact;
                rows.extend(found.problems.into_iter().map(|line| Row(line.clone(), json!({"reason": line}))));
            }
            Ok::<_, imagepack::Error>(())
        })?;
        self.conclude(rows, json!({"intact": intact}), &format!("{} shards, {intact} intact samples", shards.len()))
    }

    fn verify_records(&self) -> Result<()> {
        ensure!(self.more.is_empty(), "only tar shards are verified several at a time, and {} is none", self.name());
        let found = Bar::of_percent().during(|progress| recordio::verify(&self.file, progress))?;
        let mut rows: Vec<Row> = found.problems.iter().map(Row::of).collect();
        let report = json!({"intact": found.intact, "unlisted": found.unlisted, "lost_bytes": found.lost_bytes});
        let unlisted = if found.unlisted > 0 {
            format!(", of which the index does not list {}", found.unlisted)
        } else {
            String::new()
        };
        let summary = format!("{}: {} records with intact framing{unlisted}", self.name(), found.intact);
        if self.decode {
            let images = Arc::new(found.into_images());
            for (index, reason) in
                Bar::of_items().during(|progress| imagepack::undecodable(Arc::clone(&images), progress))?
            {
                let mut place = images.location(index)?;
                place.path = None;
                rows.push(Row::new(format!("{place}: {reason}"), place.key, Some(place.offset), &reason));
            }
        }
        self.conclude(rows, report, &summary)
    }

    fn conclude(&self, rows: Vec<Row>, report: Value, summary: &str) -> Result<()> {
        let count = rows.len();
        // A reader that has left does not make the file sound.
        print(rows, self.json.then_some(report), summary)
            .or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
        ensure!(count == 0, "{}: {count} {}", self.name(), if count == 1 { "problem" } else { "problems" });
        Ok(())
    }
}

impl Repair {
    pub fn run(self) -> Result<()> {
        if self.force.overwrite() == recordio::Overwrite::Yes && self.output.metadata().is_ok_and(|old| old.len() > 0) {
            let intact = Bar::of_percent().during(|progress| recordio::verify(&self.input, progress))?.intact;
            let output = self.output.display();
            let input = self.input.display();
            ensure!(intact > 0, "{output} stays as it is, because no record of {input} can be saved");
        }
        let done = Bar::of_percent()
            .during(|progress| recordio::repair(&self.input, &self.output, self.force.overwrite(), progress))?;
        let report = json!({"saved": done.saved, "newly_listed": done.newly_listed, "lost_bytes": done.lost_bytes});
        let mut summary =
            format!("{}: {} records saved, {} bytes lost", self.output.display(), done.saved, done.lost_bytes);
        if done.newly_listed > 0 {
            summary += &format!("; {} had no line in the old index and have one now", done.newly_listed);
        }
        print(done.problems.iter().map(Row::of).collect(), self.json.then_some(report), &summary)
    }
}
