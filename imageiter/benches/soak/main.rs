//! Runs one loader on threads and one on processes for a given time, and compares every batch with the inline result.
//!
//! Workers are killed at random moments, loops are left early, loaders are dropped and resumed, and the file has bad
//! records. Loaders have views or mixing, and read a `.rec` or tar shards, also from a server that often fails. Files are
//! packed anew under running loaders, and the store of checkpoints is damaged and deleted under them.
//! It reads `/proc`, so it needs Linux. `cargo xtask soak` runs it.

mod data;
#[path = "../../../storage/tests/server/mod.rs"]
mod server;

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use data::{Data, RECORDS, Work, job};
use imageiter::dataloader::process::{Registry, Spawn};
use imageiter::dataloader::{self, Loader, Plan, Sampler};
use imageiter::recordio::{Header, Label, Overwrite, Writer};
use imageiter::{BadSamples, Batch, BoxError, Encoding, Image, Images, LastBatch, Rng, Size, State};

const SHARDS: usize = 8;
const ROUND_LIMIT: Duration = Duration::from_secs(60);

/// A tenth of the run passes before the pools and the allocator count as warm.
const REPORTS: u32 = 10;

/// The threads that fetch from a server end once they have been idle for 5 seconds.
const SETTLING: Duration = Duration::from_secs(6);

static ROUNDS: AtomicU64 = AtomicU64::new(0);

/// Has this worker killed within a second, wherever it is then.
fn doom_this_process() {
    thread::spawn(|| {
        thread::sleep(Duration::from_micros(RandomState::new().hash_one(0) % 1_000_000));
        #[cfg(target_os = "linux")]
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL).expect("it exists");
    });
}

#[derive(Clone, Copy)]
enum Workers {
    Threads,
    Processes,
}

/// With a subset, every third record is held out, and must not even stand in for a bad one.
fn is_held_out(index: usize) -> bool {
    index % 3 == 1
}

/// A loader under test, and the inline one that it must equal.
struct Pair {
    tested: Loader<Images>,
    inline: Loader<Images>,
    work: Work,
    is_subset: bool,
}

impl Pair {
    fn new(work: Work, workers: Workers, is_subset: bool, rng: &mut Rng) -> Result<Self, BoxError> {
        let (batch_size, ranks, count, budget) = (1 + rng.below(24), 1 + rng.below(3), 1 + rng.below(4), usize::MAX);
        let last_batch =
            [LastBatch::Keep, LastBatch::Discard, LastBatch::Pad, LastBatch::Rollover, LastBatch::Wrap][rng.below(5)];
        let policy = [BadSamples::Fail, BadSamples::Replace { budget }, BadSamples::Zero { budget }][rng.below(3)];
        let (rank, seed) = (rng.below(ranks), rng.next_u64());
        let builder = |spec: &str| -> Result<_, BoxError> {
            let sampler = Sampler::filter(RECORDS, |index| !(is_subset && is_held_out(index))).shuffled();
            let plan = Plan::new(sampler, batch_size)?.seed(seed).last_batch(last_batch);
            Ok(Loader::builder(job(spec)?, plan.rank(rank, ranks)?).bad_samples(policy))
        };
        let tested = match workers {
            Workers::Threads => builder(&work.spec)?.threads(count),
            Workers::Processes => builder(&work.spec)?.processes(count, Spawn::new("images", &work.spec)?),
        };
        let inline = builder(&work.local_spec)?.threads(0).build()?;
        Ok(Self { tested: tested.prefetch(rng.below(6)).build()?, inline, work, is_subset })
    }

    fn load_state(&mut self, state: &State) -> dataloader::Result<()> {
        self.tested.load_state(state).and_then(|()| self.inline.load_state(state))
    }

    /// Runs an epoch or the start of one. Some batches are kept, and must be the same at its end.
    fn compare(&mut self, data: &Data, rng: &mut Rng, counts: &mut Counts) -> Result<(), BoxError> {
        let (steps, mut kept) = (if rng.chance(0.5) { usize::MAX } else { rng.below(8) }, Vec::new());
        let restarts = self.tested.stats().restarts;
        self.tested.start_epoch();
        self.inline.start_epoch();
        for _ in 0..steps {
            match (self.tested.next_batch(), self.inline.next_batch()) {
                (None, None) => break,
                (Some(Ok(tested)), _)
                    if self.is_subset && tested.samples().iter().any(|row| is_held_out(row.index)) =>
                {
                    return Err(format!("a held-out sample is in {:?}", tested.samples()).into());
                }
                (Some(Ok(tested)), Some(Ok(inline))) if are_equal(&tested, &inline, data) => {
                    counts.batches += 1;
                    kept.extend(rng.chance(0.2).then_some((tested, inline)));
                }
                // Two kills in a row hit the same rows.
                (Some(Err(dataloader::Error::WorkerDied { .. })), Some(_)) => counts.double_kills += 1,
                (Some(Err(tested)), Some(Err(inline))) if data.as_local(&tested.to_string()) == inline.to_string() => {
                    counts.errors += 1
                }
                (tested, inline) => return Err(format!("got {tested:?}, but inline {inline:?}").into()),
            }
        }
        counts.kills += self.tested.stats().restarts - restarts;
        match kept.iter().all(|(tested, inline)| are_equal(tested, inline, data)) {
            true => Ok(()),
            false => Err("a batch changed while it was kept".into()),
        }
    }
}

fn are_equal(tested: &Batch<Images>, inline: &Batch<Images>, data: &Data) -> bool {
    let tensors = |batch| Vec::from_iter(Images::fields(batch).tensors().iter().map(dataloader::Tensor::bytes));
    let bad_samples = |batch: &Batch<Images>| {
        Vec::from_iter(batch.bad_samples().iter().map(|bad| (bad.index, bad.row, data.as_local(&bad.message))))
    };
    tensors(tested) == tensors(inline)
        && tested.fields().named_lists().eq(inline.fields().named_lists())
        && (tested.samples(), bad_samples(tested), tested.state())
            == (inline.samples(), bad_samples(inline), inline.state())
}

/// Each record's label is the number of its packing.
fn pack_shards(folder: &Path, packing: u8, side: usize) -> Result<(), BoxError> {
    let file = Image::new(Size::square(side), 3, vec![0; 3 * side * side])?.encode(Encoding::Png(1))?;
    for shard in 0..SHARDS as u64 {
        let mut writer = Writer::create_with(folder.join(format!("{shard}.rec")), Overwrite::Yes)?;
        for id in 4 * shard..4 * (shard + 1) {
            writer.write(id, &Header::new(id, Label::Scalar(packing.into())).pack(&file))?;
        }
        writer.finish()?;
    }
    Ok(())
}

/// A loader whose shards are replaced while it runs must give the old data or an error.
fn repack_under_a_loader(workers: Workers, rng: &mut Rng) -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let path = folder.path();
    pack_shards(path, 0, 8)?;
    let mut spec = data::recipe(0);
    spec["source"] = serde_json::json!(path);
    let spec = spec.to_string();
    let builder = Loader::builder(job(&spec)?, Plan::new(Sampler::random(4 * SHARDS), 4)?.seed(rng.next_u64()));
    let mut loader = match workers {
        Workers::Threads => builder.threads(2).build()?,
        Workers::Processes => builder.processes(2, Spawn::new("images", &spec)?).build()?,
    };
    // A worker process opens the files when it starts, which may be after the repack. Records of other lengths show that.
    let new_side = if matches!(workers, Workers::Threads) && rng.chance(0.5) { 8 } else { 80 };
    thread::scope(|scope| {
        let packer = scope.spawn(|| pack_shards(path, 1, new_side));
        let mut is_packed = false;
        while !is_packed {
            // One more epoch runs after the last shard is replaced.
            is_packed = packer.is_finished();
            if loader.iter().flatten().any(|batch| batch.labels().iter().any(|&packing| packing != 0.0)) {
                return Err("a loader gave records that were packed after it was opened".into());
            }
        }
        packer.join().map_err(|_| "the packer panicked")?
    })
}

#[derive(Debug, Default)]
struct Counts {
    batches: u64,
    errors: u64,
    kills: u64,
    double_kills: u64,
    resumes: u64,
    repacks: u64,
    damages: u64,
    requests: u64,
}

/// Resident megabytes, descriptors, threads and mappings.
fn usage() -> Result<[usize; 4], BoxError> {
    let status = fs::read_to_string("/proc/self/status")?;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
    let entries = |folder: &str| fs::read_dir(folder).map(Iterator::count);
    Ok([
        resident.trim().trim_end_matches(" kB").parse::<usize>()? / 1000,
        entries("/proc/self/fd")?,
        entries("/proc/self/task")?,
        fs::read_to_string("/proc/self/maps")?.lines().count(),
    ])
}

fn end_on_a_hang() {
    thread::spawn(|| {
        loop {
            let before = ROUNDS.load(Ordering::Relaxed);
            thread::sleep(ROUND_LIMIT);
            if ROUNDS.load(Ordering::Relaxed) == before {
                eprintln!("round {before} has hung");
                process::exit(1);
            }
        }
    });
}

fn churn(data: &Data, time: Duration, rng: &mut Rng, counts: &mut Counts) -> Result<(), BoxError> {
    let (start, kinds) = (Instant::now(), [Workers::Threads, Workers::Processes]);
    let new_pair = |workers, rng: &mut Rng| Pair::new(data.draw(rng), workers, rng.chance(0.5), rng);
    let mut pairs = [new_pair(kinds[0], rng)?, new_pair(kinds[1], rng)?];
    while start.elapsed() < time {
        for (pair, workers) in pairs.iter_mut().zip(kinds) {
            pair.compare(data, rng, counts)?;
            if rng.chance(0.05) {
                *pair = new_pair(workers, rng)?;
            }
            if rng.chance(0.05) {
                let state = pair.inline.state();
                *pair = Pair::new(pair.work.clone(), workers, pair.is_subset, rng)?;
                pair.load_state(&state)?;
                counts.resumes += 1;
            }
            if rng.chance(0.05) {
                data.damage_store(rng);
                counts.damages += 1;
            }
            if rng.chance(0.02) {
                repack_under_a_loader(workers, rng)?;
                counts.repacks += 1;
            }
        }
        ROUNDS.fetch_add(1, Ordering::Relaxed);
    }
    Ok(())
}

fn main() -> Result<(), BoxError> {
    let serve = |spec: String, _| Ok(job(&spec).inspect(|_| doom_this_process())?);
    Registry::new().register("images", serve).serve();

    let mut numbers = std::env::args().filter_map(|argument| argument.parse::<u64>().ok());
    let (seconds, seed) = (numbers.next().unwrap_or(10), numbers.next().unwrap_or(0));
    let folder = tempfile::tempdir()?;
    let data = Data::write(folder.path())?;
    end_on_a_hang();

    let (mut rng, mut counts, mut warm) = (Rng::new(seed), Counts::default(), None);
    for report in 1..=REPORTS {
        churn(&data, Duration::from_secs(seconds) / REPORTS, &mut rng, &mut counts)?;
        counts.requests += data.requests();
        let is_checked = report == 1 || report == REPORTS;
        if is_checked {
            thread::sleep(SETTLING);
        }
        let now @ [megabytes, descriptors, threads, mappings] = usage()?;
        println!("{megabytes} MB, {descriptors} descriptors, {threads} threads, {mappings} mappings; {counts:?}");
        // The allocator keeps an arena for each thread that ran at one time, and the stacks of ended threads.
        let (warm, slack) = (*warm.get_or_insert(now), [100, 0, 0, 100]);
        if is_checked && (0..4).any(|kind| now[kind] > warm[kind] + slack[kind]) {
            return Err(format!("the usage has grown from {warm:?} to {now:?}").into());
        }
    }
    Ok(())
}
