//! Where a container of Azure's is.

use std::io::ErrorKind;
use std::sync::Arc;

use object_store::azure::MicrosoftAzureBuilder;

use super::connector::{Connector, no_retries};
use super::{Service, Signing, Store};
use crate::failure::Failure;
use crate::remote::environment::{any_of, is_on, options};
use crate::remote::setback::Refusal;
use crate::remote::settings::Settings;
use crate::remote::transport::Pace;

const CREDENTIAL_VARIABLES: [&str; 8] = [
    "AZURE_STORAGE_ACCOUNT_KEY",
    "AZURE_STORAGE_ACCESS_KEY",
    "AZURE_STORAGE_SAS_KEY",
    "AZURE_STORAGE_SAS_TOKEN",
    "AZURE_STORAGE_TOKEN",
    "AZURE_CLIENT_ID",
    "AZURE_STORAGE_CLIENT_ID",
    "AZURE_STORAGE_USE_EMULATOR",
];

pub(super) struct Azure {
    container: String,
    account: String,
    connector: Connector,
}

/// So Azure answers an unsigned request for a private container.
pub(super) fn hides_a_container(refusal: &Refusal) -> bool {
    refusal.has_code("ResourceNotFound") || refusal.has_code("PublicAccessNotPermitted")
}

impl Azure {
    pub fn new(pace: &Arc<Pace>, container: &str) -> Result<Self, Failure> {
        let account = any_of(&["AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"]);
        let unnamed = || Failure::new(ErrorKind::InvalidInput, "AZURE_STORAGE_ACCOUNT_NAME must name the account");
        Ok(Self {
            container: container.to_owned(),
            account: account.ok_or_else(unnamed)?,
            connector: Connector::new(pace, &Settings::of_curl())?,
        })
    }
}

impl Service for Azure {
    fn signing(&self) -> Signing {
        match any_of(&CREDENTIAL_VARIABLES) {
            _ if is_on("AZURE_SKIP_SIGNATURE") => Signing::Never,
            Some(_) => Signing::Always,
            None => Signing::AfterRefusal,
        }
    }

    fn store(&self, signs: bool, _: Option<&str>) -> object_store::Result<Arc<dyn Store>> {
        let builder = options("AZURE_")
            .fold(MicrosoftAzureBuilder::new(), |builder, (key, value)| builder.with_config(key, value))
            .with_account(&self.account)
            .with_container_name(&self.container)
            .with_skip_signature(!signs)
            .with_retry(no_retries())
            .with_http_connector(self.connector.clone());
        Ok(Arc::new(builder.build()?))
    }
}
