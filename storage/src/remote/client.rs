//! One way to ask any kind of server.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::answer::Answer;
use super::bucket::Bucket;
use super::hub::{Hub, HubFile};
use super::setback::Setback;
use super::settings::Settings;
use super::transport::{Pace, Transport};
use super::web::{Address, Web};
use crate::address::{HUB, Url};
use crate::failure::Failure;

pub(super) const MAX_LISTED: usize = 1_000_000;

pub(super) fn too_many_listed() -> Failure {
    Failure::new(
        ErrorKind::InvalidInput,
        format!("more than {MAX_LISTED} names start like this; give them with braces"),
    )
}

/// An object on a server. It is plain data, so it can be used after a fork.
pub(super) enum Target {
    Web(Address),
    Hub(HubFile),
    Bucket { scheme: &'static str, name: String, key: String },
}

/// The same for any signed form of an address, and for any name of a commit. The cache goes by it.
pub(super) fn identity(url: Url<'_>, target: &Target) -> String {
    const IN_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');
    match target {
        Target::Web(_) => format!("{}://{}", url.scheme, url.place),
        Target::Hub(file) => file.identity.clone(),
        Target::Bucket { scheme, name, key } => format!("{scheme}://{name}/{}", utf8_percent_encode(key, IN_KEY)),
    }
}

pub(super) struct Client {
    pub pace: Arc<Pace>,
    web: OnceLock<Result<Web, Failure>>,
    hub: Hub,
    buckets: Mutex<HashMap<(&'static str, String), Arc<Bucket>>>,
}

impl Client {
    pub fn new(patience: Duration) -> Result<Self, Failure> {
        let pace = Arc::new(Pace::new(patience)?);
        Ok(Self { pace, web: OnceLock::new(), hub: Hub::default(), buckets: Mutex::default() })
    }

    pub fn target(&self, url: Url<'_>) -> Result<Target, Failure> {
        let Url { scheme, user, place, query } = url;
        let (name, key) = url.split();
        Ok(match scheme {
            HUB => Target::Hub(self.hub.file(self.web()?, url)?),
            _ if url.is_bucket() => Target::Bucket { scheme, name: name.to_owned(), key: key.to_owned() },
            _ => Target::Web(Address::parse(&format!("{scheme}://{user}{place}{query}"))?),
        })
    }

    /// One attempt.
    pub fn get(&self, target: &Target, range: &Range<u64>) -> Result<Answer, Setback> {
        let connection = self.pace.network.connection()?;
        let answer = match target {
            Target::Web(address) => self.web()?.get(address, range, None),
            Target::Hub(file) => file.get(self.web()?, range),
            Target::Bucket { scheme, name, key } => self.bucket(scheme, name)?.get(key, range),
        };
        Ok(answer?.holding(connection))
    }

    pub fn list(&self, url: Url<'_>, prefix: &str, is_deep: bool) -> Result<Vec<String>, Failure> {
        match url.scheme {
            HUB => self.hub.list(self.web()?, url, prefix, is_deep),
            scheme => self.bucket(scheme, url.split().0)?.list(prefix, is_deep),
        }
    }

    pub fn is_known_absent(&self, url: Url<'_>) -> bool {
        url.scheme == HUB && self.web().is_ok_and(|web| self.hub.is_known_absent(web, url))
    }

    pub fn commit_of(&self, url: Url<'_>) -> Result<Option<String>, Failure> {
        self.hub.commit_of(self.web()?, url)
    }

    fn web(&self) -> Result<&Web, Failure> {
        let web = self.web.get_or_init(|| Transport::new(&self.pace, &Settings::of_curl()).map(Web::new));
        web.as_ref().map_err(Failure::clone)
    }

    fn bucket(&self, scheme: &'static str, name: &str) -> Result<Arc<Bucket>, Failure> {
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (scheme, name.to_owned());
        if let Some(known) = buckets.get(&key) {
            return Ok(Arc::clone(known));
        }
        let bucket = Arc::new(Bucket::new(&self.pace, scheme, name)?);
        Ok(Arc::clone(buckets.entry(key).or_insert(bucket)))
    }
}
