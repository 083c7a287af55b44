//! Single requests, which keep the pauses that their servers ask for.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use reqwest::{Request, Response, Url};

use super::network::Network;
use super::setback::{Refusal, Setback, rest_of_quota, retry_after};
use super::settings::Settings;
use crate::failure::Failure;

/// A connection may have died in silence, so another is tried long before the patience has run out.
const FIRST_TIMEOUT: Duration = Duration::from_secs(10);

const MOST_BYTES_OF_REFUSAL: usize = 1 << 16;

/// What all requests of one storage share.
pub(super) struct Pace {
    pub network: Arc<Network>,
    pub patience: Duration,
    /// In milliseconds. It grows if a server turns out to need longer.
    timeout: AtomicU64,
    successes: AtomicU64,
    /// For each [`quota_of`]: when it may be asked again, and why not before.
    pauses: Mutex<HashMap<String, (Instant, String)>>,
}

impl Pace {
    pub fn new(patience: Duration) -> Result<Self, Failure> {
        Ok(Self {
            network: Network::of_this_process()?,
            patience,
            timeout: AtomicU64::new(FIRST_TIMEOUT.as_millis() as u64),
            successes: AtomicU64::new(0),
            pauses: Mutex::default(),
        })
    }

    /// Waits for one step of a request.
    pub fn wait<T>(&self, step: impl Future<Output = Result<T, Setback>>) -> Result<T, Setback> {
        let timeout = self.timeout.load(Ordering::Relaxed);
        self.network.wait(Duration::from_millis(timeout).min(self.patience), step)?.unwrap_or_else(|| {
            self.timeout.fetch_max(timeout.saturating_mul(2), Ordering::Relaxed);
            Err(Setback::Slow)
        })
    }

    /// How many requests have been answered.
    pub fn successes(&self) -> u64 {
        self.successes.load(Ordering::Relaxed)
    }

    fn pauses(&self) -> MutexGuard<'_, HashMap<String, (Instant, String)>> {
        self.pauses.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check_pause(&self, url: &Url) -> Result<(), Setback> {
        let mut pauses = self.pauses();
        let now = Instant::now();
        pauses.retain(|_, (until, _)| *until > now);
        if pauses.is_empty() {
            return Ok(());
        }
        match pauses.get(&quota_of(url)) {
            Some((until, reason)) => Err(Setback::Paused { reason: reason.clone(), pause: *until - now }),
            None => Ok(()),
        }
    }

    fn pause(&self, url: &Url, pause: Duration, reason: String) {
        self.pauses().insert(quota_of(url), (Instant::now() + pause, reason));
    }
}

/// A server counts the calls of its API apart from its files.
fn quota_of(url: &Url) -> String {
    let folder = url.path().trim_start_matches('/').split_once('/').map_or("", |(first, _)| first);
    format!("{}/{folder}", url.origin().ascii_serialization())
}

#[derive(Clone)]
pub(super) struct Transport {
    pub pace: Arc<Pace>,
    pub http: reqwest::Client,
    advice_on_authorities: Arc<str>,
}

impl Transport {
    pub fn new(pace: &Arc<Pace>, settings: &Settings) -> Result<Self, Failure> {
        Ok(Self {
            pace: Arc::clone(pace),
            http: pace.network.client(settings)?,
            advice_on_authorities: settings.advice_on_authorities().into(),
        })
    }

    /// The answer is a success or a redirect.
    pub async fn send(&self, request: Request) -> Result<Response, Setback> {
        let url = request.url().clone();
        self.pace.check_pause(&url)?;
        let mut response = self.http.execute(request).await.map_err(|error| self.setback(&error))?;
        let status = response.status();
        let quota_pause = rest_of_quota(response.headers());
        if status.is_success() || status.is_redirection() {
            self.pace.successes.fetch_add(1, Ordering::Relaxed);
            if let Some(pause) = quota_pause {
                self.pace.pause(&url, pause, "the server's quota of requests is used up".to_owned());
            }
            return Ok(response);
        }
        let body = start_of_body(&mut response, MOST_BYTES_OF_REFUSAL).await.unwrap_or_default();
        let refusal = Refusal::new(status, std::mem::take(response.headers_mut()), &String::from_utf8_lossy(&body));
        if !refusal.is_passing() {
            return Err(Setback::Refused(refusal));
        }
        let reason = refusal.to_string();
        let Some(pause) = quota_pause.or(retry_after(&refusal.headers)).filter(|pause| !pause.is_zero()) else {
            return Err(Setback::Passing(reason));
        };
        self.pace.pause(&url, pause, reason.clone());
        Err(Setback::Paused { reason, pause })
    }

    pub fn setback(&self, error: &reqwest::Error) -> Setback {
        Setback::of_connection(error, &self.advice_on_authorities)
    }
}

/// All of it, or a little more than `limit` bytes.
pub(super) async fn start_of_body(response: &mut Response, limit: usize) -> Result<Vec<u8>, Setback> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await.map_err(|error| Setback::of_connection(&error, ""))?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
