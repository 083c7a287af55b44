use crate::error::require;
use crate::{Cursor, Error, Plan, Result};

const VERSION: u32 = 1;

/// All that is needed to go on after a stop. It is the same on all ranks, so one copy is enough.
///
/// With the `serde` feature it serializes as a map of its six fields, and that form is kept in every release.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct State {
    /// The version of this form, which is 1.
    pub version: u32,
    /// The seed, which a resumed plan takes over.
    pub seed: u64,
    /// The epoch of the next step.
    pub epoch: u64,
    /// The [`position`](Cursor::position) of the next step.
    pub cursor: i64,
    /// Describes the data set.
    pub dataset: String,
    /// Describes the sampler.
    pub sampler: String,
}

impl Plan {
    /// The state at a cursor. `dataset` is any text that tells this data set from others.
    pub fn state(&self, cursor: Cursor, dataset: &str) -> State {
        let (dataset, sampler) = (dataset.to_owned(), self.to_string());
        State { version: VERSION, seed: self.seed, epoch: cursor.epoch, cursor: cursor.position, dataset, sampler }
    }

    /// Takes over the seed of a state and returns its cursor. Batch size, ranks and last-batch policy may have changed;
    /// another version, data set or sampler is refused.
    pub fn resume(&mut self, state: &State, dataset: &str) -> Result<Cursor> {
        for (what, saved, current) in [
            ("version", state.version.to_string(), VERSION.to_string()),
            ("the data set", state.dataset.clone(), dataset.to_owned()),
            ("the sampler", state.sampler.clone(), self.to_string()),
        ] {
            if saved != current {
                return Err(Error::Mismatch { what, saved, current });
            }
        }
        let cursor = Cursor { epoch: state.epoch, position: state.cursor };
        require(self.could_reach(cursor) && !self.is_past_any_step(cursor), || {
            format!("the state's cursor {} is no place in epoch {}", state.cursor, state.epoch)
        })?;
        self.seed = state.seed;
        Ok(cursor)
    }
}
