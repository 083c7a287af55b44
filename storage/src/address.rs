//! Paths that are URLs.

use std::path::{Path, PathBuf};

const SCHEMES: [&str; 4] = ["http", "https", "s3", "gs"];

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

    pub fn is_bucket(&self) -> bool {
        !self.scheme.starts_with("http")
    }

    /// The host or bucket, and the key.
    pub fn split(&self) -> (&'a str, &'a str) {
        self.place.split_once('/').unwrap_or((self.place, ""))
    }

    pub fn with_key(&self, key: &str) -> PathBuf {
        format!("{}://{}{}/{key}{}", self.scheme, self.user, self.split().0, self.query).into()
    }
}

/// Whether a path is a URL of one of the four schemes.
pub fn is_remote(path: &Path) -> bool {
    Url::of(path).is_some()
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
