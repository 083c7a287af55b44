//! How the speed follows the number of threads, and what bounds it on any host.

use anyhow::{Context, Result};
use serde_json::Value;

use super::contenders::Bed;
use crate::shell::{Run, cargo};

pub const NAME: &str = "scaling";

const BATCH: f64 = 256.0;

/// The calling thread's time grows with the number of tasks, so it is also measured with the threads of a large host.
const THREADS_OF_LARGE_HOST: usize = 64;

pub fn run(bed: &Bed) -> Result<()> {
    let cores = std::thread::available_parallelism()?.get();
    let mut counts: Vec<_> = (0..).map(|power| 1 << power).take_while(|&threads| threads < cores).collect();
    counts.push(cores);
    counts.extend((cores < THREADS_OF_LARGE_HOST).then_some(THREADS_OF_LARGE_HOST));
    println!(
        "\n| threads on {cores} cores | images per second | caller's ms for each batch | images per second that this allows |"
    );
    println!("|--:|--:|--:|--:|");
    for threads in counts {
        let epochs = 2 + 4 * threads.min(cores);
        let flags = format!("--preset train --batch-size {BATCH} --threads {threads} --epochs {epochs}");
        let report: Value = serde_json::from_str(&bed.recfeed(&format!("bench original.rec --json {flags}")).read()?)?;
        let figure = |name: &str| report["later_epochs"][name].as_f64().context("`recfeed bench` reported no speed");
        let bound = figure("per_second_of_caller")?;
        println!("| {threads} | {:.0} | {:.2} | {bound:.0} |", figure("per_second")?, 1000.0 * BATCH / bound);
    }
    println!();
    cargo("bench --quiet --locked --package recfeed-dataloader --bench busy").run()
}
