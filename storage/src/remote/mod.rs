//! Objects on servers.
//!
//! Requests block, on threads of our own, since tokio's runtime cannot be used after a fork. `object_store` finds the
//! credentials and signs.

mod agent;
mod aws;
mod body;
mod cache;
mod client;
mod connector;
mod fetcher;
mod google;
mod listing;
mod object;
mod per_process;
mod version;
mod want;

use std::sync::Arc;
use std::{fmt, io};

use crate::address::Url;
use crate::options::Options;
use client::Target;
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
        Ok(RemoteObject::open(Arc::clone(&self.0), Target::of(url))?)
    }

    /// The keys in a bucket that start with `prefix`. Unless `is_deep`, they have no further `/`.
    pub fn list(&self, url: Url<'_>, prefix: &str, is_deep: bool) -> io::Result<Vec<String>> {
        Ok(listing::keys(&self.0.get().fetcher()?.client, url, prefix, is_deep)?)
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.seed().fmt(f)
    }
}
