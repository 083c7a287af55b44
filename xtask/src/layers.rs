//! Checks that each crate depends on no more than docs/architecture.md says.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::shell::{Run, cargo};

pub const LIBRARIES: [&str; 8] = [
    "recfeed-storage",
    "recfeed-jpeg-seek",
    "recfeed-pixels",
    "recfeed-shm-storage",
    "recfeed-recordio",
    "recfeed-sampler",
    "recfeed-dataloader",
    "recfeed-imageiter",
];

/// The crates of ours that each one may use, in its tests too.
const EDGES: &[(&str, &[&str])] = &[
    ("recfeed-storage", &[]),
    ("recfeed-recordio", &["recfeed-storage"]),
    ("recfeed-sampler", &[]),
    ("recfeed-shm-storage", &[]),
    ("recfeed-dataloader", &["recfeed-sampler", "recfeed-shm-storage"]),
    ("recfeed-jpeg-seek", &[]),
    ("recfeed-pixels", &[]),
    (
        "recfeed-imageiter",
        &["recfeed-jpeg-seek", "recfeed-pixels", "recfeed-dataloader", "recfeed-recordio", "recfeed-storage"],
    ),
    ("recfeed", &["recfeed-imageiter", "recfeed-recordio"]),
    ("recfeed-python", &["recfeed", "recfeed-dataloader", "recfeed-imageiter", "recfeed-recordio"]),
    ("recfeed-capi", &["recfeed-imageiter", "recfeed-recordio"]),
    ("xtask", &[]),
];

/// Other people's crates that belong to one layer, and the crates of ours that may use them.
const CONFINED: &[(&str, &[&str])] = &[
    ("rayon", &["recfeed-dataloader"]),
    ("image", &["recfeed-imageiter"]),
    ("zune-jpeg", &["recfeed-imageiter"]),
    ("ureq", &["recfeed-storage"]),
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

pub fn check() -> Result<()> {
    for package in &packages()? {
        let user = name(package);
        let Some((_, allowed)) = EDGES.iter().find(|(known, _)| *known == user) else { bail!("{user} is in no layer") };
        for dependency in package["dependencies"].as_array().into_iter().flatten() {
            let used = name(dependency);
            ensure!(dependency["path"].is_null() || allowed.contains(&used), "{user} must not depend on {used}");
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
