//! Runs the requests that `object_store` makes for credentials, with no runtime.

use std::time::Duration;

use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::{ClientOptions, RetryConfig};
use ureq::Agent;

/// Its own retries would sleep on a runtime. Ours go around them.
pub(super) fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

#[derive(Clone, Debug)]
pub(super) struct Connector(pub Agent);

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Connector {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let failed = |error| HttpError::new(HttpErrorKind::Unknown, error);
        let request = request.map(|body| body.as_bytes().map_or(Vec::new(), |bytes| bytes.to_vec()));
        // Outside a cloud, the address of its metadata does not answer.
        let request = self.0.configure_request(request).timeout_connect(Some(Duration::from_secs(2))).build();
        let (head, mut body) = self.0.run(request).map_err(failed)?.into_parts();
        Ok(HttpResponse::from_parts(head, body.read_to_vec().map_err(failed)?.into()))
    }
}

/// A variable that is set and not empty.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(super) fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
}

/// The message of an error in getting credentials, without any query, which may hold a token.
pub(super) fn without_queries(error: impl ToString) -> String {
    let message = error.to_string();
    let words: Vec<_> = message.split_whitespace().map(|word| word.split('?').next().unwrap_or(word)).collect();
    format!("cannot get credentials: {}", words.join(" "))
}
