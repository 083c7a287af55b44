//! Where an S3 bucket is, and how its requests are signed.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use object_store::aws::{AmazonS3Builder, AwsAuthorizer, AwsCredential, AwsCredentialProvider};
use object_store::client::{HttpRequest, HttpRequestBody};
use ureq::Agent;
use ureq::http::Request;

use super::connector::{Connector, is_on, no_retries, variable, without_queries};
use crate::options::{AWS_PROFILE, AwsProfile};

const PROFILE_LASTS: Duration = Duration::from_secs(60);

/// Each names credentials that `object_store` knows how to get.
const CREDENTIAL_VARIABLES: [&str; 4] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
];

pub(super) struct Bucket {
    name: String,
    endpoint: Option<String>,
    region: Mutex<String>,
    keys: Keys,
}

enum Keys {
    None,
    Environment(AwsCredentialProvider),
    Profile(Mutex<(Instant, Arc<AwsCredential>)>),
    /// Only a refusal makes us ask the machine for its role, so a public bucket never does. Then we know if it has one.
    Machine(AwsCredentialProvider, OnceLock<bool>),
}

fn profile() -> Result<AwsProfile, String> {
    AWS_PROFILE.get().map_or(Ok(AwsProfile::default()), |read| read().map_err(without_queries))
}

fn keys_of(profile: &AwsProfile) -> Option<Arc<AwsCredential>> {
    let (key_id, secret_key) = profile.keys.clone()?;
    Some(Arc::new(AwsCredential { key_id, secret_key, token: profile.token.clone() }))
}

impl Bucket {
    pub fn new(name: &str, agent: &Agent) -> Result<Self, String> {
        let any_of = |names: &[&str]| names.iter().find_map(|name| variable(name));
        let provider = || {
            let builder = AmazonS3Builder::from_env().with_bucket_name(name).with_retry(no_retries());
            let store = builder.with_http_connector(Connector(agent.clone())).build().map_err(without_queries)?;
            Ok::<_, String>(Arc::clone(store.credentials()))
        };
        let is_unsigned = is_on("AWS_SKIP_SIGNATURE") || is_on("AWS_NO_SIGN_REQUEST");
        let has_own_keys = any_of(&CREDENTIAL_VARIABLES).is_some();
        let profile = if is_unsigned || has_own_keys { AwsProfile::default() } else { profile()? };
        let keys = match keys_of(&profile) {
            _ if is_unsigned => Keys::None,
            _ if has_own_keys => Keys::Environment(provider()?),
            Some(keys) => Keys::Profile(Mutex::new((Instant::now(), keys))),
            None if is_on("AWS_EC2_METADATA_DISABLED") => Keys::None,
            None => Keys::Machine(provider()?, OnceLock::new()),
        };
        let region = any_of(&["AWS_REGION", "AWS_DEFAULT_REGION"]).or(profile.region);
        Ok(Self {
            name: name.to_owned(),
            endpoint: any_of(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]).or(profile.endpoint),
            region: Mutex::new(region.unwrap_or_else(|| "us-east-1".to_owned())),
            keys,
        })
    }

    /// A request for an encoded key or query, and whether it is signed.
    pub fn request(&self, rest: &str) -> Result<(Request<()>, bool), String> {
        let name = &self.name;
        let region = self.region.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let url = match &self.endpoint {
            Some(endpoint) => format!("{}/{name}/{rest}", endpoint.trim_end_matches('/')),
            // The certificate does not cover a name with dots.
            None if name.contains('.') => format!("https://s3.{region}.amazonaws.com/{name}/{rest}"),
            None => format!("https://{name}.s3.{region}.amazonaws.com/{rest}"),
        };
        let request = Request::get(url).body(HttpRequestBody::empty()).ok();
        let mut request: HttpRequest = request
            .filter(|request| request.uri().scheme().is_some())
            .ok_or("the bucket's name or the endpoint is no part of a URL")?;
        let keys = self.keys()?;
        if let Some(keys) = &keys {
            let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_graphic());
            if !is_plain(&keys.key_id) || !is_plain(&region) || !keys.token.as_deref().is_none_or(is_plain) {
                return Err("the key's id, its token or the region holds a space or a line break".to_owned());
            }
            let authorizer = AwsAuthorizer::new(keys, "s3", &region).with_request_payer(is_on("AWS_REQUEST_PAYER"));
            authorizer.try_authorize(&mut request, None).map_err(without_queries)?;
        }
        Ok((request.map(drop), keys.is_some()))
    }

    fn keys(&self) -> Result<Option<Arc<AwsCredential>>, String> {
        match &self.keys {
            Keys::None => Ok(None),
            Keys::Machine(_, has_role) if has_role.get() != Some(&true) => Ok(None),
            Keys::Environment(provider) | Keys::Machine(provider, _) => {
                pollster::block_on(provider.get_credential()).map(Some).map_err(without_queries)
            }
            Keys::Profile(latest) => {
                let mut latest = latest.lock().unwrap_or_else(PoisonError::into_inner);
                if latest.0.elapsed() > PROFILE_LASTS {
                    *latest = (Instant::now(), keys_of(&profile()?).ok_or("the AWS profile has no keys any more")?);
                }
                Ok(Some(Arc::clone(&latest.1)))
            }
        }
    }

    /// After an unsigned request was refused: whether the next can be signed.
    pub fn finds_role(&self) -> bool {
        let Keys::Machine(provider, has_role) = &self.keys else { return false };
        *has_role.get_or_init(|| pollster::block_on(provider.get_credential()).is_ok())
    }

    /// Follows what an answer says of the bucket's region.
    pub fn move_to(&self, region: &str) {
        if region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            region.clone_into(&mut self.region.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }
}
