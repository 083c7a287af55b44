//! The licence in each package, and the notices of the crates that the command, the wheel and the C library link.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::layers;
use crate::shell::{Run, cargo, root};

const LINKED: &str = "tree --locked --edges normal,no-proc-macro --prefix none --format {p} \
    --package recfeed-python --package recfeed-capi \
    --target x86_64-unknown-linux-gnu --target x86_64-pc-windows-msvc --target aarch64-apple-darwin";

/// The crates that bring a C library with a licence of its own, with its folder and the files that hold the terms.
const VENDORED: [(&str, &str, &[&str]); 2] =
    [("libwebp-sys", "vendor", &["COPYING", "PATENTS"]), ("zstd-sys", "zstd", &["LICENSE"])];

const OPENING: &str = "\
recfeed is under the Apache License 2.0. Its command, its Python wheel and its C library link the crates below, and the
Rust standard library, which is under that licence too.

This software is based in part on the work of the Independent JPEG Group.
";

/// Check that each package holds the licence, and that the notices are those of Cargo.lock
#[derive(clap::Args)]
pub struct Notices {
    /// Write them
    #[arg(long)]
    pub update: bool,
}

impl Notices {
    pub fn run(self) -> Result<()> {
        let licence = fs::read_to_string(root().join("LICENSE"))?;
        let notices = notices()?;
        let libraries = layers::LIBRARIES.map(|package| package.trim_start_matches("recfeed-"));
        let licences =
            libraries.into_iter().chain(["cli", "capi", "python"]).map(|folder| (folder, "LICENSE", &licence));
        for (folder, name, text) in licences.chain(["cli", "python"].map(|folder| (folder, "NOTICES", &notices))) {
            let path = root().join(folder).join(name);
            if fs::read_to_string(&path).ok().as_ref() != Some(text) {
                ensure!(self.update, "{folder}/{name} is stale; run `cargo xtask notices --update`");
                fs::write(path, text)?;
            }
        }
        Ok(())
    }
}

fn notices() -> Result<String> {
    let tree = cargo(LINKED).read()?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata: Value = serde_json::from_str(&cargo("metadata --locked --format-version 1").read()?)?;
    let mut crates = BTreeMap::new();
    let mut users_of_text = BTreeMap::<String, BTreeSet<&str>>::new();
    for package in metadata["packages"].as_array().into_iter().flatten() {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        if package["source"].is_null() || !linked.contains(&*format!("{} v{}", field("name"), field("version"))) {
            continue;
        }
        let terms = field("license");
        let takes_ours = !terms.contains(" AND ") && terms.split([' ', '/']).any(|name| name == "Apache-2.0");
        crates.insert(field("name"), if takes_ours { "Apache-2.0" } else { terms });
        let folder = Path::new(field("manifest_path")).parent().context("a manifest has no folder")?;
        let mut texts = texts_in(folder, if takes_ours { &["NOTICE"] } else { &["NOTICE", "LICEN", "COPY"] })?;
        for (_, vendored, files) in VENDORED.iter().filter(|(name, ..)| *name == field("name")) {
            texts.extend(texts_in(&folder.join(vendored), files)?);
        }
        for text in texts {
            users_of_text.entry(text).or_default().insert(field("name"));
        }
    }
    let mut notices = format!("{OPENING}\n");
    notices.extend(crates.iter().map(|(name, terms)| format!("{name}: {terms}\n")));
    for (text, users) in users_of_text {
        notices += &format!("\n======== {}\n\n{text}\n", Vec::from_iter(users).join(", "));
    }
    Ok(notices)
}

/// The files whose names start in one of some ways, but for the Apache licence, which goes with each package anyway.
fn texts_in(folder: &Path, starts: &[&str]) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name().to_string_lossy().to_uppercase()))?;
        if path.is_file() && starts.iter().any(|start| name.starts_with(start)) && !name.contains("APACHE") {
            let text = String::from_utf8_lossy(&fs::read(path)?).into_owned();
            texts.push(Vec::from_iter(text.trim().lines().map(str::trim_end)).join("\n"));
        }
    }
    Ok(texts)
}
