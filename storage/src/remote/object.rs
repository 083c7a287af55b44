//! Reading a remote object: from what was announced, from what this thread read last, or from the server.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock, PoisonError};
use std::{fmt, io};

use twox_hash::XxHash3_64;

use super::body::RangeBody;
use super::client::{Client, identity};
use super::fetcher::{Fetcher, MAX_REQUEST_LEN, Session};
use super::per_process::PerProcess;
use super::retries::retrying;
use super::version::Version;
use super::want::Want;
use crate::address::Url;
use crate::failure::Failure;
use crate::options::Options;

/// Opening reads this much, since a signed URL may allow no HEAD request.
const START_LEN: u64 = 4096;

const MIN_REQUEST_LEN: u64 = 4096;

/// A read that starts within this after the last request goes on in the same direction.
const MAX_STEP: u64 = 1 << 20;

const KEPT_CHUNK_LEN: u64 = 2 << 20;
const MAX_KEPT_CHUNKS: usize = 128;

thread_local! {
    /// The last read of this thread that nobody had announced. It has its bytes, so it takes no lock.
    static LATEST: RefCell<Option<Arc<Want>>> = const { RefCell::new(None) };
}

pub(crate) struct RemoteObject {
    version: Arc<Version>,
    sessions: Arc<PerProcess<Options, Session>>,
    first_failure: OnceLock<Failure>,
}

pub(crate) struct Announced(Arc<Fetcher>, Arc<Want>);

impl Announced {
    pub fn start(&self) {
        self.0.start(&self.1, false);
    }
}

/// Copies what a want has of `buffer`, and gives the count.
fn copy(want: &Want, bytes: &[u8], buffer: &mut [u8], offset: u64) -> usize {
    let bytes = &bytes[(offset - want.range.start) as usize..];
    let count = bytes.len().min(buffer.len());
    buffer[..count].copy_from_slice(&bytes[..count]);
    count
}

/// It also gives the object's first bytes.
fn open_version(client: &Client, url: Url<'_>) -> Result<(Version, Vec<u8>), Failure> {
    let target = client.target(url)?;
    let address = identity(url, &target);
    let answer = retrying(&client.pace, || client.get(&target, &(0..START_LEN)))?;
    let mut version = Version::of(target, &answer);
    let len = version.size.min(START_LEN);
    let start = RangeBody::new(client, &version, 0..len, &|| true).starting_with(answer).read_to(len)?;
    let facts = format!("{address}\n{}\n{}\n", version.size, version.tag.as_deref().unwrap_or(""));
    version.key = XxHash3_64::oneshot(&[facts.as_bytes(), &start].concat());
    Ok((version, start))
}

impl RemoteObject {
    pub(super) fn open(sessions: Arc<PerProcess<Options, Session>>, url: Url<'_>) -> Result<Self, Failure> {
        let fetcher = sessions.get().fetcher()?;
        let (version, start) = open_version(&fetcher.client, url)?;
        if let Some(cache) = &fetcher.cache {
            cache.admit(&version);
        }
        let version = Arc::new(version);
        let want = Want::new(&version, 0..start.len() as u64);
        want.settle(Ok(start));
        LATEST.set(Some(want));
        Ok(Self { version, sessions, first_failure: OnceLock::new() })
    }

    pub fn size(&self) -> u64 {
        self.version.size
    }

    pub fn revision(&self) -> u64 {
        self.version.key
    }

    pub fn identity(&self) -> Option<u64> {
        self.version.tag.is_some().then_some(self.version.key)
    }

    pub fn check(&self) -> io::Result<()> {
        self.first_failure.get().map_or(Ok(()), |failure| Err(failure.clone().into()))
    }

    pub fn announce(&self, range: Range<u64>) -> Option<Announced> {
        let fetcher = self.sessions.get().fetcher().ok()?;
        Some(Announced(Arc::clone(fetcher), fetcher.announce(&self.version, range)))
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if buffer.is_empty() || offset >= self.size() {
            return Ok(0);
        }
        self.read_within(buffer, offset).map_err(|failure| {
            self.first_failure.get_or_init(|| failure.clone());
            failure.into()
        })
    }

    fn read_within(&self, buffer: &mut [u8], offset: u64) -> Result<usize, Failure> {
        let fetcher = self.sessions.get().fetcher()?;
        if let Some(want) = fetcher.holder(&self.version, offset) {
            fetcher.start(&want, true);
            return Ok(copy(&want, want.wait()?, buffer, offset));
        }
        let latest = LATEST.take().filter(|latest| latest.version.id == self.version.id);
        let want = match latest {
            Some(latest) if latest.range.contains(&offset) => latest,
            latest => {
                let goes_on = |latest: &Arc<Want>| (latest.range.end..latest.range.end + MAX_STEP).contains(&offset);
                let grown = latest.filter(goes_on).map_or(0, |latest| (latest.len() * 4).min(MAX_REQUEST_LEN));
                let len = grown.max(buffer.len() as u64).max(MIN_REQUEST_LEN);
                let want = Want::new(&self.version, offset..offset.saturating_add(len).min(self.size()));
                fetcher.start(&want, true);
                want
            }
        };
        let count = copy(&want, want.wait()?, buffer, offset);
        LATEST.set(Some(want).filter(|want| want.len() <= MAX_REQUEST_LEN));
        Ok(count)
    }

    pub fn read_if_at_hand(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<bool> {
        let fetcher = self.sessions.get().fetcher()?;
        let version = &self.version;
        let end = offset.checked_add(buffer.len() as u64).filter(|&end| end <= self.size());
        let end = end.ok_or(io::ErrorKind::UnexpectedEof)?;
        let kept = || fetcher.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let chunk_at = |offset: u64| offset - offset % KEPT_CHUNK_LEN;
        if let Some(bytes) = fetcher.cache_for(version).and_then(|cache| cache.get(version, &(offset..end))) {
            let spot = (version.id, chunk_at(offset));
            let mut kept = kept();
            if kept.get(&spot).is_some_and(|want| want.bytes().is_some()) {
                kept.remove(&spot);
            }
            buffer.copy_from_slice(&bytes);
            return Ok(true);
        }
        while !buffer.is_empty() {
            let start = chunk_at(offset);
            let mut kept = kept();
            let Some(want) = kept.get(&(version.id, start)).filter(|want| !want.has_failed()).cloned() else {
                kept.remove(&(version.id, start));
                if kept.len() < MAX_KEPT_CHUNKS {
                    let want = Want::new(version, start..(start + KEPT_CHUNK_LEN).min(self.size()));
                    fetcher.start(kept.entry((version.id, start)).or_insert(want), false);
                }
                return Ok(false);
            };
            drop(kept);
            let Some(bytes) = want.bytes() else { return Ok(false) };
            let count = copy(&want, bytes, buffer, offset);
            buffer = &mut buffer[count..];
            offset += count as u64;
        }
        Ok(true)
    }
}

impl Drop for RemoteObject {
    fn drop(&mut self) {
        let _ = LATEST.try_with(|latest| latest.borrow_mut().take_if(|want| want.version.id == self.version.id));
    }
}

impl fmt::Debug for RemoteObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RemoteObject of {} bytes", self.size())
    }
}
