use std::path::PathBuf;

use anyhow::Result;
use imageiter::inspect::{self, Spread, Summary};
use imageiter::{Shards, Source};
use recordio::Reader;

use crate::console::{Progress, say};
use crate::places::Places;

/// Show what .rec files or tar shards hold: records, layout, sizes, classes and formats
#[derive(clap::Args)]
#[command(after_help = "Examples:
  recfeed info train.rec
  recfeed info shards/ --json")]
pub struct Info {
    /// .rec files or tar shards, folders of them, globs or URLs
    #[arg(required = true, value_name = "FILE.rec")]
    files: Vec<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    places: Places,
}

impl Info {
    pub fn run(self) -> Result<()> {
        let options = self.places.options();
        if let Some(files) = options.find_every(&self.files)? {
            let opening = Progress::of_opening();
            let shards = Shards::open_all(&files, &options, &move |done, total| opening.reach_of(done, total))?;
            let progress = Progress::items(shards.len());
            let summary = inspect::summarize_source(&shards, move |done| progress.reach(done as u64))?;
            return self.print(&summary, shards.paths().len(), shards.size(), &shards.extras()[1..]);
        }
        let reader = Reader::options().images_only().every_file().storage(options.storage).open(&self.files)?;
        let progress = Progress::items(reader.len());
        let summary = inspect::summarize(&reader, move |done| progress.reach(done as u64))?;
        self.print(&summary, reader.paths().len(), reader.size(), &[])
    }

    fn print(&self, summary: &Summary, files: usize, bytes: u64, fields: &[String]) -> Result<()> {
        let mut report = serde_json::to_value(summary)?;
        (report["files"], report["bytes"]) = (files.into(), bytes.into());
        if !fields.is_empty() {
            report["fields"] = fields.into();
        }
        if self.json {
            say!("{report}");
            return Ok(());
        }
        let spread = |Spread { least, mean, most, .. }| {
            if least == most { least.to_string() } else { format!("{least} to {most}, mean {mean:.0}") }
        };
        say!("files:         {}, {} bytes", report["files"], report["bytes"]);
        say!("records:       {}", summary.records);
        say!("record bytes:  {}", spread(summary.record_bytes));
        say!("layout:        {}", report["layout"].as_str().unwrap_or_default());
        if !fields.is_empty() {
            say!("fields:        {}", fields.join(", "));
        }
        if summary.layout != inspect::Contents::NotImages {
            let formats: Vec<_> = summary.formats.iter().map(|(format, count)| format!("{count} {format}")).collect();
            say!("formats:       {}", formats.join(", "));
            say!("width:         {}", spread(summary.width));
            say!("height:        {}", spread(summary.height));
            say!("labels each:   {}", spread(summary.labels));
            say!("classes:       {}", summary.classes);
        }
        Ok(())
    }
}
