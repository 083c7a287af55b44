//! The data sets of the Hugging Face Hub, as `hf://datasets/OWNER/NAME[@REVISION]/PATH`.

mod account;
mod signed;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::ErrorKind;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_64;

use super::answer::Answer;
use super::client::{MAX_LISTED, too_many_listed};
use super::retries::retrying;
use super::setback::{Setback, header};
use super::transport::start_of_body;
use super::web::{Address, Secret, Web};
use crate::address::Url;
use crate::failure::Failure;
use account::Account;

const LONGEST_PAGE: usize = 64 << 20;

/// In the folder of the Hub's own client.
const FOLDER_OF_ADDRESSES: &str = "recfeed-addresses";

/// A data set at one revision.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Repository {
    owner: String,
    name: String,
    revision: String,
}

impl Repository {
    fn named_by(url: Url<'_>) -> Result<Self, Failure> {
        let (place, _) = url.split();
        let (id, revision) = place.split_once('@').unwrap_or((place, "main"));
        match id.split('/').collect::<Vec<_>>()[..] {
            ["datasets", owner, name] if ![owner, name, revision].contains(&"") => Ok(Self {
                owner: owner.to_owned(),
                name: name.to_owned(),
                revision: percent_decode_str(revision).decode_utf8_lossy().into_owned(),
            }),
            _ => Err(Failure::new(ErrorKind::InvalidInput, "it must be hf://datasets/OWNER/NAME[@REVISION]/PATH")),
        }
    }

    fn is_at_commit(&self) -> bool {
        is_commit(&self.revision)
    }
}

fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) struct HubFile {
    /// The same at any revision.
    pub identity: String,
    address: Address,
    /// The file in which processes share its signed address.
    shared: Option<PathBuf>,
}

impl HubFile {
    pub fn get(&self, web: &Web, range: &Range<u64>) -> Result<Answer, Setback> {
        let resolver = |stale: Option<&reqwest::Url>, ask: &dyn Fn() -> _| match &self.shared {
            Some(path) => signed::shared(path, stale, ask),
            None => ask(),
        };
        web.get(&self.address, range, Some(&resolver)).map_err(|setback| explained(setback, &self.address))
    }
}

fn explained(setback: Setback, address: &Address) -> Setback {
    let Some(refusal) = setback.refusal() else { return setback };
    let has_token = address.secret.is_some();
    let advice = match refusal.code.as_deref() {
        Some("GatedRepo") if has_token => {
            "the data set is gated; accept its terms on its page, with the token's account"
        }
        Some("GatedRepo") => "the data set is gated; accept its terms on its page, and set HF_TOKEN",
        Some("RevisionNotFound") => "the data set has no such revision",
        Some("EntryNotFound") => "the data set has no such file",
        Some("RepoNotFound") if has_token => "the data set does not exist, or the token cannot read it",
        None if refusal.status == 401 && has_token => "the token is not valid",
        Some("RepoNotFound") | None if refusal.status == 401 || refusal.code.is_some() => {
            "the data set does not exist, or is private or gated and needs HF_TOKEN"
        }
        _ => return setback,
    };
    setback.advised(advice)
}

/// A folder of a repository, and whether its listing has the folders within it too.
type Listed = (Repository, String, bool);

/// The maps are locked while the Hub is asked, so that only one thread asks.
#[derive(Default)]
pub(super) struct Hub {
    account: OnceLock<Result<Account, Failure>>,
    pinned: Mutex<HashMap<Repository, Repository>>,
    /// `None` where the server has no listings, as a mirror may not.
    listings: Mutex<HashMap<Listed, Option<Arc<BTreeSet<String>>>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Hub {
    pub fn file(&self, web: &Web, url: Url<'_>) -> Result<HubFile, Failure> {
        let account = self.account()?;
        let repository = self.pinned(web, url)?;
        let Repository { owner, name, revision } = &repository;
        let (_, path) = url.split();
        let address =
            account.address(["datasets", owner, name, "resolve", revision].into_iter().chain(path.split('/')))?;
        let token = if let Some(Secret::Token(token)) = &address.secret { token } else { "" };
        let key = XxHash3_64::oneshot(format!("{}\n{token}", address.url).as_bytes());
        // What a branch leads to may change.
        let home = account.home.as_ref().filter(|_| repository.is_at_commit());
        Ok(HubFile {
            identity: format!("hf://datasets/{owner}/{name}/{path}"),
            shared: home.map(|home| home.join(FOLDER_OF_ADDRESSES).join(format!("{key:016x}"))),
            address,
        })
    }

    pub fn commit_of(&self, web: &Web, url: Url<'_>) -> Result<Option<String>, Failure> {
        let repository = self.pinned(web, url)?;
        Ok(repository.is_at_commit().then_some(repository.revision))
    }

    pub fn list(&self, web: &Web, url: Url<'_>, prefix: &str, is_deep: bool) -> Result<Vec<String>, Failure> {
        let no_listing = || Failure::new(ErrorKind::NotFound, "the server lists no files; name them with braces");
        let files = self.listing(web, url, folder_of(prefix), is_deep)?.ok_or_else(no_listing)?;
        Ok(files.iter().filter(|path| path.starts_with(prefix)).cloned().collect())
    }

    /// Looking for the files that may lie beside each shard would use up the quota of requests.
    pub fn is_known_absent(&self, web: &Web, url: Url<'_>) -> bool {
        let (_, path) = url.split();
        matches!(self.listing(web, url, folder_of(path), false), Ok(Some(files)) if !files.contains(path))
    }

    fn account(&self) -> Result<&Account, Failure> {
        let account = self.account.get_or_init(|| {
            let account = Account::of_user()?;
            account.home.iter().for_each(|home| signed::remove_expired(&home.join(FOLDER_OF_ADDRESSES)));
            Ok(account)
        });
        account.as_ref().map_err(Failure::clone)
    }

    /// The repository at the commit that its revision meant when it was first asked for.
    fn pinned(&self, web: &Web, url: Url<'_>) -> Result<Repository, Failure> {
        #[derive(Deserialize)]
        struct Revision {
            sha: String,
        }

        let named = Repository::named_by(url)?;
        let mut pinned = lock(&self.pinned);
        if let Some(known) = pinned.get(&named).or(Some(&named).filter(|named| named.is_at_commit())) {
            return Ok(known.clone());
        }
        let Repository { owner, name, revision } = &named;
        let mut address = self.account()?.address(["api", "datasets", owner, name, "revision", revision])?;
        // Otherwise the answer lists all files.
        address.url.set_query(Some("expand=sha"));
        let commit = match call::<Revision>(web, &address, &address.url)? {
            Called::Page(Revision { sha }, _) if is_commit(&sha) => sha,
            _ => revision.clone(),
        };
        let at_commit = Repository { revision: commit, ..named.clone() };
        Ok(pinned.entry(named).or_insert(at_commit).clone())
    }

    fn listing(
        &self,
        web: &Web,
        url: Url<'_>,
        folder: &str,
        is_deep: bool,
    ) -> Result<Option<Arc<BTreeSet<String>>>, Failure> {
        let key = (self.pinned(web, url)?, folder.to_owned(), is_deep);
        let mut listings = lock(&self.listings);
        if let Some(known) = listings.get(&key) {
            return Ok(known.clone());
        }
        let Repository { owner, name, revision } = &key.0;
        let parts = ["api", "datasets", owner, name, "tree", revision].into_iter().chain(folder.split_terminator('/'));
        let mut address = self.account()?.address(parts)?;
        address.url.set_query(is_deep.then_some("recursive=true"));
        let files = all_pages(web, &address)?.map(Arc::new);
        Ok(listings.entry(key).or_insert(files).clone())
    }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn all_pages(web: &Web, first: &Address) -> Result<Option<BTreeSet<String>>, Failure> {
    #[derive(Deserialize)]
    struct Entry {
        r#type: String,
        path: String,
    }

    let broken = |why: &str| Failure::new(ErrorKind::InvalidData, format!("the listing {why}"));
    let mut files = BTreeSet::new();
    let mut seen = HashSet::new();
    let mut next = Some(first.url.clone());
    while let Some(url) = next {
        let entries: Vec<Entry>;
        (entries, next) = match call(web, first, &url)? {
            Called::Page(entries, next) => (entries, next),
            _ if !seen.is_empty() => return Err(broken("lacks a page")),
            Called::NoSuchFolder => return Ok(Some(files)),
            Called::NoSuchCall => return Ok(None),
        };
        files.extend(entries.into_iter().filter(|entry| entry.r#type == "file").map(|entry| entry.path));
        if files.len().max(seen.len()) > MAX_LISTED {
            return Err(too_many_listed());
        }
        if !seen.insert(url) {
            return Err(broken("repeats one page"));
        }
    }
    Ok(Some(files))
}

enum Called<T> {
    /// With the address of the next.
    Page(T, Option<reqwest::Url>),
    NoSuchFolder,
    NoSuchCall,
}

/// One request to the Hub's API. `address` says who may see the token.
fn call<T: DeserializeOwned>(web: &Web, address: &Address, url: &reqwest::Url) -> Result<Called<T>, Failure> {
    let pace = &web.transport.pace;
    retrying(pace, || {
        let mut response = match web.follow(address, url, None) {
            Err(Setback::Refused(refusal)) if refusal.has_code("EntryNotFound") => return Ok(Called::NoSuchFolder),
            Err(Setback::Refused(refusal)) if refusal.status == 404 && refusal.code.is_none() => {
                return Ok(Called::NoSuchCall);
            }
            response => response.map_err(|setback| explained(setback, address))?,
        };
        let body = pace.wait(start_of_body(&mut response, LONGEST_PAGE))?;
        let broken = |why: String| Failure::new(ErrorKind::InvalidData, format!("the Hub's answer is broken: {why}"));
        let page = serde_json::from_slice(&body).map_err(|error| broken(error.to_string()))?;
        let next = header(response.headers(), "link").and_then(next_link).map(|next| response.url().join(next));
        Ok(Called::Page(page, next.transpose().map_err(|error| broken(error.to_string()))?))
    })
}

/// From a header such as `<URL>; rel="next"`.
fn next_link(links: &str) -> Option<&str> {
    let is_next = |about: &str| about.replace(['"', ' '], "").contains("rel=next");
    links.split('<').filter_map(|link| link.split_once('>')).find(|(_, about)| is_next(about)).map(|(url, _)| url)
}
