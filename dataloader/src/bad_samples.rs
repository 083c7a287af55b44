use std::sync::Arc;

use sampler::Population;

use crate::this_thread::take_request_to_fail;
use crate::{BadSample, BoxError, Error, Outage, Result, Sample, catch_panic};

/// With half of a data set bad, all of these fail once in 2^64 times.
const SUBSTITUTE_TRIES: usize = 64;

/// What happens when a sample fails or panics.
///
/// Both ways of going on keep the batch full, mark the row as filler and list the sample in [`Batch::bad_samples`](crate::Batch::bad_samples).
/// Their `budget` is how many bad samples one loader accepts in an epoch; a batch with one more is an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
#[allow(missing_docs, reason = "`budget` is explained above")]
pub enum BadSamples {
    /// The error takes the place of the batch.
    #[default]
    Fail,
    /// Another of the sampler's own samples takes the row. It is drawn from the bad one's random stream.
    Replace { budget: usize },
    /// The row's numbers are zero. Items that are not numbers are replaced.
    Zero { budget: usize },
}

/// What a task does about its bad samples.
#[derive(Clone)]
pub(crate) struct Recovery {
    pub policy: BadSamples,
    /// Where substitutes come from. It is `None` if the policy is to fail.
    pub population: Option<Arc<Population>>,
}

/// What became of the rows that failed in one task.
#[derive(Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Repairs {
    pub rows: Vec<(usize, Sample)>,
    pub reports: Vec<BadSample>,
}

pub(crate) enum Outcome<T> {
    Good(T),
    /// The row must be zeroed. The error is for a caller that cannot do so.
    Blank(BoxError),
}

/// Gives the cause back if it is the sample's own fault.
fn within_row(index: usize, cause: BoxError) -> Result<BoxError> {
    let fails_batch = take_request_to_fail();
    match cause.downcast::<Outage>() {
        Ok(outage) => Err(Error::Unavailable { index, cause: outage.0 }),
        Err(cause) if fails_batch => Err(Error::Sample { index, cause }),
        Err(cause) => Ok(cause),
    }
}

impl Repairs {
    /// Puts the samples that took the rows into those of the whole batch.
    pub fn apply(&self, samples: &mut [Sample]) {
        for &(row, sample) in &self.rows {
            if let Some(place) = samples.get_mut(row) {
                *place = sample;
            }
        }
    }

    /// Makes one row under a policy.
    pub fn attempt<T>(
        &mut self,
        recovery: &Recovery,
        len: usize,
        row: usize,
        sample: Sample,
        mut make: impl FnMut(&Sample) -> Result<T, BoxError>,
    ) -> Result<Outcome<T>> {
        let cause = match catch_panic(|| make(&sample)) {
            Ok(value) => return Ok(Outcome::Good(value)),
            Err(cause) => within_row(sample.index, cause)?,
        };
        if recovery.policy == BadSamples::Fail {
            return Err(Error::Sample { index: sample.index, cause });
        }
        // Filler repeats a sample that is reported in its own turn.
        if !sample.filler {
            self.reports.push(BadSample { index: sample.index, row, message: cause.to_string() });
        }
        if let BadSamples::Zero { .. } = recovery.policy {
            let mut blank = sample;
            blank.filler = true;
            self.rows.push((row, blank));
            return Ok(Outcome::Blank(cause));
        }
        let (substitute, value) = recovery.substitute(sample, len, cause, make)?;
        self.rows.push((row, substitute));
        Ok(Outcome::Good(value))
    }
}

impl Recovery {
    /// The first good sample in the chain that `bad` starts, in a data set of `len`.
    pub fn substitute<T>(
        &self,
        bad: Sample,
        len: usize,
        cause: BoxError,
        mut make: impl FnMut(&Sample) -> Result<T, BoxError>,
    ) -> Result<(Sample, T)> {
        let next = |sample: &Sample| Some(self.population.as_ref()?.substitute(sample));
        for sample in std::iter::successors(next(&bad), next).take(SUBSTITUTE_TRIES).filter(|sample| sample.index < len)
        {
            match catch_panic(|| make(&sample)) {
                Ok(value) => return Ok((sample, value)),
                Err(cause) => drop(within_row(sample.index, cause)?),
            }
        }
        Err(Error::Sample {
            index: bad.index,
            cause: format!("{cause} (and all {SUBSTITUTE_TRIES} samples drawn to replace it failed too)").into(),
        })
    }
}
