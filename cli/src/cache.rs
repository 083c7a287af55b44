use anyhow::{Context, Result};
use imageiter::disk_cache::{FOLDER_VARIABLE, Folder};
use serde_json::json;

use crate::console::say;

/// Show or clear the store of JPEG checkpoints
///
/// Loaders keep what they learn of each JPEG there, so that later epochs, other ranks and later runs are faster. Clearing
/// it costs only speed. RECFEED_CHECKPOINTS names another folder, or is `off`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  recfeed cache
  recfeed cache --clear")]
pub struct Cache {
    /// Delete all of it. Loaders may keep running
    #[arg(long)]
    clear: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Cache {
    pub fn run(self) -> Result<()> {
        let Some(folder) = Folder::of_user() else {
            match self.json {
                true => say!("{}", json!({"folder": null, "bytes": 0, "limit": 0})),
                false => say!("The store is off, since {FOLDER_VARIABLE} says so."),
            }
            return Ok(());
        };
        let path = folder.path().display().to_string();
        if self.clear {
            folder.clear().with_context(|| format!("cannot clear {path}"))?;
        }
        let usage = folder.usage().with_context(|| format!("loaders cannot use {path}"))?;
        if self.json {
            say!("{}", json!({"folder": path, "bytes": usage.bytes, "limit": usage.default_limit}));
        } else {
            say!("folder: {path}");
            say!("holds:  {:.1} MB", usage.bytes as f64 / 1e6);
            say!("limit:  {:.1} MB, unless checkpoint_cache sets another", usage.default_limit as f64 / 1e6);
        }
        Ok(())
    }
}
