//! When to try again. `object_store`'s own retries are off, since they keep no pause that a server asks for.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use super::setback::Setback;
use super::transport::Pace;
use crate::failure::Failure;
use crate::waiting::{POLL, should_give_up};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_OWN_PAUSE: Duration = Duration::from_secs(4);

/// A server that asks for more has an outage.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// So many of a server's pauses in a row, after which it answers no request, are an outage too.
const MOST_PAUSES_IN_VAIN: u32 = 3;

/// A wrong address should not take as long to show as an outage may last.
const PATIENCE_AT_FIRST: Duration = Duration::from_secs(10);

/// Counts the setbacks since the last progress.
pub(super) struct Retries<'a> {
    pace: &'a Pace,
    is_wanted: &'a dyn Fn() -> bool,
    patience: Duration,
    since: Instant,
    own_pause: Duration,
    pauses_in_vain: u32,
    /// The storage's successes when the latest pause began.
    successes: u64,
}

/// For what is done in opening.
pub(super) fn retrying<T>(pace: &Pace, mut attempt: impl FnMut() -> Result<T, Setback>) -> Result<T, Failure> {
    let mut retries = Retries { patience: pace.patience.min(PATIENCE_AT_FIRST), ..Retries::new(pace, &|| true) };
    loop {
        match attempt() {
            Ok(done) => return Ok(done),
            Err(setback) => retries.after(setback)?,
        }
    }
}

impl<'a> Retries<'a> {
    pub fn new(pace: &'a Pace, is_wanted: &'a dyn Fn() -> bool) -> Self {
        let since = Instant::now();
        Self {
            pace,
            is_wanted,
            patience: pace.patience,
            since,
            own_pause: FIRST_PAUSE,
            pauses_in_vain: 0,
            successes: 0,
        }
    }

    pub fn progressed(&mut self) {
        self.since = Instant::now();
        self.own_pause = FIRST_PAUSE;
        self.pauses_in_vain = 0;
    }

    /// Pauses if it is worth trying again.
    pub fn after(&mut self, setback: Setback) -> Result<(), Failure> {
        let patience = match setback {
            Setback::Lasting(failure) => return Err(failure),
            Setback::Refused(refusal) => return Err(Failure::new(refusal.kind(), refusal.to_string())),
            Setback::Paused { reason, pause } => return self.keep_pause(&reason, pause),
            Setback::Slow => self.pace.patience,
            Setback::Passing(_) | Setback::NoCredentials(_) => self.patience,
        };
        let Some(left) = patience.checked_sub(self.since.elapsed()) else {
            return Err(self.outage(&setback.to_string()));
        };
        // Requests that failed together should not come back together.
        let pause = self.own_pause.mul_f32(0.5 + fastrand::f32() / 2.0);
        self.own_pause = (self.own_pause * 2).min(LONGEST_OWN_PAUSE);
        self.sleep(pause.min(left))
    }

    /// It does not count against the patience, as long as the server keeps its word.
    fn keep_pause(&mut self, reason: &str, pause: Duration) -> Result<(), Failure> {
        if pause > LONGEST_PAUSE {
            let seconds = pause.as_secs();
            return Err(Failure::new(ErrorKind::Other, format!("{reason}, and asks for a pause of {seconds} s")));
        }
        if self.pace.successes() != std::mem::replace(&mut self.successes, self.pace.successes()) {
            self.progressed();
        }
        if self.pauses_in_vain >= MOST_PAUSES_IN_VAIN && self.since.elapsed() >= self.patience {
            return Err(self.outage(reason));
        }
        self.sleep(pause)?;
        if self.pauses_in_vain == 0 {
            self.since = Instant::now();
        }
        self.pauses_in_vain += 1;
        Ok(())
    }

    fn outage(&self, reason: &str) -> Failure {
        let seconds = self.since.elapsed().as_secs_f32();
        Failure::new(ErrorKind::Other, format!("{reason}, after trying for {seconds:.0} s"))
    }

    fn sleep(&self, pause: Duration) -> Result<(), Failure> {
        let start = Instant::now();
        while let Some(left) = pause.checked_sub(start.elapsed()) {
            std::thread::sleep(left.min(POLL));
            if should_give_up() || !(self.is_wanted)() {
                return Err(Failure::interrupted());
            }
        }
        Ok(())
    }
}
