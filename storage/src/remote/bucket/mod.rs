//! The buckets of S3, Google and Azure, through `object_store`.
//!
//! Without credentials in the environment a bucket is first asked unsigned. So a public one never waits for the machine's
//! own role, which only a refusal makes us look for.

mod aws;
mod aws_keys;
mod azure;
mod connector;
mod google;

use std::io::ErrorKind;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::{StreamExt, TryStreamExt};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore};
use reqwest::StatusCode;

use super::answer::Answer;
use super::client::{MAX_LISTED, too_many_listed};
use super::retries::retrying;
use super::setback::{Refusal, Setback, header};
use super::transport::Pace;
use crate::failure::Failure;
use connector::setback_of;

trait Store: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Store for T {}

/// What differs between the clouds.
trait Service: Send + Sync {
    fn signing(&self) -> Signing;

    /// `region` is what the bucket itself has said, if it has.
    fn store(&self, signs: bool, region: Option<&str>) -> object_store::Result<Arc<dyn Store>>;
}

#[derive(Clone, Copy, PartialEq)]
enum Signing {
    Always,
    AfterRefusal,
    Never,
}

#[derive(Clone)]
struct Way {
    store: Arc<dyn Store>,
    signs: bool,
    region: Option<String>,
}

pub(super) struct Bucket {
    pace: Arc<Pace>,
    service: Box<dyn Service>,
    /// The way that has worked last.
    way: Mutex<Way>,
}

impl Bucket {
    pub fn new(pace: &Arc<Pace>, scheme: &str, name: &str) -> Result<Self, Failure> {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._$".contains(&byte)) {
            return Err(Failure::new(ErrorKind::InvalidInput, "that is no name of a bucket"));
        }
        let service: Box<dyn Service> = match scheme {
            "s3" => Box::new(aws::Aws::new(pace, name)?),
            "gs" => Box::new(google::Google::new(pace, name)?),
            _ => Box::new(azure::Azure::new(pace, name)?),
        };
        let way = new_way(&*service, service.signing() == Signing::Always, None)?;
        Ok(Self { pace: Arc::clone(pace), service, way: Mutex::new(way) })
    }

    pub fn get(&self, key: &str, range: &Range<u64>) -> Result<Answer, Setback> {
        let path = Path::parse(key).map_err(|error| Failure::new(ErrorKind::InvalidInput, error.to_string()))?;
        let options = || GetOptions { range: Some(range.clone().into()), ..GetOptions::default() };
        let found = match self.ask(async |store| store.get_opts(&path, options()).await) {
            Err(Setback::Refused(refusal)) if refusal.status == StatusCode::RANGE_NOT_SATISFIABLE => {
                return Ok(Answer::past_the_end(range.start));
            }
            found => found?,
        };
        // The library gives the start of time for a missing header.
        let modified = Some(found.meta.last_modified).filter(|time| time.timestamp() != 0);
        Ok(Answer {
            start: found.range.start,
            size: found.meta.size,
            tag: found.meta.e_tag.clone().or(modified.map(|time| time.to_string())),
            body: found.into_stream().map_err(|error| Setback::Passing(setback_of(&error).to_string())).boxed(),
        })
    }

    pub fn list(&self, prefix: &str, is_deep: bool) -> Result<Vec<String>, Failure> {
        let mut keys = Vec::new();
        let mut options = PaginatedListOptions { delimiter: (!is_deep).then(|| "/".into()), ..Default::default() };
        loop {
            let list = async |store: &dyn Store| store.list_paginated(Some(prefix), options.clone()).await;
            let page = retrying(&self.pace, || self.ask(list))
                .map_err(|failure| Failure::new(failure.kind, format!("the listing fails: {failure}")))?;
            keys.extend(page.result.objects.into_iter().map(|object| object.location.to_string()));
            if keys.len() > MAX_LISTED {
                return Err(too_many_listed());
            }
            match page.page_token.filter(|token| !token.is_empty()) {
                None => return Ok(keys),
                token if token == options.page_token => {
                    return Err(Failure::new(ErrorKind::InvalidData, "the listing repeats one page"));
                }
                token => options.page_token = token,
            }
        }
    }

    /// One attempt, in the region that the bucket names, and signed if that is needed. Since a way is kept only once it has
    /// worked, a look-up of credentials that has failed is made again the next time.
    fn ask<T>(&self, call: impl AsyncFn(&dyn Store) -> object_store::Result<T>) -> Result<T, Setback> {
        let latest = || self.way.lock().unwrap_or_else(PoisonError::into_inner);
        let mut way = latest().clone();
        let mut has_moved = false;
        let mut unsigned_refusal: Option<Setback> = None;
        loop {
            let outcome = self.pace.wait(async { call(&*way.store).await.map_err(|error| setback_of(&error)) });
            let refusal = outcome.as_ref().err().and_then(Setback::refusal);
            let is_denied = refusal.is_some_and(|refusal| refusal.kind() == ErrorKind::PermissionDenied);
            if let Some(region) = refusal.and_then(other_region).filter(|_| !has_moved) {
                way = new_way(&*self.service, way.signs, Some(region.to_owned()))?;
                has_moved = true;
            } else if !way.signs && (is_denied || refusal.is_some_and(azure::hides_a_container)) {
                let Err(refused) = outcome else { unreachable!("it is a refusal") };
                if self.service.signing() == Signing::Never {
                    return Err(refused.advised("no credentials were found"));
                }
                way = new_way(&*self.service, true, way.region).map_err(|why| refused.clone().advised(&why.reason))?;
                unsigned_refusal = Some(refused);
            } else if let (Err(why @ (Setback::NoCredentials(_) | Setback::Slow)), Some(refused)) =
                (&outcome, unsigned_refusal)
            {
                return Err(refused.advised(&why.to_string()));
            } else {
                if outcome.is_ok() || refusal.is_some() {
                    *latest() = way;
                }
                return outcome;
            }
        }
    }
}

fn new_way(service: &dyn Service, signs: bool, region: Option<String>) -> Result<Way, Failure> {
    let unusable = |error| Failure::new(ErrorKind::InvalidInput, connector::no_credentials(&error));
    Ok(Way { store: service.store(signs, region.as_deref()).map_err(unusable)?, signs, region })
}

fn other_region(refusal: &Refusal) -> Option<&str> {
    let region = header(&refusal.headers, "x-amz-bucket-region")?;
    (matches!(refusal.status.as_u16(), 301 | 307 | 400) && aws::is_region(region)).then_some(region)
}
