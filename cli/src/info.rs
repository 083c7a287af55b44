use std::path::PathBuf;

use anyhow::Result;
use imageiter::{Shards, Source};
use imagepack::{Contents, Spread, Summary};
use recordio::Reader;

use crate::console::{Bar, say};
use crate::places::Places;

/// Show what .rec files, tar shards or Parquet files hold: records, layout, sizes, classes and formats
#[derive(clap::Args)]
#[command(after_help = "Examples:
  recfeed info train.rec
  recfeed info shards/ --json")]
pub struct Info {
    /// .rec files, tar shards or Parquet files, folders of them, globs or URLs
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
        if let Some(files) = options.find_every_table(&self.files)? {
            let table = Bar::of_opening().during(|progress| options.open_table(&files, progress))?;
            let summary = Bar::of_items().during(|progress| imagepack::summarize_source(&*table.source, progress))?;
            return self.print(&summary, files.len(), table.bytes, &table.source.extras());
        }
        if let Some(files) = options.shards.find_every(&self.files)? {
            let shards = Bar::of_opening().during(|progress| Shards::open_all(&files, &options, progress))?;
            let summary = Bar::of_items().during(|progress| imagepack::summarize_source(&shards, progress))?;
            let bytes = shards.reader().shards().iter().map(|shard| shard.object().size()).sum();
            return self.print(&summary, files.len(), bytes, &shards.extras()[1..]);
        }
        let reader = Reader::options().images_only().every_file().storage(options.shards.storage).open(&self.files)?;
        let summary = Bar::of_items().during(|progress| imagepack::summarize(&reader, progress))?;
        self.print(&summary, reader.paths().len(), reader.size(), &[])
    }

    fn print(&self, summary: &Summary, files: usize, bytes: u64, fields: &[String]) -> Result<()> {
        let mut report = serde_json::to_value(summary)?;
        report["files"] = files.into();
        report["bytes"] = bytes.into();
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
        if summary.layout != Contents::NotImages {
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
