use std::ops::Range;

use crate::object::{Backing, Object};
use crate::remote::Announced;

/// Ranges of remote objects that will be read. What is fetched of them stays in memory until this is dropped, which also
/// cancels the rest.
///
/// A range is fetched once it is [started](Self::start), in one request with any announced ranges that adjoin it. So
/// announcing far ahead, and starting less far, makes few large requests where the order allows them.
#[derive(Default)]
pub struct Ahead {
    ranges: Vec<Announced>,
    bytes: u64,
}

impl Ahead {
    /// Announces a range. One of a file is passed over.
    pub fn add(&mut self, object: &Object, range: Range<u64>) {
        let range = range.start..range.end.min(object.size());
        if let (Backing::Remote(object), false) = (object.backing(), range.is_empty()) {
            self.bytes += range.end - range.start;
            self.ranges.extend(object.announce(range));
        }
    }

    /// The bytes of all ranges.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Queues the requests, without waiting.
    pub fn start(&self) {
        self.ranges.iter().for_each(Announced::start);
    }
}
