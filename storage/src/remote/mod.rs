//! Objects on servers.
//!
//! `reqwest` speaks HTTP, and `object_store` the protocols of buckets. Their connections run on a runtime that each process
//! makes for itself. Our own threads wait for them, so all that is built on top is plain blocking code.

mod answer;
mod body;
mod bucket;
mod cache;
mod client;
mod environment;
mod fetcher;
mod hub;
mod network;
mod object;
mod per_process;
mod retries;
mod setback;
mod settings;
mod transport;
mod version;
mod want;
mod web;

use std::sync::Arc;
use std::{fmt, io};

use crate::address::Url;
use crate::options::Options;
use fetcher::Session;
pub(crate) use object::{Announced, RemoteObject};
use per_process::PerProcess;

#[derive(Clone)]
pub(crate) struct Remote(Arc<PerProcess<Options, Session>>);

impl Remote {
    pub fn new(mut options: Options) -> Self {
        options.cache = options.cache.map(|folder| std::path::absolute(&folder).unwrap_or(folder));
        Self(Arc::new(PerProcess::new(options, Session::new)))
    }

    pub fn open(&self, url: Url<'_>) -> io::Result<RemoteObject> {
        Ok(RemoteObject::open(Arc::clone(&self.0), url)?)
    }

    /// The keys in a bucket or a repository that start with `prefix`. Unless `is_deep`, they have no further `/`.
    pub fn list(&self, url: Url<'_>, prefix: &str, is_deep: bool) -> io::Result<Vec<String>> {
        Ok(self.0.get().fetcher()?.client.list(url, prefix, is_deep)?)
    }

    /// Whether it is plain without a request of its own that an object does not exist.
    pub fn is_known_absent(&self, url: Url<'_>) -> bool {
        self.0.get().fetcher().is_ok_and(|fetcher| fetcher.client.is_known_absent(url))
    }

    /// The commit that an address of the Hub's means now, if the Hub tells it.
    pub fn commit_of(&self, url: Url<'_>) -> io::Result<Option<String>> {
        Ok(self.0.get().fetcher()?.client.commit_of(url)?)
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.seed().fmt(f)
    }
}
