//! What keeps many threads busy. Each job here ends only if its threads do work at the same time.
#![allow(missing_docs)]

use std::sync::{Arc, Barrier, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use dataloader::{BoxError, DType, Field, Fill, FilledBatch, Job, Loader, Plan, Row, Sample, Sampler, this_thread};

struct Meeting {
    in_fill: Barrier,
    in_finish: Barrier,
    pieces: usize,
    hinted_on: Arc<Mutex<Vec<ThreadId>>>,
}

impl Fill for Meeting {
    type Scratch = ();

    fn len(&self) -> usize {
        16
    }

    fn fields(&self) -> Vec<Field> {
        vec![Field::new(DType::U8, [])]
    }

    fn will_need(&self, samples: &[Sample]) {
        self.hinted_on.lock().unwrap().extend(samples.iter().map(|_| thread::current().id()));
    }

    fn fill(&self, _: &Sample, row: &mut Row<'_>, _: &mut ()) -> Result<(), BoxError> {
        self.in_fill.wait();
        row.zero();
        Ok(())
    }

    fn finishes(&self) -> bool {
        true
    }

    fn finish(&self, batch: &mut FilledBatch<'_>, _: &mut ()) -> Result<(), BoxError> {
        let bytes = batch.bytes(0)?;
        let piece_len = bytes.len() / self.pieces;
        this_thread::share_out(bytes.chunks_mut(piece_len).collect(), |piece| {
            self.in_finish.wait();
            piece.fill(7);
        });
        Ok(())
    }
}

fn run(threads: usize, batch_size: usize, in_fill: usize, pieces: usize) {
    let hinted_on = Arc::default();
    let in_fill = Barrier::new(in_fill);
    let job = Meeting { in_fill, in_finish: Barrier::new(pieces), pieces, hinted_on: Arc::clone(&hinted_on) };
    let builder = Loader::builder(Job::rows(job), Plan::new(Sampler::sequential(16), batch_size).unwrap());
    let builder = builder.threads(threads).prefetch_across_epochs(false).timeout(Duration::from_secs(60));
    let mut loader = builder.build().unwrap();
    let bytes: Vec<_> = loader.iter().flat_map(|batch| batch.unwrap()[0].bytes().to_vec()).collect();
    assert_eq!(bytes, [7; 16]);
    let hinted_on = hinted_on.lock().unwrap();
    assert!(!hinted_on.is_empty() && !hinted_on.contains(&thread::current().id()));
}

#[test]
fn the_window_has_a_row_for_every_thread() {
    run(16, 2, 16, 1);
}

#[test]
fn the_other_workers_help_to_finish_a_batch() {
    run(4, 16, 1, 4);
}
