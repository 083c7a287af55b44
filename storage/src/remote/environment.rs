//! Settings in the environment.

/// A variable that is set and not empty.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The first of some variables that is set.
pub(super) fn any_of(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| variable(name))
}

pub(super) fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
}

/// The variables with a prefix that `object_store` knows as options. Its own reading takes empty ones for values.
pub(super) fn options<Key: std::str::FromStr>(prefix: &str) -> impl Iterator<Item = (Key, String)> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(move |name| name.starts_with(prefix)).filter_map(|name| {
        let key = name.to_lowercase().parse().ok()?;
        Some((key, variable(&name)?))
    })
}
