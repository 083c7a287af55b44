use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

/// How remote objects are read. Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// A folder that keeps what was fetched. Any number of processes can share it.
    pub cache: Option<PathBuf>,
    /// The most bytes in that folder. The default is 100 GB.
    pub cache_size: u64,
    /// For how long a request that gets nowhere is tried again. The default is 45 seconds.
    pub patience: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { cache: None, cache_size: 100_000_000_000, patience: Duration::from_secs(45) }
    }
}

/// What a profile of AWS's own tools says. Start from the default and set fields.
#[derive(Clone, Default)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct AwsProfile {
    /// The key's id, and its secret.
    pub keys: Option<(String, String)>,
    pub token: Option<String>,
    pub region: Option<String>,
    pub endpoint: Option<String>,
    pub ca_bundle: Option<String>,
}

type ReadProfile = fn() -> Result<AwsProfile, String>;

pub(crate) static AWS_PROFILE: OnceLock<ReadProfile> = OnceLock::new();

/// Gives the process a way to read AWS profiles, for what the environment does not set. Only the first call counts.
///
/// It is asked again each minute, from any thread, so its keys may expire.
pub fn set_aws_profile(read: ReadProfile) {
    AWS_PROFILE.get_or_init(|| read);
}
