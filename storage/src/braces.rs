//! A shell's `{000..146}` and `{a,b}`, as WebDataset names its shards.

use std::io;

const MAX_NAMES: usize = 1_000_000;

/// Braces that hold neither a range nor a comma stay as they are.
pub(crate) fn expand(pattern: &str) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    let mut waiting = vec![pattern.to_owned()];
    while let Some(name) = waiting.pop() {
        let Some((before, choices, after)) = first_group(&name) else {
            names.push(name);
            continue;
        };
        if names.len() + waiting.len() + choices.len() > MAX_NAMES {
            let message = format!("the braces stand for more than {MAX_NAMES} names");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        waiting.extend(choices.iter().rev().map(|choice| format!("{before}{choice}{after}")));
    }
    Ok(names)
}

fn first_group(name: &str) -> Option<(&str, Vec<String>, &str)> {
    name.match_indices('{').find_map(|(open, _)| {
        let (choices, after) = split_group(&name[open + 1..])?;
        let choices = match choices[..] {
            [only] => range(only)?,
            _ => choices.into_iter().map(str::to_owned).collect(),
        };
        Some((&name[..open], choices, after))
    })
}

/// What stands between the commas of a group that has just opened, and what follows the group.
fn split_group(text: &str) -> Option<(Vec<&str>, &str)> {
    let mut choices = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        match (character, depth) {
            ('{', _) => depth += 1,
            ('}', 1..) => depth -= 1,
            (',' | '}', 0) => {
                choices.push(&text[start..at]);
                start = at + 1;
                if character == '}' {
                    return Some((choices, &text[start..]));
                }
            }
            _ => {}
        }
    }
    None
}

/// It is cut just past the limit.
fn range(text: &str) -> Option<Vec<String>> {
    let (first, last) = text.split_once("..")?;
    let is_padded = [first, last].iter().any(|bound| bound.len() > 1 && bound.starts_with('0'));
    let width = if is_padded { first.len().max(last.len()) } else { 0 };
    let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
    let number = |step| if first <= last { first + step } else { first - step };
    Some((0..=first.abs_diff(last)).take(MAX_NAMES + 1).map(|step| format!("{:0width$}", number(step))).collect())
}
