//! One version of a remote object. Every answer is checked against it, so no read mixes two.

use std::io::ErrorKind;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::answer::Answer;
use super::client::{Client, Target};
use super::setback::Setback;
use crate::failure::Failure;

pub(super) struct Version {
    /// No other opening in this process has it.
    pub id: u64,
    /// A hash of the address, the size, the tag and the first bytes.
    pub key: u64,
    pub size: u64,
    /// The ETag, or else the time of the last change.
    pub tag: Option<String>,
    target: Target,
}

/// A server that compresses marks one ETag as weak in some answers and not in others.
fn strong(tag: Option<&str>) -> Option<&str> {
    tag.map(|tag| tag.trim_start_matches("W/"))
}

impl Version {
    /// That of a first answer. It has no key yet.
    pub fn of(target: Target, answer: &Answer) -> Self {
        static OPENINGS: AtomicU64 = AtomicU64::new(0);
        let tag = strong(answer.tag.as_deref()).map(str::to_owned);
        Self { id: OPENINGS.fetch_add(1, Ordering::Relaxed), key: 0, size: answer.size, tag, target }
    }

    /// With no tag, nothing would tell a later run that the cached bytes are old.
    pub fn may_be_cached(&self) -> bool {
        self.tag.is_some()
    }

    pub fn request(&self, client: &Client, range: &Range<u64>) -> Result<Answer, Setback> {
        let answer = client.get(&self.target, range)?;
        if answer.size != self.size || strong(answer.tag.as_deref()) != self.tag.as_deref() {
            let reason = "the object has been replaced since it was opened; open it again";
            return Err(Failure::new(ErrorKind::Other, reason).into());
        }
        if answer.start != range.start {
            return Err(Setback::Passing("the server answers with another range".to_owned()));
        }
        Ok(answer)
    }
}
