//! Paths that are URLs.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) const HUB: &str = "hf";

const SCHEMES: [&str; 6] = ["http", "https", "s3", "gs", "az", HUB];

/// A URL in its parts. A bucket's keys may hold any character, so only those of HTTP have a user or a query.
#[derive(Clone, Copy)]
pub(crate) struct Url<'a> {
    pub scheme: &'static str,
    /// With its `@`.
    pub user: &'a str,
    /// The host or bucket, and what follows it.
    pub place: &'a str,
    /// With its `?`.
    pub query: &'a str,
}

impl<'a> Url<'a> {
    pub fn of(path: &'a Path) -> Option<Self> {
        let (scheme, rest) = path.to_str()?.split_once("://")?;
        let scheme = *SCHEMES.iter().find(|known| known.eq_ignore_ascii_case(scheme))?;
        let url = Self { scheme, user: "", place: rest, query: "" };
        if url.is_bucket() {
            return Some(url);
        }
        let (rest, query) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
        let authority = rest.split('/').next().unwrap_or(rest);
        let (user, place) = rest.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        Some(Self { user, place, query, ..url })
    }

    /// A repository of the Hub's counts as one.
    pub fn is_bucket(&self) -> bool {
        !self.scheme.starts_with("http")
    }

    /// The host, bucket or repository, and the key.
    pub fn split(&self) -> (&'a str, &'a str) {
        let slashes_within = match self.place.splitn(4, '/').collect::<Vec<_>>()[..] {
            _ if self.scheme != HUB => 0,
            // These revisions have slashes of their own.
            [_, _, name, rest]
                if name.ends_with("@refs") && (rest.starts_with("convert/") || rest.starts_with("pr/")) =>
            {
                4
            }
            _ => 2,
        };
        match self.place.match_indices('/').nth(slashes_within) {
            Some((slash, _)) => (&self.place[..slash], &self.place[slash + 1..]),
            None => (self.place, ""),
        }
    }

    pub fn with_key(&self, key: &str) -> PathBuf {
        format!("{}://{}{}/{key}{}", self.scheme, self.user, self.split().0, self.query).into()
    }
}

/// Whether a path is a URL, of any scheme.
pub fn is_remote(path: &Path) -> bool {
    scheme_of(path).is_some()
}

fn scheme_of(path: &Path) -> Option<&str> {
    let (scheme, _) = path.to_str()?.split_once("://")?;
    let is_name = scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    // One letter is a drive.
    (is_name && scheme.len() > 1 && scheme.starts_with(char::is_alphabetic)).then_some(scheme)
}

/// Refuses a URL that would otherwise be taken for the path of a missing file.
pub(crate) fn check_scheme(path: &Path) -> io::Result<()> {
    let Some(scheme) = scheme_of(path).filter(|_| Url::of(path).is_none()) else { return Ok(()) };
    let reason = format!("the scheme {scheme}:// is not read; give a path, or a URL of {}", SCHEMES.join(", "));
    Err(io::Error::new(io::ErrorKind::Unsupported, reason))
}

/// The path with another extension. A URL keeps its query.
pub fn beside(path: &Path, extension: &str) -> PathBuf {
    let Some(url) = Url::of(path) else { return path.with_extension(extension) };
    url.with_key(&Path::new(url.split().1).with_extension(extension).to_string_lossy())
}

/// The path with another last name. A URL keeps its query.
pub fn sibling(path: &Path, name: &str) -> PathBuf {
    let Some(url) = Url::of(path) else { return path.with_file_name(name) };
    let key = url.split().1;
    url.with_key(&format!("{}{name}", &key[..key.rfind('/').map_or(0, |slash| slash + 1)]))
}
