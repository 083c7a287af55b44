//! The one way in which long work tells how far it has come, and is stopped.

use std::fmt;

/// Hears how far long work has come, and can stop it.
///
/// ```
/// use storage::Progress;
///
/// let only_half = Progress::new(&|done, total| done < total / 2);
/// assert!(only_half.report(1, 10).is_ok() && only_half.report(5, 10).is_err());
/// ```
#[derive(Clone, Copy)]
pub struct Progress<'a>(&'a (dyn Fn(u64, u64) -> bool + Sync));

/// The error of work that its [`Progress`] has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("interrupted")]
pub struct Stopped;

impl<'a> Progress<'a> {
    /// For work that nobody watches.
    pub const NONE: Self = Self(&|_, _| true);

    /// `goes_on` gets what is done and the total, in any one unit and perhaps from several threads. It stops the work by
    /// returning `false`.
    pub fn new(goes_on: &'a (dyn Fn(u64, u64) -> bool + Sync)) -> Self {
        Self(goes_on)
    }

    /// Tells how far the work has come, and fails if it is to stop.
    pub fn report(self, done: u64, total: u64) -> Result<(), Stopped> {
        if self.0(done, total) { Ok(()) } else { Err(Stopped) }
    }

    /// As [`report`](Self::report), for work that counts items.
    pub fn report_items(self, done: usize, total: usize) -> Result<(), Stopped> {
        self.report(done as u64, total as u64)
    }

    /// Runs one of `parts` equal parts of the work, with a progress of its own that counts into this one.
    pub fn part<T>(self, part: usize, parts: usize, work: impl FnOnce(Progress<'_>) -> T) -> T {
        const STEPS: u64 = 1000;
        work(Progress(&|done, total| {
            let steps = (STEPS as f64 * done as f64 / total.max(1) as f64) as u64;
            self.0(part as u64 * STEPS + steps.min(STEPS), parts as u64 * STEPS)
        }))
    }
}

impl fmt::Debug for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}
