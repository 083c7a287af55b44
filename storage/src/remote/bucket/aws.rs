//! Where an S3 bucket is. As in botocore, each setting comes from the environment, or else from the profile.

use std::io::ErrorKind;
use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AwsCredentialProvider};

use super::aws_keys::{RenewedKeys, profile};
use super::connector::{Connector, no_retries};
use super::{Service, Signing, Store};
use crate::failure::Failure;
use crate::remote::environment::{any_of, is_on, options, variable};
use crate::remote::settings::Settings;
use crate::remote::transport::Pace;
use crate::remote::web::Address;

pub(super) struct Aws {
    name: String,
    connector: Connector,
    endpoint: Option<String>,
    region: String,
    /// `None` leaves the search to the library: a web identity, a task's role, or the machine's.
    keys: Option<AwsCredentialProvider>,
    signing: Signing,
}

pub(super) fn is_region(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
}

impl Aws {
    pub fn new(pace: &Arc<Pace>, name: &str) -> Result<Self, Failure> {
        let invalid = |why: String| Failure::new(ErrorKind::InvalidInput, why);
        let is_unsigned = is_on("AWS_SKIP_SIGNATURE") || is_on("AWS_NO_SIGN_REQUEST");
        let has_web_identity = variable("AWS_WEB_IDENTITY_TOKEN_FILE").is_some();
        let profile = profile().map_err(invalid)?;
        let connector = Connector::new(pace, &Settings::of_botocore(profile.ca_bundle.as_deref()))?;
        let keys = RenewedKeys::find(&profile, &connector).map_err(invalid)?;
        let has_role = has_web_identity || variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI").is_some();
        let signing = match keys.is_some() || has_role {
            _ if is_unsigned => Signing::Never,
            true => Signing::Always,
            false if is_on("AWS_EC2_METADATA_DISABLED") => Signing::Never,
            false => Signing::AfterRefusal,
        };
        let region = any_of(&["AWS_REGION", "AWS_DEFAULT_REGION"]).or(profile.region).unwrap_or("us-east-1".to_owned());
        if !is_region(&region) {
            return Err(invalid(format!("{region:?} is no region")));
        }
        let endpoint = any_of(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]).or(profile.endpoint);
        let endpoint = endpoint.filter(|_| !is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"));
        let endpoint = endpoint.map(|endpoint| Address::endpoint(&endpoint)).transpose()?;
        Ok(Self { name: name.to_owned(), connector, endpoint, region, keys, signing })
    }
}

impl Service for Aws {
    fn signing(&self) -> Signing {
        self.signing
    }

    fn store(&self, signs: bool, region: Option<&str>) -> object_store::Result<Arc<dyn Store>> {
        use object_store::aws::AmazonS3ConfigKey::{S3Endpoint, StsEndpoint};
        let name = &self.name;
        let region = region.unwrap_or(&self.region);
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let whole_endpoint = match &self.endpoint {
            Some(endpoint) => format!("{endpoint}/{name}"),
            // The certificate does not cover a name with dots.
            None if name.contains('.') => format!("https://s3.{region}.{domain}/{name}"),
            None => format!("https://{name}.s3.{region}.{domain}"),
        };
        let mut builder = AmazonS3Builder::new().with_config(StsEndpoint, format!("https://sts.{region}.{domain}"));
        builder = options("AWS_").fold(builder, |builder, (key, value)| builder.with_config(key, value));
        if let Some(service) = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
            builder = builder.with_metadata_endpoint(service.trim_end_matches('/'));
        }
        if let Some(keys) = &self.keys {
            builder = builder.with_credentials(Arc::clone(keys));
        }
        let pays = is_on("AWS_REQUEST_PAYER")
            || variable("AWS_REQUEST_PAYER").is_some_and(|who| who.eq_ignore_ascii_case("requester"));
        let builder = builder
            .with_bucket_name(name)
            .with_region(region)
            .with_config(S3Endpoint, whole_endpoint)
            .with_virtual_hosted_style_request(true)
            .with_request_payer(pays)
            .with_skip_signature(!signs)
            .with_retry(no_retries())
            .with_http_connector(self.connector.clone());
        Ok(Arc::new(builder.build()?))
    }
}
