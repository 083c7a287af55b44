//! Where a bucket of Google's is.

use std::sync::Arc;

use object_store::StaticCredentialProvider;
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};

use super::connector::{Connector, no_retries};
use super::{Service, Signing, Store};
use crate::failure::Failure;
use crate::remote::environment::{is_on, options, variable};
use crate::remote::settings::Settings;
use crate::remote::transport::Pace;
use crate::remote::web::Address;

pub(super) struct Google {
    name: String,
    connector: Connector,
    endpoint: String,
    signing: Signing,
}

impl Google {
    pub fn new(pace: &Arc<Pace>, name: &str) -> Result<Self, Failure> {
        let emulator = variable("STORAGE_EMULATOR_HOST");
        let is_unsigned = emulator.is_some() || is_on("GOOGLE_SKIP_SIGNATURE");
        let endpoint = match emulator.or_else(|| variable("GOOGLE_BASE_URL")) {
            Some(host) if !host.contains("://") => format!("http://{host}"),
            Some(url) => url,
            None => "https://storage.googleapis.com".to_owned(),
        };
        Ok(Self {
            name: name.to_owned(),
            connector: Connector::new(pace, &Settings::of_curl())?,
            endpoint: Address::endpoint(&endpoint)?,
            signing: if is_unsigned { Signing::Never } else { Signing::AfterRefusal },
        })
    }
}

impl Service for Google {
    fn signing(&self) -> Signing {
        self.signing
    }

    fn store(&self, signs: bool, _: Option<&str>) -> object_store::Result<Arc<dyn Store>> {
        let mut builder = GoogleCloudStorageBuilder::new();
        if signs {
            builder = options("GOOGLE_").fold(builder, |builder, (key, value)| builder.with_config(key, value));
        } else {
            // With these the library reads no file of credentials, which may be of a kind that it does not know.
            builder = builder
                .with_credentials(Arc::new(StaticCredentialProvider::new(GcpCredential { bearer: String::new() })));
        }
        let builder = builder
            .with_bucket_name(&self.name)
            .with_base_url(&self.endpoint)
            .with_skip_signature(!signs)
            .with_retry(no_retries())
            .with_http_connector(self.connector.clone());
        Ok(Arc::new(builder.build()?))
    }
}
