//! One request to any kind of server, and when to try it again.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::Body;
use ureq::http::{HeaderValue, Request, Response};

use super::agent::Agents;
use super::{aws, google};
use crate::address::Url;
use crate::failure::Failure;

/// What a signature encodes in a query, and with `/` in a key.
pub(super) const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// A wrong address should not take as long to show as an outage may last.
const PATIENCE_AT_FIRST: Duration = Duration::from_secs(10);

/// It has no `Debug`, since it may hold a secret.
pub(super) enum Target {
    Web(String),
    /// `rest` is an encoded key, or a query.
    Bucket {
        scheme: &'static str,
        name: String,
        rest: String,
    },
}

impl Target {
    pub fn of(url: Url<'_>) -> Self {
        let Url { scheme, user, place, query } = url;
        let (name, key) = url.split();
        if url.is_bucket() {
            const IN_KEY: &AsciiSet = &RESERVED.remove(b'/');
            Self::Bucket { scheme, name: name.to_owned(), rest: utf8_percent_encode(key, IN_KEY).to_string() }
        } else {
            const IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
            Self::Web(format!("{scheme}://{user}{}{query}", utf8_percent_encode(place, IN_PATH)))
        }
    }

    /// The same for any signed form of it.
    pub fn identity(&self) -> String {
        match self {
            Self::Web(url) => crate::secrets::shown(url.as_ref()).display().to_string(),
            Self::Bucket { scheme, name, rest } => format!("{scheme}://{name}/{rest}"),
        }
    }
}

pub(super) enum Setback {
    Passing(String),
    Lasting(Failure),
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Self::Lasting(failure)
    }
}

impl From<ureq::Error> for Setback {
    fn from(error: ureq::Error) -> Self {
        match error {
            // Its message quotes the URL.
            ureq::Error::BadUri(_) => Failure::new(ErrorKind::InvalidInput, "it is no valid URL").into(),
            // So a certificate that is refused arrives.
            ureq::Error::Io(cause) if cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) => {
                Failure::new(ErrorKind::Other, format!("{cause}; SSL_CERT_FILE can name other authorities")).into()
            }
            ureq::Error::Io(cause) => Self::Passing(cause.to_string()),
            ureq::Error::TooManyRedirects => Failure::new(ErrorKind::Other, "it redirects without end").into(),
            other => Self::Passing(other.to_string()),
        }
    }
}

/// Counts the setbacks since the last progress.
pub(super) struct Retries {
    patience: Duration,
    since: Instant,
    pause: Duration,
}

impl Retries {
    pub fn progressed(&mut self) {
        self.since = Instant::now();
        self.pause = FIRST_PAUSE;
    }

    /// Pauses if it is worth trying again.
    pub fn after(&mut self, setback: Setback) -> Result<(), Failure> {
        match setback {
            Setback::Lasting(failure) => Err(failure),
            Setback::Passing(reason) if self.since.elapsed() >= self.patience => {
                let seconds = self.since.elapsed().as_secs_f32();
                Err(Failure::new(ErrorKind::Other, format!("{reason}, after trying for {seconds:.0} s")))
            }
            Setback::Passing(_) => {
                // Requests that failed together should not come back together.
                let pause = self.pause.mul_f32(0.5 + fastrand::f32() / 2.0);
                std::thread::sleep(pause.min(self.patience.saturating_sub(self.since.elapsed())));
                self.pause = (self.pause * 2).min(LONGEST_PAUSE);
                Ok(())
            }
        }
    }
}

enum Bucket {
    Aws(aws::Bucket),
    Google(google::Bucket),
}

pub(super) struct Client {
    agents: Agents,
    patience: Duration,
    buckets: Mutex<HashMap<(&'static str, String), Arc<Bucket>>>,
}

pub(super) fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

impl Client {
    pub fn new(patience: Duration) -> Result<Self, Failure> {
        Ok(Self { agents: Agents::new(patience)?, patience, buckets: Mutex::default() })
    }

    pub fn retries(&self) -> Retries {
        Retries { patience: self.patience, since: Instant::now(), pause: FIRST_PAUSE }
    }

    /// For what is done in opening.
    pub fn retrying<T>(&self, mut attempt: impl FnMut() -> Result<T, Setback>) -> Result<T, Failure> {
        let mut retries = Retries { patience: self.patience.min(PATIENCE_AT_FIRST), ..self.retries() };
        loop {
            match attempt() {
                Ok(done) => return Ok(done),
                Err(setback) => retries.after(setback)?,
            }
        }
    }

    /// One attempt. An answer has the status 200, 206 or 416.
    pub fn get(&self, target: &Target, range: Option<&Range<u64>>) -> Result<Response<Body>, Setback> {
        match target {
            Target::Web(url) => {
                let invalid = |_| Failure::new(ErrorKind::InvalidInput, "it is no valid URL");
                judge(self.send(Request::get(url).body(()).map_err(invalid)?, range)?, "")
            }
            Target::Bucket { scheme, name, rest } => self.get_from_bucket(&*self.bucket(scheme, name)?, rest, range),
        }
    }

    fn get_from_bucket(
        &self,
        bucket: &Bucket,
        rest: &str,
        range: Option<&Range<u64>>,
    ) -> Result<Response<Body>, Setback> {
        let mut has_moved = false;
        loop {
            let made = match bucket {
                Bucket::Aws(bucket) => bucket.request(rest),
                Bucket::Google(bucket) => bucket.request(rest),
            };
            let (request, is_signed) = made.map_err(Setback::Passing)?;
            // A signature holds for one host.
            let request = self.agents.of_this_thread().configure_request(request).max_redirects(0).build();
            let response = self.send(request, range)?;
            match (bucket, response.status().as_u16(), header(&response, "x-amz-bucket-region")) {
                (Bucket::Aws(bucket), 301 | 307 | 400, Some(region)) if !has_moved => {
                    bucket.move_to(region);
                    has_moved = true;
                }
                (Bucket::Aws(bucket), 401 | 403, _) if !is_signed => {
                    if !bucket.finds_role() {
                        return judge(response, "; no credentials were found");
                    }
                }
                (Bucket::Google(bucket), 401 | 403, _) if !is_signed => {
                    if let Err(why) = bucket.finds_token() {
                        return judge(response, &format!("; {why}"));
                    }
                }
                _ => return judge(response, ""),
            }
        }
    }

    fn send(&self, mut request: Request<()>, range: Option<&Range<u64>>) -> Result<Response<Body>, Setback> {
        if let Some(Range { start, end }) = range {
            let value = HeaderValue::try_from(format!("bytes={start}-{}", end - 1)).expect("digits are valid");
            request.headers_mut().insert("range", value);
        }
        Ok(self.agents.of_this_thread().run(request)?)
    }

    fn bucket(&self, scheme: &'static str, name: &str) -> Result<Arc<Bucket>, Failure> {
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (scheme, name.to_owned());
        if let Some(known) = buckets.get(&key) {
            return Ok(Arc::clone(known));
        }
        let bucket = match scheme {
            "s3" => aws::Bucket::new(name, self.agents.of_this_thread()).map(Bucket::Aws),
            _ => google::Bucket::new(name, self.agents.of_this_thread()).map(Bucket::Google),
        };
        let bucket = bucket.map_err(|why| Failure::new(ErrorKind::InvalidInput, why))?;
        Ok(Arc::clone(buckets.entry(key).or_insert(Arc::new(bucket))))
    }
}

/// The body of a refusal is never quoted, as it may repeat the signature.
fn judge(response: Response<Body>, advice: &str) -> Result<Response<Body>, Setback> {
    let reason = || format!("the server answers {}{advice}", response.status());
    let kind = match response.status().as_u16() {
        200 | 206 | 416 => return Ok(response),
        408 | 429 | 500.. => return Err(Setback::Passing(reason())),
        401 | 403 => ErrorKind::PermissionDenied,
        404 | 410 => ErrorKind::NotFound,
        _ => ErrorKind::Other,
    };
    Err(Failure::new(kind, reason()).into())
}
