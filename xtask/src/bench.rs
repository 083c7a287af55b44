//! Measures recfeed and other loaders in turn, on the same files.

mod chart;
mod contenders;
mod scaling;
#[path = "../../storage/tests/server/mod.rs"]
mod server;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::shell::{Run, cargo, target_dir};
use contenders::{Bed, Contender, FIRST_EPOCH, Rate, WORKLOADS, Workload};

/// Enough that the set does not fit the processor's cache.
const MIN_IMAGES: usize = 1000;

/// The name of the training programs in `xtask/peers/programs`.
const PROGRAMS: &str = "programs";

/// Measure recfeed on a folder of JPEG photos, beside whichever peers are installed
#[derive(clap::Args)]
pub struct Bench {
    photos: PathBuf,
    /// The folder that xtask/peers/setup.sh filled [default: target/peers]
    #[arg(long, value_name = "ENVS")]
    peers: Option<PathBuf>,
    /// Workloads to run [default: all]
    #[arg(long, value_delimiter = ',', value_parser = names())]
    only: Vec<String>,
    /// The table shows the median of this many rounds
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

fn names() -> Vec<&'static str> {
    WORKLOADS.iter().map(|workload| workload.name).chain([PROGRAMS, scaling::NAME]).collect()
}

impl Bench {
    fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|wanted| wanted == name)
    }

    pub fn run(self) -> Result<()> {
        cargo("build --release --locked").run()?;
        let peers = std::path::absolute(self.peers.clone().unwrap_or(target_dir().join("peers")))?;
        let bed = Bed { data: target_dir().join("bench"), peers };
        pack_photos(&self.photos, &bed)?;
        bed.install_wheel()?;

        println!(
            "| workload | contender | unit | per second | per CPU second | against the best peer | in single rounds |"
        );
        println!("|---|---|---|--:|--:|--:|--:|");
        let mut groups = Vec::new();
        for workload in WORKLOADS.iter().filter(|workload| self.wants(workload.name)) {
            bed.prepare(workload)?;
            let mut rows: Vec<(Contender, Vec<Rate>)> =
                workload.contenders(&bed).into_iter().map(|one| (one, Vec::new())).collect();
            for _ in 0..self.rounds {
                for (contender, rates) in &mut rows {
                    eprintln!("{}: {}", workload.name, contender.name());
                    rates.push(contender.measure(workload, &bed)?);
                }
            }
            groups.extend(report(workload, &rows));
        }
        if !groups.is_empty() {
            fs::write(bed.data.join("performance.svg"), chart::svg(&groups))?;
        }
        if self.wants(PROGRAMS) {
            bed.compare_programs(self.rounds)?;
        }
        if self.wants(scaling::NAME) {
            scaling::run(&bed)?;
        }
        Ok(())
    }
}

/// Prints a workload's rows. An image loader that has a peer also gets bars: ours at its best, its first epoch, and the peer.
fn report(workload: &Workload, rows: &[(Contender, Vec<Rate>)]) -> Option<chart::Group> {
    let headlines = |rates: &[Rate]| Vec::from_iter(rates.iter().map(|rate| rate.headline(workload)));
    let typical = |rates: &[Rate]| median(headlines(rates));
    let best = rows.iter().filter(|(one, _)| one.is_peer()).max_by(|a, b| typical(&a.1).total_cmp(&typical(&b.1)));
    for (contender, rates) in rows {
        let ratios = best.map_or("- | -".to_owned(), |(_, peer)| {
            let mut ratios: Vec<_> =
                headlines(rates).iter().zip(headlines(peer)).map(|(own, peer)| own / peer).collect();
            ratios.sort_by(f64::total_cmp);
            format!("{:.2} | {:.2} to {:.2}", ratios[ratios.len() / 2], ratios[0], ratios[ratios.len() - 1])
        });
        let per_second = median(rates.iter().map(|rate| rate.per_second).collect());
        let per_cpu_second = if workload.is_image_loader() { format!("{:.0}", typical(rates)) } else { "-".to_owned() };
        let name = contender.name();
        let unit = workload.unit;
        println!("| {} | {name} | {unit} | {per_second:.0} | {per_cpu_second} | {ratios} |", workload.name);
    }
    let peer = best.filter(|_| workload.is_image_loader())?;
    let shown = [rows.first(), rows.iter().find(|(one, _)| one.name() == FIRST_EPOCH), Some(peer)];
    let bar = |(one, rates): &(Contender, Vec<Rate>)| (one.name().to_owned(), one.is_peer(), typical(rates));
    let title = format!("{}: images per CPU second", workload.name);
    Some(chart::Group { title, decimals: 0, bars: shown.into_iter().flatten().map(bar).collect() })
}

fn median(mut numbers: Vec<f64>) -> f64 {
    numbers.sort_by(f64::total_cmp);
    numbers[numbers.len() / 2]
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
    bed.pack_distinct("photos.lst", "original.rec", "")?;
    bed.pack_distinct("photos.lst", "480.rec", "--resize 480")?;
    bed.pack_distinct("photos.lst", "112.rec", "--center-square --resize 112")
}
