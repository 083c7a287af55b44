use crate::{BadSample, BoxError, Error, Result, Sample, catch_panic};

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
    /// Another sample of the data set takes the row. It is drawn from the bad one's random stream.
    Replace { budget: usize },
    /// The row's numbers are zero. Items that are not numbers are replaced.
    Zero { budget: usize },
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
        policy: BadSamples,
        len: usize,
        row: usize,
        sample: Sample,
        mut make: impl FnMut(&Sample) -> Result<T, BoxError>,
    ) -> Result<Outcome<T>> {
        let cause = match catch_panic(|| make(&sample)) {
            Ok(value) => return Ok(Outcome::Good(value)),
            Err(cause) if policy == BadSamples::Fail => return Err(Error::Sample { index: sample.index, cause }),
            Err(cause) => cause,
        };
        // Filler repeats a sample that is reported in its own turn.
        if !sample.filler {
            self.reports.push(BadSample { index: sample.index, row, message: cause.to_string() });
        }
        if let BadSamples::Zero { .. } = policy {
            let mut blank = sample;
            blank.filler = true;
            self.rows.push((row, blank));
            return Ok(Outcome::Blank(cause));
        }
        let (substitute, value) = substitute(sample, len, cause, make)?;
        self.rows.push((row, substitute));
        Ok(Outcome::Good(value))
    }
}

/// The first good sample in the chain that `bad` starts.
pub(crate) fn substitute<T>(
    bad: Sample,
    len: usize,
    cause: BoxError,
    mut make: impl FnMut(&Sample) -> Result<T, BoxError>,
) -> Result<(Sample, T)> {
    std::iter::successors(Some(bad.substitute(len)), |sample| Some(sample.substitute(len)))
        .take(SUBSTITUTE_TRIES)
        .find_map(|sample| Some((sample, catch_panic(|| make(&sample)).ok()?)))
        .ok_or_else(|| Error::Sample {
            index: bad.index,
            cause: format!("{cause} (and all {SUBSTITUTE_TRIES} samples drawn to replace it failed too)").into(),
        })
}
