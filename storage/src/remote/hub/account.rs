//! The Hub's address and the user's token, found as its own client finds them.

use std::io::ErrorKind;
use std::path::PathBuf;

use crate::failure::Failure;
use crate::remote::environment::{any_of, is_on, variable};
use crate::remote::web::{Address, Secret};

pub(super) struct Account {
    endpoint: String,
    token: Option<String>,
    /// The folder of the Hub's own client.
    pub home: Option<PathBuf>,
}

fn expanded(path: String) -> Option<PathBuf> {
    match path.strip_prefix("~/") {
        Some(rest) => Some(std::env::home_dir()?.join(rest)),
        None => Some(path.into()),
    }
}

impl Account {
    pub fn of_user() -> Result<Self, Failure> {
        let caches = || variable("XDG_CACHE_HOME").or(Some("~/.cache".to_owned())).and_then(expanded);
        let home = variable("HF_HOME").map_or_else(|| Some(caches()?.join("huggingface")), expanded);
        let token_file = variable("HF_TOKEN_PATH").map_or_else(|| Some(home.as_ref()?.join("token")), expanded);
        let cleaned =
            |text: String| Some(text.replace(['\r', '\n'], "").trim().to_owned()).filter(|token| !token.is_empty());
        let stored = || std::fs::read_to_string(token_file?).ok().and_then(cleaned);
        let token = any_of(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]).and_then(cleaned).or_else(stored);
        let endpoint = Address::endpoint(&variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".to_owned()))?;
        Ok(Self { endpoint, token: token.filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")), home })
    }

    /// Each part is encoded whole.
    pub fn address<'a>(&self, parts: impl IntoIterator<Item = &'a str>) -> Result<Address, Failure> {
        let mut address = Address::parse(&self.endpoint)?;
        let no_base = |()| Failure::new(ErrorKind::InvalidInput, "HF_ENDPOINT is no base of addresses");
        address.url.path_segments_mut().map_err(no_base)?.pop_if_empty().extend(parts);
        address.secret = self.token.clone().map(Secret::Token).or(address.secret);
        Ok(address)
    }
}
