use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cpu_time::{ProcessTime, ThreadTime};
use imageiter::ImageLoader;
use imageiter::disk_cache::Folder;
use serde_json::{Value, json};

use crate::console::{catch_ctrl_c, is_interrupted, say};
use crate::loading::Loading;

/// Measure the loader on a file
///
/// The first epoch is reported apart from the later ones: it pays for fresh memory, for reading from disk and, unless
/// there is a .seek file, for learning the JPEG checkpoints. Their store is a temporary one, which starts empty.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  recfeed bench train.rec --preset train --threads 8 --epochs 3
  recfeed bench 'shards/*.rec' --preset val --json")]
pub struct Bench {
    #[command(flatten)]
    loading: Loading,
    /// Epochs to run
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    epochs: u64,
    /// Ignore .seek files
    #[arg(long)]
    no_seek: bool,
    /// The most that the store of checkpoints may take; 0 keeps none
    #[arg(long, value_name = "MB")]
    checkpoint_cache_mb: Option<u64>,
    /// Use your own store of checkpoints, with what earlier runs have left there
    #[arg(long)]
    warm: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let mut builder = self.loading.builder()?;
        if self.no_seek {
            builder = builder.seek_files(false);
        }
        if let Some(megabytes) = self.checkpoint_cache_mb {
            builder = builder.checkpoint_cache(megabytes.saturating_mul(1_000_000));
        }
        let empty_store = (!self.warm).then(tempfile::tempdir).transpose().context("cannot make a temporary folder")?;
        if let (Some(folder), Some(_)) = (&empty_store, Folder::of_user()) {
            builder = builder.checkpoint_folder(folder.path());
        }
        let records = builder.source()?.len();
        let mut loader = crate::console::Bar::of_sizes().during(|progress| builder.build_with(progress))?;
        catch_ctrl_c();
        let first = Rate::measure(&mut loader, 1)?;
        let later = Rate::measure(&mut loader, if records > 0 { self.epochs - 1 } else { 0 })?;
        if self.json {
            let first = first.map(Rate::json);
            let later = later.map(Rate::json);
            let threads = loader.workers();
            say!(
                "{}",
                json!({"records": records, "threads": threads, "first_epoch": first, "later_epochs": later, "peak_memory_mb": peak_memory_mb()})
            );
            return Ok(());
        }
        say!("{records} records, {} threads", loader.workers());
        for (name, rate) in [("first epoch: ", first), ("later epochs:", later)] {
            if let Some(rate) = rate {
                say!("{name} {rate}");
            }
        }
        if let Some(peak) = peak_memory_mb().filter(|_| records > 0) {
            say!("peak memory:  {peak:.0} MB");
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Rate {
    images: f64,
    wall_seconds: f64,
    cpu_seconds: f64,
    /// What the thread that takes the batches has spent in the loader, which no number of workers shortens.
    caller_seconds: f64,
}

impl Rate {
    /// `None` if there were no images.
    pub fn measure(loader: &mut ImageLoader, epochs: u64) -> Result<Option<Self>> {
        let wall = Instant::now();
        let cpu = ProcessTime::try_now()?;
        let caller = ThreadTime::try_now()?;
        let mut reading = Duration::ZERO;
        let mut images = 0;
        for _ in 0..epochs {
            for batch in &mut *loader {
                let batch = batch?;
                ensure!(!is_interrupted(), imageiter::storage::Stopped);
                let start_of_reading = ThreadTime::try_now()?;
                // One read in each page, as the consumer in the other loaders' benchmarks does.
                for tensor in batch.fields().tensors() {
                    black_box(tensor.bytes().iter().step_by(4096).fold(0, |sum: u8, byte| sum ^ byte));
                }
                reading += start_of_reading.try_elapsed()?;
                images += batch.real_rows();
            }
        }
        // Some systems count CPU time in steps, which a tiny run may not reach.
        let wall_seconds = wall.elapsed().as_secs_f64();
        let cpu_seconds = cpu.try_elapsed()?.as_secs_f64().max(1e-6);
        let caller_seconds = caller.try_elapsed()?.saturating_sub(reading).as_secs_f64().max(1e-6);
        Ok((images > 0).then_some(Self { images: images as f64, wall_seconds, cpu_seconds, caller_seconds }))
    }

    fn json(self) -> Value {
        let Self { images, wall_seconds, cpu_seconds, caller_seconds } = self;
        json!({
            "images": images as u64,
            "per_second": images / wall_seconds,
            "per_cpu_second": images / cpu_seconds,
            "per_second_of_caller": images / caller_seconds,
            "cores": cpu_seconds / wall_seconds,
        })
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { images, wall_seconds: wall, cpu_seconds: cpu, .. } = self;
        write!(
            f,
            "{:.0} images per second, {:.0} per CPU second, {:.2} cores busy",
            images / wall,
            images / cpu,
            cpu / wall
        )
    }
}

/// Known on Linux only.
fn peak_memory_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kilobytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}
