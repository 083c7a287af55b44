//! Batches that are read from the user's iterator as they are needed, so that an epoch may have no end.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use crate::batches::EpochOfBatches;
use crate::{Batches, BoxError, Error, Population, Result, Sample};

/// More than any loader reads ahead. Going back further reads the stream again.
const KEPT_SAMPLES: usize = 1 << 23;
const KEPT_BATCHES: usize = 1 << 17;

type Stream = Box<dyn Iterator<Item = Result<Vec<usize>, BoxError>> + Send>;

impl Batches {
    /// As [`custom`](Self::custom), but each batch is read only shortly before it is made. So the first batch does not
    /// wait for the others, and the stream may be endless.
    ///
    /// Such an epoch has no length, and no population to draw substitutes for bad samples from.
    pub fn stream<I>(batches: impl Fn(u64) -> I + Send + Sync + 'static) -> Self
    where
        I: Iterator<Item = Result<Vec<usize>, BoxError>> + Send + 'static,
    {
        let batches = Arc::new(batches);
        let of_epoch = move |_, epoch| {
            let batches = Arc::clone(&batches);
            let open = Box::new(move || Box::new(batches(epoch).fuse()) as Stream);
            Ok(Arc::new(Streamed { epoch, reading: Mutex::new(Reading::new(open())), open }))
        };
        Self::of_user("streamed batches".to_owned(), of_epoch)
    }
}

struct Streamed {
    epoch: u64,
    open: Box<dyn Fn() -> Stream + Send + Sync>,
    reading: Mutex<Reading>,
}

struct Reading {
    stream: Stream,
    /// The latest batches, each with the position of its first sample.
    kept: VecDeque<(usize, Vec<usize>)>,
    batches_read: usize,
    samples_read: usize,
    /// It is given to each call that needs a later batch, since the first may only have looked ahead.
    failure: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Reading {
    fn new(stream: Stream) -> Self {
        Self { stream, kept: VecDeque::new(), batches_read: 0, samples_read: 0, failure: None }
    }

    fn first_kept(&self) -> usize {
        self.batches_read - self.kept.len()
    }

    fn read_up_to(&mut self, count: usize, epoch: u64) -> Result<()> {
        while self.batches_read < count {
            if let Some(failure) = &self.failure {
                return Err(Error::Custom { epoch, cause: Box::new(Arc::clone(failure)) });
            }
            let batch = match self.stream.next() {
                None => break,
                Some(Ok(batch)) if !batch.is_empty() => batch,
                Some(other) => {
                    let empty = || format!("batch {} is empty", self.batches_read).into();
                    self.failure = Some(other.err().unwrap_or_else(empty).into());
                    continue;
                }
            };
            let is_old = |&(start, _): &(usize, _)| start + KEPT_SAMPLES < self.samples_read;
            while self.kept.len() >= KEPT_BATCHES || self.kept.front().is_some_and(is_old) {
                self.kept.pop_front();
            }
            let start = self.samples_read;
            self.batches_read += 1;
            self.samples_read += batch.len();
            self.kept.push_back((start, batch));
        }
        Ok(())
    }
}

impl EpochOfBatches for Streamed {
    fn len(&self) -> Result<usize> {
        Err(Error::Invalid("a stream of batches has no length".to_owned()))
    }

    fn len_up_to(&self, most: usize) -> Result<usize> {
        let mut reading = self.reading.lock().unwrap_or_else(PoisonError::into_inner);
        reading.read_up_to(most, self.epoch)?;
        Ok(reading.batches_read.min(most))
    }

    fn batch(&self, number: usize, seed: u64, epoch: u64) -> Result<Vec<Sample>> {
        let mut reading = self.reading.lock().unwrap_or_else(PoisonError::into_inner);
        if number < reading.first_kept() {
            *reading = Reading::new((self.open)());
        }
        reading.read_up_to(number + 1, self.epoch)?;
        let batch = reading.kept.get(number - reading.first_kept());
        let batch = batch.map(|(start, indices)| Sample::run(indices, seed, epoch, *start));
        batch.ok_or_else(|| Error::Invalid(format!("the stream has no batch {number} when it is read again")))
    }

    fn population(&self) -> Result<Arc<Population>> {
        Err(Error::Invalid("a stream of batches has no known samples to replace a bad one by".to_owned()))
    }
}

impl fmt::Debug for Streamed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Streamed(epoch {})", self.epoch)
    }
}
