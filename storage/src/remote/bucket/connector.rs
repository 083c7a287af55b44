//! Runs the requests of `object_store` over our transport.

use std::fmt;
use std::io::ErrorKind;
use std::sync::Arc;

use http_body_util::BodyExt;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody, HttpService,
};
use object_store::{ClientOptions, RetryConfig};

use crate::failure::Failure;
use crate::remote::setback::{Refusal, Setback};
use crate::remote::settings::Settings;
use crate::remote::transport::{Pace, Transport, start_of_body};

/// A page of a listing has 1,000 to 5,000 keys.
const LONGEST_LISTING: usize = 64 << 20;

pub(super) fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

#[derive(Clone)]
pub(super) struct Connector {
    of_data: Transport,
    /// For the machine's own services, which no proxy can reach.
    pub direct: Transport,
}

impl Connector {
    pub fn new(pace: &Arc<Pace>, settings: &Settings) -> Result<Self, Failure> {
        Ok(Self {
            of_data: Transport::new(pace, settings)?,
            direct: Transport::new(pace, &settings.without_proxies())?,
        })
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Connector")
    }
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Connector {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let query = request.uri().query().unwrap_or_default();
        let is_listing = query.contains("list-type=2") || query.contains("comp=list");
        let is_for_data = is_listing || request.headers().contains_key("range");
        let host = request.uri().host().unwrap_or_default();
        let is_local = host.starts_with("169.254.") || host == "metadata.google.internal";
        let transport = if is_local { &self.direct } else { &self.of_data };
        let response = respond(transport, request, is_listing).await;
        response.map_err(|setback| wrapped(if is_for_data { setback } else { of_credentials(&setback) }))
    }
}

async fn respond(transport: &Transport, request: HttpRequest, is_listing: bool) -> Result<HttpResponse, Setback> {
    let request = request.map(|body| body.as_bytes().cloned().unwrap_or_default());
    let mut response = transport.send(request.try_into().map_err(|error| transport.setback(&error))?).await?;
    if response.status().is_redirection() {
        // A signature holds for one host.
        return Err(Setback::Refused(Refusal::new(response.status(), response.headers().clone(), "")));
    }
    if is_listing {
        let page = start_of_body(&mut response, LONGEST_LISTING).await?;
        check_not_cut(&String::from_utf8_lossy(&page))?;
        return Ok(HttpResponse::new(page.into()));
    }
    let response = http::Response::<reqwest::Body>::from(response);
    Ok(response.map(|body| HttpResponseBody::new(body.map_err(|error| wrapped(Setback::of_connection(&error, ""))))))
}

/// The library takes a page without a token for the last, as a server with only S3's older call gives them.
fn check_not_cut(page: &str) -> Result<(), Failure> {
    let has_token = page.split_once("<NextContinuationToken>").is_some_and(|(_, rest)| !rest.starts_with('<'));
    if page.contains("<IsTruncated>true") && !has_token {
        let reason = "the server cuts it short, and tells no way to the rest; name the files with braces";
        return Err(Failure::new(ErrorKind::InvalidData, reason));
    }
    Ok(())
}

/// A setback in getting credentials is none of the bucket's, and may pass whatever it is.
pub(super) fn of_credentials(cause: &dyn fmt::Display) -> Setback {
    Setback::NoCredentials(no_credentials(cause))
}

fn wrapped(setback: Setback) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, setback)
}

pub(super) fn setback_of(error: &object_store::Error) -> Setback {
    let of_library = || Failure::new(ErrorKind::Other, without_queries(error)).into();
    Setback::within(error).cloned().unwrap_or_else(of_library)
}

pub(super) fn no_credentials(error: &dyn fmt::Display) -> String {
    format!("cannot get credentials: {}", without_queries(error))
}

/// A query may hold a token.
fn without_queries(error: &dyn fmt::Display) -> String {
    let message = error.to_string();
    let words: Vec<_> = message.split_whitespace().map(|word| word.split('?').next().unwrap_or(word)).collect();
    words.join(" ")
}
