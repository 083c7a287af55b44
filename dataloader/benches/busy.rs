//! How much of their time many threads work, when samples take uneven times. They sleep, so it needs no cores.
//!
//! `cargo bench -p recfeed-dataloader --bench busy` prints the rows of a table.

use std::time::{Duration, Instant};

use dataloader::{BoxError, DType, Field, Fill, Job, Loader, Plan, Row, Sample, Sampler};

const MEDIAN: Duration = Duration::from_millis(5);
const SIGMA: f64 = 0.6;
const SAMPLES_PER_THREAD: usize = 500;

struct Sleeping(usize);

impl Fill for Sleeping {
    type Scratch = ();

    fn len(&self) -> usize {
        self.0
    }

    fn fields(&self) -> Vec<Field> {
        vec![Field::new(DType::F32, [3, 224, 224])]
    }

    fn fill(&self, sample: &Sample, _: &mut Row<'_>, _: &mut ()) -> Result<(), BoxError> {
        std::thread::sleep(MEDIAN.mul_f64((SIGMA * sample.rng().normal()).exp()));
        Ok(())
    }
}

fn main() -> Result<(), BoxError> {
    println!("| threads | batch | busy |\n|--:|--:|--:|");
    for (threads, batch_size) in [(64, 64), (16, 8)] {
        let len = threads * SAMPLES_PER_THREAD;
        let plan = Plan::new(Sampler::sequential(len), batch_size)?;
        let mut loader = Loader::builder(Job::rows(Sleeping(len)), plan).threads(threads).build()?;
        let start = Instant::now();
        loader.iter().try_for_each(|batch| batch.map(drop))?;
        let share = loader.stats().worked.div_duration_f64(start.elapsed()) / threads as f64;
        println!("| {threads} | {batch_size} | {:.0}% |", 100.0 * share);
    }
    Ok(())
}
