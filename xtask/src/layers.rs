//! Checks that each crate depends on no more than docs/architecture.md says.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::shell::{Run, cargo};

pub const LIBRARIES: [&str; 15] = [
    "recfeed-disk-cache",
    "recfeed-storage",
    "recfeed-jpeg-seek",
    "recfeed-pixels",
    "recfeed-shm-storage",
    "recfeed-recordio",
    "recfeed-tar-shards",
    "recfeed-parquet-table",
    "recfeed-sampler",
    "recfeed-dataloader",
    "recfeed-image-decode",
    "recfeed-augment",
    "recfeed-image-source",
    "recfeed-imageiter",
    "recfeed-imagepack",
];

/// The crates of ours that each one may use, in its tests too. The names leave out `recfeed-`.
///
/// Any tests may also use `imagepack`, to make their files.
const EDGES: &[(&str, &str)] = &[
    ("storage", ""),
    ("disk-cache", ""),
    ("recordio", "storage"),
    ("tar-shards", "storage"),
    ("parquet-table", "storage"),
    ("sampler", ""),
    ("shm-storage", ""),
    ("dataloader", "sampler shm-storage"),
    ("jpeg-seek", ""),
    ("pixels", ""),
    ("image-decode", "jpeg-seek pixels storage disk-cache dataloader"),
    ("augment", "image-decode pixels sampler"),
    ("image-source", "recordio tar-shards parquet-table storage disk-cache dataloader"),
    ("imageiter", "augment image-decode image-source dataloader disk-cache pixels recordio storage"),
    ("imagepack", "augment image-decode image-source dataloader recordio storage"),
    ("recfeed", "imageiter imagepack recordio"),
    ("python", "recfeed imageiter dataloader recordio"),
    ("capi", "imageiter recordio"),
    ("xtask", ""),
];

/// Other people's crates that belong to one layer, and the crates of ours that may use them.
const CONFINED: &[(&str, &[&str])] = &[
    ("rayon", &["recfeed-dataloader"]),
    ("image", &["recfeed-image-decode"]),
    ("zune-jpeg", &["recfeed-image-decode"]),
    ("tar", &["recfeed-tar-shards"]),
    ("parquet", &["recfeed-parquet-table"]),
    ("reqwest", &["recfeed-storage"]),
    ("tokio", &["recfeed-storage"]),
    ("object_store", &["recfeed-storage"]),
    ("pyo3", &["recfeed-python"]),
    ("clap", &["recfeed", "xtask"]),
    ("anyhow", &["recfeed", "xtask"]),
];

fn packages() -> Result<Vec<Value>> {
    let metadata: Value = serde_json::from_str(&cargo("metadata --no-deps --format-version 1").read()?)?;
    metadata["packages"].as_array().cloned().context("cargo listed no packages")
}

fn name(item: &Value) -> &str {
    item["name"].as_str().unwrap_or_default()
}

fn short(package: &str) -> &str {
    package.trim_start_matches("recfeed-")
}

pub fn check() -> Result<()> {
    for package in &packages()? {
        let user = name(package);
        let Some((_, allowed)) = EDGES.iter().find(|(known, _)| *known == short(user)) else {
            bail!("{user} is in no layer")
        };
        for dependency in package["dependencies"].as_array().into_iter().flatten() {
            let used = name(dependency);
            let is_allowed = allowed.split(' ').any(|allowed| allowed == short(used));
            let is_allowed = is_allowed || (dependency["kind"] == "dev" && short(used) == "imagepack");
            ensure!(dependency["path"].is_null() || is_allowed, "{user} must not depend on {used}");
            let confined = CONFINED.iter().any(|(other, users)| *other == used && !users.contains(&user));
            ensure!(!confined || dependency["kind"] == "dev", "{user} must not depend on {used}");
        }
    }
    Ok(())
}

/// The first files of all libraries and programs.
pub fn crate_roots() -> Result<Vec<PathBuf>> {
    let mut roots = Vec::new();
    for package in &packages()? {
        for target in package["targets"].as_array().into_iter().flatten() {
            if !matches!(target["kind"][0].as_str(), Some("example" | "test" | "bench" | "custom-build")) {
                roots.extend(target["src_path"].as_str().map(PathBuf::from));
            }
        }
    }
    Ok(roots)
}

/// The names of all examples. Each library must have one.
pub fn examples() -> Result<Vec<String>> {
    let mut examples = Vec::new();
    for package in &packages()? {
        let before = examples.len();
        let targets = package["targets"].as_array().into_iter().flatten();
        examples.extend(targets.filter(|target| target["kind"][0] == "example").map(|target| name(target).to_owned()));
        ensure!(examples.len() > before || !LIBRARIES.contains(&name(package)), "{} has no example", name(package));
    }
    Ok(examples)
}
