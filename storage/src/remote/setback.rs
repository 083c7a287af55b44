//! Why a request has failed, and whether another may succeed.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::{Duration, SystemTime};

use http::{HeaderMap, StatusCode};

use crate::failure::Failure;

/// Codes of S3's that come with a 400, and pass.
const PASSING_CODES: [&str; 3] = ["RequestTimeout", "RequestTimeoutException", "IncompleteBody"];

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Setback {
    #[error("{0}")]
    Passing(String),
    /// They could not be looked up this time.
    #[error("{0}")]
    NoCredentials(String),
    #[error("the server does not answer within the timeout")]
    Slow,
    /// The server has said how long to wait.
    #[error("{reason}")]
    Paused { reason: String, pause: Duration },
    #[error("{0}")]
    Refused(Refusal),
    #[error("{0}")]
    Lasting(Failure),
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Self::Lasting(failure)
    }
}

impl Setback {
    /// `advice` follows the message about a certificate that is refused.
    pub fn of_connection(error: &reqwest::Error, advice: &str) -> Self {
        // The outer messages say little, and quote the URL.
        let cause = causes(error).last().map_or(String::new(), ToString::to_string);
        if causes(error).any(|cause| cause.is::<rustls::Error>()) {
            Failure::new(ErrorKind::Other, format!("{cause}; {advice}")).into()
        } else if error.is_builder() {
            Failure::new(ErrorKind::InvalidInput, format!("the request cannot be made: {cause}")).into()
        } else {
            Self::Passing(cause)
        }
    }

    /// The one that a library has wrapped in its own error.
    pub fn within<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a Self> {
        causes(error).find_map(|cause| cause.downcast_ref())
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        if let Self::Refused(refusal) = self { Some(refusal) } else { None }
    }

    /// Adds to a refusal what the user can do about it.
    pub fn advised(self, advice: &str) -> Self {
        match self.refusal() {
            Some(refusal) => Failure::new(refusal.kind(), format!("{refusal}; {advice}")).into(),
            None => self,
        }
    }
}

/// An error and its causes. The `source` of an `io::Error` skips the error that it holds.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

/// An answer that is no success. Its body is never quoted, as it may repeat the signature.
#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub status: StatusCode,
    /// The service's own name for the cause.
    pub code: Option<String>,
    pub headers: Box<HeaderMap>,
}

pub(super) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

impl Refusal {
    pub fn new(status: StatusCode, headers: HeaderMap, body: &str) -> Self {
        let in_xml = || Some(body.split_once("<Code>")?.1.split_once("</Code>")?.0);
        let code = header(&headers, "x-error-code").or(header(&headers, "x-ms-error-code")).or_else(in_xml);
        let is_word = |code: &&str| code.len() < 64 && code.bytes().all(|byte| byte.is_ascii_alphanumeric());
        Self { status, code: code.filter(is_word).map(str::to_owned), headers: Box::new(headers) }
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.code.as_deref() == Some(code)
    }

    pub fn is_passing(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500..) || PASSING_CODES.iter().any(|code| self.has_code(code))
    }

    pub fn kind(&self) -> ErrorKind {
        match self.status.as_u16() {
            401 | 403 => ErrorKind::PermissionDenied,
            404 | 410 => ErrorKind::NotFound,
            _ => ErrorKind::Other,
        }
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the server answers {}", self.status)?;
        self.code.as_ref().map_or(Ok(()), |code| write!(f, " ({code})"))
    }
}

/// The time until a quota that is used up is renewed, from a header such as `RateLimit: "api";r=0;t=55`.
pub(super) fn rest_of_quota(headers: &HeaderMap) -> Option<Duration> {
    let pause_of = |quota: &str| {
        let number = |name: &str| quota.split(';').find_map(|part| part.trim().strip_prefix(name)?.parse::<u32>().ok());
        // The time is rounded to seconds.
        (number("r=")? == 0).then_some(Duration::from_secs(u64::from(number("t=")?) + 1))
    };
    header(headers, "ratelimit")?.split(',').filter_map(pause_of).max()
}

pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = header(headers, "retry-after")?.trim();
    let until_date = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into())).or_else(until_date)
}
