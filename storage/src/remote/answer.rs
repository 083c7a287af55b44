//! What any kind of server gives for a range.

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

use super::setback::Setback;

pub(super) struct Answer {
    /// Where the body starts in the object. It may end before the range does.
    pub start: u64,
    /// That of the whole object.
    pub size: u64,
    /// The ETag, or else the time of the last change.
    pub tag: Option<String>,
    pub body: BoxStream<'static, Result<Bytes, Setback>>,
}

impl Answer {
    /// For a range that starts past the end. A server need not tell the size then.
    pub fn past_the_end(start: u64) -> Self {
        Self { start, size: 0, tag: None, body: stream::empty().boxed() }
    }

    /// Keeps a value until the body is dropped.
    pub fn holding(self, held: impl Send + 'static) -> Self {
        let body = self.body.inspect(move |_| _ = &held).boxed();
        Self { body, ..self }
    }
}
