//! Paths and texts without the passwords and signed queries of their URLs.

use std::path::{Path, PathBuf};

use crate::address::Url;

/// WebDataset's sign of a shell command.
const PIPE: &str = "pipe:";

/// A path as messages may show it. A URL of any scheme loses its user, password and query, even if it has been joined
/// to a folder. Of a command after `pipe:`, only the program and the URLs are left.
pub fn shown(path: &Path) -> PathBuf {
    let text = path.to_string_lossy();
    let scrubbed = match (Url::of(path), split_at_command(&text)) {
        (Some(url), _) => scrub(&format!("{}://{}", url.scheme, url.place), |_| false),
        (None, Some((before, command))) => scrub(before, |_| false) + &shown_command(command),
        (None, None) => scrub(&text, |_| false),
    };
    // A name that is no Unicode keeps its bytes.
    if scrubbed == text { path.to_owned() } else { scrubbed.into() }
}

/// A line of text in which each URL has lost its user, password and query.
pub fn without_secrets(text: &str) -> String {
    scrub(text, |character| character.is_whitespace() || character == '"')
}

fn split_at_command(text: &str) -> Option<(&str, &str)> {
    let starts_a_name = |at: usize| at == 0 || text[..at].ends_with(['/', '\\']);
    let (at, _) = text.match_indices(PIPE).find(|&(at, _)| starts_a_name(at))?;
    let (before, command) = text.split_at(at + PIPE.len());
    command.contains([' ', ':']).then_some((before, command))
}

/// Any other word may be a secret, as after `curl -u` or in a header.
fn shown_command(command: &str) -> String {
    let mut words = Vec::new();
    for (place, word) in command.split_whitespace().enumerate() {
        let is_program = place == 0 && !word.contains('=');
        if is_program || start_of_host(word).is_some() {
            words.push(scrub(word, |_| false));
        } else if words.last().is_none_or(|last| last != "...") {
            words.push("...".to_owned());
        }
    }
    words.join(" ")
}

fn scrub(text: &str, ends_url: fn(char) -> bool) -> String {
    let mut scrubbed = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(host) = start_of_host(rest) {
        let (before, after) = rest.split_at(host);
        let (url, after_url) = after.split_at(after.find(ends_url).unwrap_or(after.len()));
        scrubbed.push_str(before);
        let place_and_query = &url[user_len(url)..];
        match start_of_query(before, place_and_query) {
            Some(query) => {
                // The place may hold a further URL, as the path of a proxy does.
                scrubbed.push_str(&scrub(&place_and_query[..query], ends_url));
                scrubbed.push_str(closing_punctuation(url));
                rest = after_url;
            }
            None => rest = &after[user_len(url)..],
        }
    }
    scrubbed + rest
}

/// What follows the first `scheme://`. Tidying a path leaves one slash of the two, which Windows turns around.
fn start_of_host(text: &str) -> Option<usize> {
    text.match_indices(':').find_map(|(colon, _)| {
        let scheme_len = text[..colon].bytes().rev().take_while(u8::is_ascii_alphanumeric).count();
        let slashes = text[colon + 1..].bytes().take_while(|byte| matches!(byte, b'/' | b'\\')).count();
        // One letter is a drive.
        (scheme_len > 1 && slashes > 0).then_some(colon + 1 + slashes)
    })
}

/// The length of `user:password@` at the start of what follows a scheme.
fn user_len(url: &str) -> usize {
    let end_of_host = |from: usize| url[from..].find(['/', '?', '#']).map_or(url.len(), |end| from + end);
    let authority = &url[..end_of_host(0)];
    // Where no port follows a colon, a password does, and it holds a character that should have been escaped.
    let is_cut_password = !authority.contains(['@', '['])
        && authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let end = match url.find('@') {
        Some(at) if is_cut_password => end_of_host(at),
        _ => authority.len(),
    };
    url[..end].rfind('@').map_or(0, |at| at + 1)
}

/// In a bucket, `?` and `#` may be part of a key or of a glob.
fn start_of_query(up_to_host: &str, place: &str) -> Option<usize> {
    let scheme = up_to_host.trim_end_matches(['/', '\\']);
    if ["s3:", "gs:", "az:", "hf:"].iter().any(|known| scheme.ends_with(known)) {
        return place.find('?').filter(|&query| place[query..].contains('='));
    }
    place.find(['?', '#'])
}

/// What belongs to the sentence around a URL.
fn closing_punctuation(url: &str) -> &str {
    &url[url.trim_end_matches([':', ',', ';', '\'', ')', '\\']).len()..]
}
