//! The keys that `object_store` does not find as botocore does.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use object_store::CredentialProvider;
use object_store::aws::{AwsCredential, AwsCredentialProvider};
use reqwest::Url;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::connector::{Connector, no_credentials, of_credentials};
use crate::options::{AWS_PROFILE, AwsProfile};
use crate::remote::environment::variable;
use crate::remote::transport::{Transport, start_of_body};

/// Their sources renew them minutes before they expire.
const KEYS_LAST: Duration = Duration::from_secs(60);

/// Besides loopback, botocore sends a container's token in the clear only to these.
const CONTAINER_HOSTS: [&str; 4] = ["localhost", "169.254.170.2", "169.254.170.23", "fd00:ec2::23"];

pub(super) fn profile() -> Result<AwsProfile, String> {
    AWS_PROFILE.get().map_or(Ok(AwsProfile::default()), |read| read().map_err(|why| no_credentials(&why)))
}

enum Origin {
    Environment,
    Profile,
    Container(Url, Transport),
}

pub(super) struct RenewedKeys {
    origin: Origin,
    latest: Mutex<Option<(Instant, Arc<AwsCredential>)>>,
}

impl RenewedKeys {
    /// In botocore's order.
    pub fn find(profile: &AwsProfile, connector: &Connector) -> Result<Option<AwsCredentialProvider>, String> {
        let is_for_library = ["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"].map(variable);
        let origin = match variable("AWS_CONTAINER_CREDENTIALS_FULL_URI") {
            _ if variable("AWS_ACCESS_KEY_ID").is_some() => Origin::Environment,
            _ if profile.keys.is_some() => Origin::Profile,
            Some(address) if is_for_library == [None, None] => {
                Origin::Container(container_url(&address)?, connector.direct.clone())
            }
            _ => return Ok(None),
        };
        Ok(Some(Arc::new(Self { origin, latest: Mutex::default() })))
    }

    async fn fresh(&self) -> Result<AwsCredential, String> {
        let keys = match &self.origin {
            Origin::Environment => AwsCredential {
                key_id: variable("AWS_ACCESS_KEY_ID").unwrap_or_default(),
                secret_key: variable("AWS_SECRET_ACCESS_KEY").ok_or("AWS_SECRET_ACCESS_KEY is not set")?,
                token: variable("AWS_SESSION_TOKEN").or(variable("AWS_SECURITY_TOKEN")),
            },
            Origin::Profile => {
                let AwsProfile { keys, token, .. } = profile()?;
                let (key_id, secret_key) = keys.ok_or("the AWS profile has no keys any more")?;
                AwsCredential { key_id, secret_key, token }
            }
            Origin::Container(url, transport) => of_container(url, transport).await?,
        };
        // They go into headers.
        let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_graphic());
        if !is_plain(&keys.key_id) || !keys.token.as_deref().is_none_or(is_plain) {
            return Err("the key's id or its token holds a space or a line break".to_owned());
        }
        Ok(keys)
    }
}

fn container_url(address: &str) -> Result<Url, String> {
    let is_allowed = |url: &Url| {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        url.scheme() == "https"
            || CONTAINER_HOSTS.contains(&host)
            || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    let refusal = "AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, or name this machine or its container's host";
    Url::parse(address).ok().filter(is_allowed).ok_or(refusal.to_owned())
}

async fn of_container(url: &Url, transport: &Transport) -> Result<AwsCredential, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Keys {
        access_key_id: String,
        secret_access_key: String,
        token: Option<String>,
    }

    let token = match variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
        Some(path) => Some(std::fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?),
        None => variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
    };
    let mut request = transport.http.get(url.clone());
    if let Some(token) = token {
        request = request.header("authorization", token.trim());
    }
    let request = request.build().map_err(|_| "the container's token holds a line break")?;
    let mut response = transport.send(request).await.map_err(|setback| setback.to_string())?;
    let body = start_of_body(&mut response, 1 << 16).await.map_err(|setback| setback.to_string())?;
    let keys: Keys = serde_json::from_slice(&body).map_err(|_| "the container's service gives no keys")?;
    Ok(AwsCredential { key_id: keys.access_key_id, secret_key: keys.secret_access_key, token: keys.token })
}

#[async_trait::async_trait]
impl CredentialProvider for RenewedKeys {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut latest = self.latest.lock().await;
        if let Some((_, keys)) = latest.as_ref().filter(|(since, _)| since.elapsed() < KEYS_LAST) {
            return Ok(Arc::clone(keys));
        }
        let failed = |why: String| object_store::Error::Generic { store: "S3", source: of_credentials(&why).into() };
        let keys = Arc::new(self.fresh().await.map_err(failed)?);
        *latest = Some((Instant::now(), Arc::clone(&keys)));
        Ok(keys)
    }
}

impl fmt::Debug for RenewedKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RenewedKeys")
    }
}
