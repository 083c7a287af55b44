//! Measures recfeed and other loaders in turn, on the same files.

mod chart;
mod contenders;
#[path = "../../storage/tests/server/mod.rs"]
mod server;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::shell::{Run, cargo, target_dir};
use contenders::{Bed, Contender, Rate, WORKLOADS, Workload};

/// Enough that the set does not fit the processor's cache.
const MIN_IMAGES: usize = 1000;

/// Measure recfeed on a folder of JPEG photos, beside whichever peers are installed
#[derive(clap::Args)]
pub struct Bench {
    photos: PathBuf,
    /// The folder that xtask/peers/setup.sh filled [default: target/peers]
    #[arg(long, value_name = "ENVS")]
    peers: Option<PathBuf>,
    /// Workloads to run [default: all]
    #[arg(long, value_delimiter = ',', value_parser = WORKLOADS.map(|workload| workload.name))]
    only: Vec<String>,
    /// The table shows the median of this many rounds
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        cargo("build --release --locked").run()?;
        let peers = std::path::absolute(self.peers.unwrap_or(target_dir().join("peers")))?;
        let bed = Bed { data: target_dir().join("bench"), peers };
        pack_photos(&self.photos, &bed)?;
        bed.install_wheel()?;

        let mut table =
            "| workload | contender | unit | per second | per CPU second | against the best peer |\n".to_owned();
        table += "|---|---|---|--:|--:|--:|\n";
        let mut groups = Vec::new();
        for workload in WORKLOADS
            .iter()
            .filter(|workload| self.only.is_empty() || self.only.iter().any(|name| name == workload.name))
        {
            bed.prepare(workload)?;
            let mut rows: Vec<(Contender, Vec<Rate>)> =
                workload.contenders(&bed).into_iter().map(|one| (one, Vec::new())).collect();
            for _ in 0..self.rounds {
                for (contender, rates) in &mut rows {
                    eprintln!("{}: {}", workload.name, contender.name());
                    rates.push(contender.measure(workload, &bed)?);
                }
            }
            let rows: Vec<_> =
                rows.into_iter().map(|(contender, rates)| (contender, median(rates, workload))).collect();
            let best =
                rows.iter().filter(|(one, _)| one.is_peer()).map(|(_, rate)| rate.headline(workload)).reduce(f64::max);
            let bars = rows.iter().map(|(one, rate)| (one.name(), one.is_peer(), rate.headline(workload)));
            if workload.is_image_loader() && best.is_some() {
                groups.push((workload.name, bars.collect()));
            }
            for (contender, rate) in &rows {
                let ratio = best.map_or("-".to_owned(), |best| format!("{:.2}", rate.headline(workload) / best));
                let per_cpu_second = rate
                    .per_cpu_second
                    .filter(|_| workload.is_image_loader())
                    .map_or("-".to_owned(), |rate| format!("{rate:.0}"));
                let (name, unit) = (contender.name(), workload.unit);
                table += &format!(
                    "| {} | {name} | {unit} | {:.0} | {per_cpu_second} | {ratio} |\n",
                    workload.name, rate.per_second
                );
            }
        }
        print!("{table}");
        if !groups.is_empty() {
            fs::write(bed.data.join("performance.svg"), chart::svg(&groups))?;
        }
        Ok(())
    }
}

fn median(mut rates: Vec<Rate>, workload: &Workload) -> Rate {
    rates.sort_by(|a, b| a.headline(workload).total_cmp(&b.headline(workload)));
    rates[rates.len() / 2]
}

fn pack_photos(folder: &Path, bed: &Bed) -> Result<()> {
    let mut photos = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let path = std::path::absolute(entry?.path())?;
        let is_jpeg = path
            .extension()
            .is_some_and(|found| found.eq_ignore_ascii_case("jpg") || found.eq_ignore_ascii_case("jpeg"));
        photos.extend(is_jpeg.then_some(path));
    }
    ensure!(!photos.is_empty(), "{} holds no JPEG files", folder.display());
    photos.sort();
    let lines = photos.iter().cycle().take(photos.len().max(MIN_IMAGES)).enumerate();
    fs::create_dir_all(&bed.data)?;
    fs::write(
        bed.data.join("photos.lst"),
        lines.map(|(id, path)| format!("{id}\t{id}\t{}\n", path.display())).collect::<String>(),
    )?;
    for flags in ["original.rec", "480.rec --resize 480", "112.rec --center-square --resize 112"] {
        bed.recfeed(&format!("pack --force photos.lst {flags}")).read()?;
    }
    Ok(())
}
