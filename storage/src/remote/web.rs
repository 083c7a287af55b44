//! Ranges from a web server. A redirect is followed once, and its address is used for as long as that works.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use percent_encoding::percent_decode_str;
use reqwest::{Response, StatusCode, Url};

use super::answer::Answer;
use super::setback::{Setback, header};
use super::transport::{Transport, start_of_body};
use crate::failure::Failure;

const MOST_REDIRECTS: usize = 10;

/// A server that compresses or generates a file sends it whole, without a length. Such a file may be this long.
const LONGEST_WHOLE_FILE: usize = 16 << 20;

/// The user whose password is a token.
const BEARER: &str = "bearer";

/// It has no `Debug`, since it may hold a secret.
#[derive(Clone)]
pub(super) struct Address {
    pub url: Url,
    /// It goes to the origin of `url`, and nowhere else.
    pub secret: Option<Secret>,
}

#[derive(Clone)]
pub(super) enum Secret {
    Password { user: String, password: Option<String> },
    Token(String),
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let mut url = Url::parse(text).map_err(|_| Failure::new(ErrorKind::InvalidInput, "it is no valid URL"))?;
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let secret = match (decoded(url.username()), url.password().map(decoded)) {
            (user, None) if user.is_empty() => None,
            (user, Some(token)) if user.eq_ignore_ascii_case(BEARER) => Some(Secret::Token(token)),
            (user, password) => Some(Secret::Password { user, password }),
        };
        let _ = url.set_username("").and(url.set_password(None));
        Ok(Self { url, secret })
    }

    /// The base of a service's addresses, without a slash at its end.
    pub fn endpoint(text: &str) -> Result<String, Failure> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let invalid = || Failure::new(ErrorKind::InvalidInput, "the endpoint is no URL that starts with http");
        Ok(url.ok_or_else(invalid)?.as_str().trim_end_matches('/').to_owned())
    }
}

/// Gives the address that a redirect leads to. It takes the one that has stopped working, and a call that asks the server.
pub(super) type Resolver<'a> = &'a dyn Fn(Option<&Url>, &dyn Fn() -> Result<Url, Setback>) -> Result<Url, Setback>;

/// Where an object's requests go. It is locked while the server is asked for that, so only one thread asks.
type Route = Mutex<Option<Url>>;

pub(super) struct Web {
    pub transport: Transport,
    routes: Mutex<HashMap<Url, Arc<Route>>>,
}

impl Web {
    pub fn new(transport: Transport) -> Self {
        Self { transport, routes: Mutex::default() }
    }

    /// With a `resolver`, the server is known to redirect.
    pub fn get(
        &self,
        address: &Address,
        range: &Range<u64>,
        resolver: Option<Resolver<'_>>,
    ) -> Result<Answer, Setback> {
        match self.routed(address, range, resolver) {
            Err(Setback::Refused(refusal)) if refusal.status == StatusCode::RANGE_NOT_SATISFIABLE => {
                Ok(Answer::past_the_end(range.start))
            }
            response => self.answer(response?, range),
        }
    }

    fn routed(
        &self,
        address: &Address,
        range: &Range<u64>,
        resolver: Option<Resolver<'_>>,
    ) -> Result<Response, Setback> {
        let mut routes = self.routes.lock().unwrap_or_else(PoisonError::into_inner);
        let route = Arc::clone(routes.entry(address.url.clone()).or_default());
        drop(routes);
        let locked = || route.lock().unwrap_or_else(PoisonError::into_inner);
        let renewed = |stale: Option<&Url>| {
            let mut current = locked();
            if let Some(url) = current.as_ref().filter(|&url| Some(url) != stale) {
                return Ok(url.clone());
            }
            let ask = || self.resolve(address);
            let url = resolver.map_or_else(ask, |resolver| resolver(stale, &ask))?;
            Ok::<_, Setback>(current.insert(url).clone())
        };
        let known = locked().clone();
        let mut url = match known {
            None if resolver.is_some() => renewed(None)?,
            known => known.unwrap_or_else(|| address.url.clone()),
        };
        // After a stale address comes a new one. If that is refused too, each address may be good for one request.
        for is_last_try in [false, true] {
            if url == address.url {
                break;
            }
            match self.follow(address, &url, Some(range)) {
                Err(Setback::Refused(refusal)) if refusal.status != StatusCode::RANGE_NOT_SATISFIABLE => {}
                outcome => return outcome,
            }
            if !is_last_try {
                url = renewed(Some(&url))?;
            }
        }
        let response = self.follow(address, &address.url, Some(range))?;
        if *response.url() != address.url {
            locked().get_or_insert_with(|| response.url().clone());
        }
        Ok(response)
    }

    /// The first address on another origin, or else the last. It asks for no range, to which a signature would be bound.
    fn resolve(&self, address: &Address) -> Result<Url, Setback> {
        let mut url = address.url.clone();
        for _ in 0..MOST_REDIRECTS {
            match self.request(address, &url, None)? {
                Step::Redirect(next) if next.origin() == address.url.origin() => url = next,
                Step::Redirect(next) => return Ok(next),
                Step::Done(_) => return Ok(url),
            }
        }
        Err(endless())
    }

    /// Asks for `url`, and follows its redirects. `address` says who may see its secret.
    pub fn follow(&self, address: &Address, url: &Url, range: Option<&Range<u64>>) -> Result<Response, Setback> {
        let mut url = url.clone();
        for _ in 0..MOST_REDIRECTS {
            match self.request(address, &url, range)? {
                Step::Redirect(next) => url = next,
                Step::Done(response) => return Ok(response),
            }
        }
        Err(endless())
    }

    fn request(&self, address: &Address, url: &Url, range: Option<&Range<u64>>) -> Result<Step, Setback> {
        let mut request = self.transport.http.get(url.clone()).header("accept-encoding", "identity");
        if let Some(Range { start, end }) = range {
            request = request.header("range", format!("bytes={start}-{}", end - 1));
        }
        request = match address.secret.as_ref().filter(|_| url.origin() == address.url.origin()) {
            Some(Secret::Password { user, password }) => request.basic_auth(user, password.as_ref()),
            Some(Secret::Token(token)) => request.bearer_auth(token),
            None => request,
        };
        let request = request.build().map_err(|error| self.transport.setback(&error))?;
        self.transport.pace.wait(async {
            let mut response = self.transport.send(request).await?;
            if !response.status().is_redirection() {
                return Ok(Step::Done(response));
            }
            // The connection is used again only once its body has been read.
            let _ = start_of_body(&mut response, 1 << 16).await;
            let location = response.headers().get("location").map(|value| String::from_utf8_lossy(value.as_bytes()));
            let nowhere = || format!("the server answers {}, and names no valid address", response.status());
            let next = location.and_then(|location| url.join(&location).ok());
            Ok(Step::Redirect(next.ok_or_else(|| Failure::new(ErrorKind::Other, nowhere()))?))
        })
    }

    fn answer(&self, mut response: Response, wanted: &Range<u64>) -> Result<Answer, Setback> {
        let headers = response.headers();
        let tag = header(headers, "etag").or(header(headers, "last-modified")).map(str::to_owned);
        let stated = || {
            let (range, size) = header(headers, "content-range")?.strip_prefix("bytes ")?.split_once('/')?;
            Some((range.split_once('-')?.0.parse().ok()?, size.parse().ok()?))
        };
        let (start, size) = match (response.status(), stated(), response.content_length()) {
            (StatusCode::PARTIAL_CONTENT, Some(extent), _) => extent,
            (StatusCode::OK, _, Some(size)) if wanted.start == 0 && size <= wanted.end => (0, size),
            (StatusCode::OK, _, None) => {
                let whole = Bytes::from(self.transport.pace.wait(start_of_body(&mut response, LONGEST_WHOLE_FILE))?);
                if whole.len() > LONGEST_WHOLE_FILE {
                    return Err(no_ranges());
                }
                let size = whole.len() as u64;
                let part = whole.slice(wanted.start.min(size) as usize..wanted.end.min(size) as usize);
                return Ok(Answer { start: wanted.start, size, tag, body: stream::iter([Ok(part)]).boxed() });
            }
            _ => return Err(no_ranges()),
        };
        let body = stream::try_unfold(response, async |mut response| {
            let chunk = response.chunk().await.map_err(|error| Setback::of_connection(&error, ""))?;
            Ok(chunk.map(|chunk| (chunk, response)))
        });
        Ok(Answer { start, size, tag, body: body.boxed() })
    }
}

enum Step {
    Redirect(Url),
    Done(Response),
}

fn endless() -> Setback {
    Failure::new(ErrorKind::Other, "it redirects without end").into()
}

fn no_ranges() -> Setback {
    let reason = "the server does not serve ranges of it; use one that does, such as nginx, or download the file";
    Failure::new(ErrorKind::Unsupported, reason).into()
}
