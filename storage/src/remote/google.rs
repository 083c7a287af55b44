//! Where a bucket of Google's is, and how its requests are authorised.

use std::sync::{Arc, OnceLock};

use object_store::gcp::{GcpCredentialProvider, GoogleCloudStorageBuilder};
use ureq::Agent;
use ureq::http::Request;

use super::connector::{Connector, is_on, no_retries, variable, without_queries};

pub(super) struct Bucket {
    url: String,
    tokens: Option<GcpCredentialProvider>,
    /// Only a refusal makes us look for a token, so a public bucket never asks the machine. Then we know if there is one.
    search: OnceLock<Result<(), String>>,
}

impl Bucket {
    pub fn new(name: &str, agent: &Agent) -> Result<Self, String> {
        let emulator = variable("STORAGE_EMULATOR_HOST");
        let tokens = if emulator.is_some() || is_on("GOOGLE_SKIP_SIGNATURE") {
            None
        } else {
            let builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(name).with_retry(no_retries());
            let store = builder.with_http_connector(Connector(agent.clone())).build().map_err(without_queries)?;
            Some(Arc::clone(store.credentials()))
        };
        let base = match emulator.or_else(|| variable("GOOGLE_BASE_URL")) {
            Some(host) if !host.contains("://") => format!("http://{host}"),
            Some(url) => url,
            None => "https://storage.googleapis.com".to_owned(),
        };
        Ok(Self { url: format!("{}/{name}", base.trim_end_matches('/')), tokens, search: OnceLock::new() })
    }

    /// A request for an encoded key or query, and whether it has a token.
    pub fn request(&self, rest: &str) -> Result<(Request<()>, bool), String> {
        let mut request = Request::get(format!("{}/{rest}", self.url));
        let tokens = self.tokens.as_ref().filter(|_| self.search.get() == Some(&Ok(())));
        if let Some(tokens) = tokens {
            let token = pollster::block_on(tokens.get_credential()).map_err(without_queries)?;
            request = request.header("authorization", format!("Bearer {}", token.bearer));
        }
        let request = request.body(()).map_err(|_| "the bucket's name or the endpoint is no part of a URL")?;
        Ok((request, tokens.is_some()))
    }

    /// After a request with no token was refused: whether the next can have one, or why not.
    pub fn finds_token(&self) -> Result<(), String> {
        let tokens = self.tokens.as_ref().ok_or("signing is turned off")?;
        self.search
            .get_or_init(|| pollster::block_on(tokens.get_credential()).map(drop).map_err(without_queries))
            .clone()
    }
}
