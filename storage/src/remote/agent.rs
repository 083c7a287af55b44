//! The HTTP client's settings.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs};

use ureq::Agent;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

use crate::failure::Failure;

/// Enough for 5,000 requests a second that take 50 ms each.
pub(super) const MAX_CONNECTIONS: usize = 256;

const ADDRESSES_LAST: Duration = Duration::from_secs(5);

/// The client walks through all of an agent's idle connections twice for each request, under a lock.
const AGENTS: usize = 16;

/// Agents that are alike, among which the threads are dealt.
pub(super) struct Agents([Agent; AGENTS]);

impl Agents {
    pub fn new(patience: Duration) -> Result<Self, Failure> {
        let config = config(patience)?;
        let addresses = RecentAddresses::default();
        Ok(Self(std::array::from_fn(|_| Agent::with_parts(config.clone(), DefaultConnector::new(), addresses.clone()))))
    }

    pub fn of_this_thread(&self) -> &Agent {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static NUMBER: usize = THREADS.fetch_add(1, Ordering::Relaxed));
        &self.0[NUMBER.with(|number| number % AGENTS)]
    }
}

fn config(patience: Duration) -> Result<Config, Failure> {
    let at_most = |seconds: u64| Some(Duration::from_secs(seconds).min(patience));
    #[allow(deprecated, reason = "the signatures use ring too, and another provider would add a second C library")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(roots()?);
    let config = Agent::config_builder()
        .user_agent(concat!("recfeed/", env!("CARGO_PKG_VERSION")))
        .accept_encoding("identity")
        .http_status_as_error(false)
        .tls_config(tls.build())
        .timeout_resolve(at_most(10))
        .timeout_connect(at_most(5))
        .timeout_send_request(at_most(10))
        .timeout_recv_response(at_most(10))
        // A body that takes longer goes on in a new request.
        .timeout_recv_body(at_most(15))
        .max_idle_connections(MAX_CONNECTIONS / AGENTS)
        .max_idle_connections_per_host(MAX_CONNECTIONS / AGENTS)
        .input_buffer_size(1 << 16)
        .output_buffer_size(1 << 14);
    Ok(config.build())
}

fn roots() -> Result<RootCerts, Failure> {
    let bundle = |name| Some((name, env::var_os(name).filter(|path| !path.is_empty())?));
    let Some((name, path)) = ["AWS_CA_BUNDLE", "SSL_CERT_FILE"].into_iter().find_map(bundle) else {
        return Ok(RootCerts::WebPki);
    };
    let unreadable = |error| Failure::new(ErrorKind::InvalidInput, format!("{name} is {path:?}: {error}"));
    let pem = fs::read(&path).map_err(unreadable)?;
    let certificates = parse_pem(&pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    Ok(RootCerts::new_with_certs(&certificates.collect::<Vec<_>>()))
}

/// The client asks for a host's addresses before each request, even if it has a connection.
#[derive(Clone, Debug, Default)]
struct RecentAddresses(Arc<Mutex<HashMap<String, (Instant, ResolvedSocketAddrs)>>>);

impl Resolver for RecentAddresses {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let host = format!("{:?} {:?} {:?}", uri.scheme_str(), uri.host(), uri.port_u16());
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, addresses)) = known().get(&host).filter(|(since, _)| since.elapsed() < ADDRESSES_LAST) {
            return Ok(addresses.clone());
        }
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        known().insert(host, (Instant::now(), addresses.clone()));
        Ok(addresses)
    }
}
