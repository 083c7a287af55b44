//! The proxies and the authorities of a client, as curl and botocore read them from the environment.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reqwest::{NoProxy, Proxy, redirect};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

use super::environment::{any_of, variable};
use crate::failure::Failure;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Connections that are no longer needed should soon give their descriptors back.
const IDLE_LIFE: Duration = Duration::from_secs(15);

/// Clients with equal settings share their connections.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Settings {
    http_proxy: Option<String>,
    https_proxy: Option<String>,
    no_proxy: Option<String>,
    /// Files and folders, each with the setting that names it. They take the place of the usual authorities.
    authorities: Vec<(&'static str, PathBuf)>,
}

fn named(names: &[&'static str]) -> Option<(&'static str, PathBuf)> {
    names.iter().find_map(|&name| Some((name, variable(name)?.into())))
}

impl Settings {
    /// curl passes `HTTP_PROXY` over, since a web server sets it from a header of the request.
    pub fn of_curl() -> Self {
        // A system may set one of them for all programs, which should not hide the one that the user sets.
        let authorities = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "SSL_CERT_DIR"].map(|name| named(&[name]));
        Self {
            http_proxy: any_of(&["http_proxy", "all_proxy", "ALL_PROXY"]),
            https_proxy: any_of(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
            no_proxy: any_of(&["no_proxy", "NO_PROXY"]),
            authorities: authorities.into_iter().flatten().collect(),
        }
    }

    pub fn of_botocore(profiles_bundle: Option<&str>) -> Self {
        let usual = Self::of_curl();
        let of_profile = || profiles_bundle.map(|path| ("the profile's ca_bundle", path.into()));
        let bundle = named(&["AWS_CA_BUNDLE"]).or_else(of_profile).or_else(|| named(&["REQUESTS_CA_BUNDLE"]));
        Self {
            http_proxy: any_of(&["http_proxy", "HTTP_PROXY"]).or(usual.http_proxy),
            authorities: bundle.map_or(usual.authorities, |bundle| vec![bundle]),
            ..usual
        }
    }

    pub fn without_proxies(&self) -> Self {
        Self { authorities: self.authorities.clone(), ..Self::default() }
    }

    /// What to tell a user whose server's certificate is refused.
    pub fn advice_on_authorities(&self) -> String {
        match self.authorities.first() {
            Some((name, _)) => format!("the authorities are those in {name}"),
            None => "SSL_CERT_FILE can name other authorities".to_owned(),
        }
    }

    /// It follows no redirect by itself.
    pub fn client(&self, most_idle: usize) -> Result<reqwest::Client, Failure> {
        let invalid = |why: String| Failure::new(ErrorKind::InvalidInput, why);
        #[allow(deprecated, reason = "the signatures use ring too, and another provider would add a second C library")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| invalid(error.to_string()))?
            .with_root_certificates(self.roots()?)
            .with_no_client_auth();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("recfeed/", env!("CARGO_PKG_VERSION")))
            .use_preconfigured_tls(tls)
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_LIFE)
            .pool_max_idle_per_host(most_idle)
            .no_proxy();
        let proxies = [self.http_proxy.as_ref().map(Proxy::http), self.https_proxy.as_ref().map(Proxy::https)];
        // A star means all hosts to curl, and only those with a name to `reqwest`.
        let exceptions = self.no_proxy.as_deref().map(|hosts| if hosts == "*" { "*,0.0.0.0/0,::/0" } else { hosts });
        for proxy in proxies.into_iter().flatten() {
            let proxy = proxy.map_err(|_| invalid("a proxy variable holds no valid address".to_owned()))?;
            builder = builder.proxy(proxy.no_proxy(exceptions.and_then(NoProxy::from_string)));
        }
        builder.build().map_err(|error| invalid(error.to_string()))
    }

    fn roots(&self) -> Result<RootCertStore, Failure> {
        let mut roots = RootCertStore::empty();
        if self.authorities.is_empty() {
            roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
            // That is where a company's own authority is installed.
            if let Some(of_system) = openssl_probe::probe().cert_file {
                roots.add_parsable_certificates(certificates_in(&of_system).unwrap_or_default());
            }
        }
        for (name, path) in &self.authorities {
            let unreadable = |error| Failure::new(ErrorKind::InvalidInput, format!("{name} is {path:?}: {error}"));
            roots.add_parsable_certificates(certificates_in(path).map_err(unreadable)?);
        }
        Ok(roots)
    }
}

fn certificates_in(path: &Path) -> std::io::Result<Vec<CertificateDer<'static>>> {
    let parsed = |pem: Vec<u8>| CertificateDer::pem_slice_iter(&pem).flatten().collect::<Vec<_>>();
    if !path.is_dir() {
        return std::fs::read(path).map(parsed);
    }
    Ok(path.read_dir()?.flatten().flat_map(|entry| std::fs::read(entry.path())).flat_map(parsed).collect())
}
