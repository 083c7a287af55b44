//! One version of a remote object. Every answer is checked against it, so no read mixes two.

use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use twox_hash::XxHash3_64;
use ureq::Body;
use ureq::http::Response;

use super::client::{Client, Setback, Target, header};
use crate::failure::Failure;

/// Opening reads this much, since a signed URL may allow no HEAD request.
const START_LEN: u64 = 4096;

pub(super) struct Version {
    /// No other opening in this process has it.
    pub id: u64,
    /// A hash of the address, the size and the tag.
    pub key: u64,
    pub size: u64,
    /// The ETag, or else the time of the last change.
    pub tag: Option<String>,
    target: Target,
}

fn tag(response: &Response<Body>) -> Option<&str> {
    header(response, "etag").or_else(|| header(response, "last-modified"))
}

/// Where the body starts in the object, and the object's size.
fn extent(response: &Response<Body>, wanted: &Range<u64>) -> Result<(u64, u64), Failure> {
    let stated = || {
        let (range, size) = header(response, "content-range")?.strip_prefix("bytes ")?.split_once('/')?;
        Some((range.split_once('-').and_then(|(first, _)| first.parse().ok()), size.parse().ok()?))
    };
    let whole = header(response, "content-length").and_then(|len| len.parse().ok());
    match (response.status().as_u16(), stated(), whole) {
        (206, Some((Some(start), size)), _) => Ok((start, size)),
        (416, stated, _) => Ok((wanted.start, stated.map_or(0, |(_, size)| size))),
        (200, _, Some(size)) if wanted.start == 0 && size <= wanted.end => Ok((0, size)),
        _ => Err(Failure::new(
            ErrorKind::Unsupported,
            "the server does not serve ranges of it; use one that does, such as nginx, or download the file",
        )),
    }
}

impl Version {
    /// It also gives the object's first bytes.
    pub fn open(client: &Client, target: Target) -> Result<(Self, Vec<u8>), Failure> {
        static OPENINGS: AtomicU64 = AtomicU64::new(0);
        let wanted = 0..START_LEN;
        let (size, tag, start) = client.retrying(|| {
            let mut response = client.get(&target, Some(&wanted))?;
            let (_, size) = extent(&response, &wanted)?;
            let mut start = Vec::new();
            if size > 0 {
                let read = response.body_mut().as_reader().take(START_LEN + 1).read_to_end(&mut start);
                read.map_err(|error| Setback::Passing(error.to_string()))?;
            }
            if start.len() as u64 != size.min(START_LEN) {
                return Err(Setback::Passing("the answer has the wrong length".to_owned()));
            }
            Ok((size, tag(&response).map(str::to_owned), start))
        })?;
        let mut identity = format!("{}\n{size}\n{}\n", target.identity(), tag.as_deref().unwrap_or("")).into_bytes();
        identity.extend(&start);
        let id = OPENINGS.fetch_add(1, Ordering::Relaxed);
        let key = XxHash3_64::oneshot(&identity);
        Ok((Self { id, key, size, tag, target }, start))
    }

    /// With no tag, nothing would tell a later run that the cached bytes are old.
    pub fn may_be_cached(&self) -> bool {
        self.tag.is_some()
    }

    pub fn request(&self, client: &Client, range: &Range<u64>) -> Result<Body, Setback> {
        let response = client.get(&self.target, Some(range))?;
        let (start, size) = extent(&response, range)?;
        if size != self.size || tag(&response) != self.tag.as_deref() {
            let reason = "the object has been replaced since it was opened; open it again";
            return Err(Failure::new(ErrorKind::Other, reason).into());
        }
        if start != range.start {
            return Err(Setback::Passing("the server answers with another range".to_owned()));
        }
        Ok(response.into_body())
    }
}
