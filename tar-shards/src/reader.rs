//! The samples of many shards, numbered in a row.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use storage::{Error, Progress, Result};

use crate::options::Options;
use crate::shard::{Origin, Shard};
use crate::subject::Subject;

/// From this many bytes on, a scan takes long enough to be told of.
const LONG_SCAN: u64 = 100_000_000;

/// Some shards, whose samples are numbered in a row. Any number of threads can read it at once.
#[derive(Debug)]
pub struct Reader {
    shards: Vec<Shard>,
    /// The index of each shard's first sample.
    starts: Vec<usize>,
    len: usize,
    fields: BTreeSet<String>,
}

impl Reader {
    /// Opens the files that were [found](Options::find), several at once. `progress` counts shards.
    pub fn open(
        files: &[PathBuf],
        subject: &'static Subject,
        options: &Options,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let done = AtomicUsize::new(0);
        let report = || progress.report_items(done.load(Ordering::Relaxed), files.len());
        let shards = storage::for_each_path(files, |path| {
            report()?;
            let shard = Shard::open(path, subject, options, Progress::new(&|_, _| report().is_ok()))?;
            done.fetch_add(1, Ordering::Relaxed);
            Ok::<_, Error>(shard)
        })?;
        let mut starts = Vec::with_capacity(shards.len());
        let mut len = 0;
        for shard in &shards {
            starts.push(len);
            len += shard.len();
        }
        let fields = shards.iter().flat_map(|shard| shard.table.fields.iter().cloned()).collect();
        let reader = Self { shards, starts, len, fields };
        if !options.always_scans {
            reader.tell_of_scans();
        }
        reader.tell_of_keys_without_subject();
        Ok(reader)
    }

    /// The number of samples.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The shards, in order.
    pub fn shards(&self) -> &[Shard] {
        &self.shards
    }

    /// The fields that any sample has.
    pub fn fields(&self) -> &BTreeSet<String> {
        &self.fields
    }

    /// The number of a sample's shard, and its own within that. It is `None` past the end.
    pub fn locate(&self, index: usize) -> Option<(usize, usize)> {
        if index >= self.len {
            return None;
        }
        let shard = self.starts.partition_point(|&start| start <= index) - 1;
        Some((shard, index - self.starts[shard]))
    }

    fn faults_of_indexes(&self) -> impl Iterator<Item = &str> {
        self.shards.iter().filter_map(Shard::fault_of_index)
    }

    fn tell_of_scans(&self) {
        if let Some(first) = self.faults_of_indexes().next() {
            let count = self.faults_of_indexes().count();
            log::warn!(
                "{first}; {count} such shards were scanned, until `recfeed index --force` writes their indexes again"
            );
        }
        let bytes_of = |is_counted: fn(&Shard) -> bool| -> u64 {
            self.shards.iter().filter(|shard| is_counted(shard)).map(|shard| shard.object.size()).sum()
        };
        let fetched = bytes_of(|shard| shard.origin == Origin::Scan && shard.object.is_remote());
        if fetched >= LONG_SCAN {
            let megabytes = fetched / 1_000_000;
            log::warn!(
                "{megabytes} MB of shards were fetched to find their samples; `recfeed index` stores that for next time"
            );
        }
        let in_doubt = bytes_of(|shard| shard.origin == Origin::ScanInDoubt);
        if in_doubt >= LONG_SCAN {
            let megabytes = in_doubt / 1_000_000;
            log::warn!(
                "{megabytes} MB of shards were scanned, since their indexes may be out of date, as after a copy; \
                 `recfeed index --force` spares that next time"
            );
        }
    }

    fn tell_of_keys_without_subject(&self) {
        if let Some(first) = self.shards.iter().find(|shard| shard.table.keys_without_subject > 0) {
            log::warn!(
                "{} keys have no {}, and so are no samples; the first is in {}",
                self.shards.iter().map(|shard| shard.table.keys_without_subject).fold(0, u64::saturating_add),
                first.subject.noun,
                first.object.name().display()
            );
        } else if let Some(empty) = self.shards.iter().find(|shard| shard.len() == 0) {
            log::warn!("{} holds no samples", empty.object.name().display());
        }
    }
}
