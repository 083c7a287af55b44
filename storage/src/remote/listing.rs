//! The keys of a bucket. Google answers the same call as S3.

use std::io::ErrorKind;

use percent_encoding::utf8_percent_encode;
use serde::Deserialize;

use super::client::{Client, RESERVED, Target};
use crate::address::Url;
use crate::failure::Failure;

const MAX_KEYS: usize = 1_000_000;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    contents: Vec<Entry>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
}

pub(super) fn keys(client: &Client, url: Url<'_>, prefix: &str, is_deep: bool) -> Result<Vec<String>, Failure> {
    let mut keys = Vec::new();
    let mut token = None::<String>;
    let parameter = |name: &str, value: &str| format!("&{name}={}", utf8_percent_encode(value, RESERVED));
    loop {
        let mut rest = format!("?list-type=2{}", parameter("prefix", prefix));
        rest.extend((!is_deep).then(|| parameter("delimiter", "/")));
        rest.extend(token.as_ref().map(|token| parameter("continuation-token", token)));
        let target = Target::Bucket { scheme: url.scheme, name: url.split().0.to_owned(), rest };
        let text = client.retrying(|| Ok(client.get(&target, None)?.body_mut().read_to_string()?))?;
        let page: Page = quick_xml::de::from_str(&text).map_err(|error| {
            Failure::new(ErrorKind::InvalidData, format!("the bucket's listing is broken: {error}"))
        })?;
        keys.extend(page.contents.into_iter().map(|entry| entry.key));
        if keys.len() > MAX_KEYS {
            let reason = format!("more than {MAX_KEYS} keys start like this; name the files with braces");
            return Err(Failure::new(ErrorKind::InvalidInput, reason));
        }
        match page.next_continuation_token.filter(|next| !next.is_empty() && token.as_ref() != Some(next)) {
            Some(next) => token = Some(next),
            None => return Ok(keys),
        }
    }
}
