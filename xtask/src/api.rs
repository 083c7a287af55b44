//! Keeps a listing of everything public in xtask/api, so that no change to it goes unseen.
//!
//! The Rust listings come from rustdoc's pages, since its JSON needs a nightly compiler.

mod growth;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use regex_lite::Regex;

use crate::capi;
use crate::python::Environment;
use crate::shell::{Run, cargo, root, target_dir};
use growth::Language;

/// Compare the public API of the crates, the command, the C library and the Python package with the listings in xtask/api
#[derive(clap::Args)]
pub struct Api {
    /// Add the new lines to the listings. No line may go, but a new one may extend it
    #[arg(long)]
    update: bool,
}

const CRATES: [&str; 9] =
    ["dataloader", "imageiter", "jpeg_seek", "pixels", "recfeed_cli", "recordio", "sampler", "shm_storage", "storage"];

impl Api {
    pub fn run(self) -> Result<()> {
        let tools = Environment::with_tools()?;
        tools.install(&tools.wheel("dev")?)?;
        document()?;
        compare(&tools, self.update)
    }
}

pub fn document() -> Result<()> {
    cargo("doc --locked --no-deps --all-features").env("RUSTDOCFLAGS", "-D warnings").run()
}

/// Needs [`document`] to have run, and the wheel to be installed.
pub fn compare(tools: &Environment, update: bool) -> Result<()> {
    let mut crates = Vec::new();
    for name in CRATES {
        let mut lines = BTreeSet::new();
        list_module(&target_dir().join("doc").join(name), name, &mut lines)?;
        crates.push((name, lines));
    }
    let mut listings = Vec::new();
    for (name, lines) in &crates {
        listings.push((*name, Language::Rust, lines.iter().map(|line| format!("{line}\n")).collect()));
    }
    for (name, language) in [("python", Language::Python), ("command", Language::Command)] {
        listings.push((name, language, tools.python("xtask/checks/list_api.py").arg(name).read()?));
    }
    capi::check_header(update)?;
    listings.push(("c", Language::C, capi::declarations()?));
    compare_in(&root().join("xtask/api"), &listings, update)
}

/// Where a crate re-exports another's type, rustdoc prints its name in place of `Self`.
fn as_reexported(line: &str) -> String {
    let path = line.split_once(": ").map_or("", |(path, _)| path);
    line.replace("Self", path.rsplit("::").next().unwrap_or_default())
}

/// Each listing has a name, a language, and the text that is printed now.
fn compare_in(folder: &Path, listings: &[(&str, Language, String)], update: bool) -> Result<()> {
    let (mut grown_files, mut has_lost) = (Vec::new(), false);
    for (name, language, printed) in listings {
        let path = folder.join(name).with_extension("txt");
        let listed = fs::read_to_string(&path).unwrap_or_default();
        let [listed, printed] = [&listed, printed].map(|text| text.lines().collect::<BTreeSet<_>>());
        let is_kept = |line: &str| language.honours(line, &printed) || printed.contains(&*as_reexported(line));
        for line in listed.difference(&printed).filter(|line| !is_kept(line)) {
            eprintln!("- {line}");
            has_lost = true;
        }
        for line in printed.difference(&listed) {
            eprintln!("+ {line}");
        }
        if !printed.is_subset(&listed) {
            grown_files.push((path, listed.union(&printed).flat_map(|line| [line, "\n"]).collect::<String>()));
        }
    }
    ensure!(!has_lost, "the public API has lost the lines marked `-`, and no new line extends them");
    ensure!(
        update || grown_files.is_empty(),
        "the public API has grown; if that is meant, run `cargo xtask api --update` and commit the listings"
    );
    for (path, text) in grown_files {
        fs::write(path, text)?;
    }
    Ok(())
}

fn list_module(folder: &Path, module: &str, lines: &mut BTreeSet<String>) -> Result<()> {
    let declarations = Regex::new(
        r#"(?s)<pre class="rust item-decl">.*?</pre>|<h[34] class="code-header">.*?</h[34]>|<code>pub use .*?</code>|<h2 id="[^"]+""#,
    )?;
    let (markup, spaces) =
        (Regex::new(r"(?s)<summary.*?</summary>|<a [^>]*class=.tooltip.*?</a>|<[^>]*>")?, Regex::new(r"\s+")?);
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        if path.is_dir() {
            list_module(&path, &format!("{module}::{stem}"), lines)?;
            continue;
        }
        let place = stem.split_once('.').map_or(module.to_owned(), |(_, item)| format!("{module}::{item}"));
        let (page, mut section) = (fs::read_to_string(&path)?, Section::Own);
        for html in declarations.find_iter(&page).map(|found| found.as_str()) {
            let text = markup.replace_all(&html.replace("<div", " <div"), "").into_owned();
            let text = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&amp;", "&")]
                .iter()
                .fold(spaces.replace_all(text.trim(), " ").into_owned(), |text, (code, sign)| text.replace(code, sign));
            section = section.after(html);
            if section.shows(&text) {
                lines.insert(format!("{place}: {text}"));
            }
        }
    }
    Ok(())
}

/// The parts of a type's page.
#[derive(Clone, Copy)]
enum Section {
    Own,
    Traits,
    AutoTraits,
    /// What comes from other types, or from being a type at all.
    Borrowed,
}

impl Section {
    fn after(self, html: &str) -> Self {
        match html.strip_prefix("<h2 id=\"").map(|id| id.trim_end_matches('"')) {
            Some("trait-implementations" | "implementors" | "foreign-impls") => Self::Traits,
            Some("synthetic-implementations") => Self::AutoTraits,
            Some("blanket-implementations" | "aliased-type") => Self::Borrowed,
            Some(id) if id.starts_with("deref-methods") => Self::Borrowed,
            _ => self,
        }
    }

    /// It leaves out what other crates and the compiler decide.
    fn shows(self, text: &str) -> bool {
        match self {
            Self::Own => !text.starts_with("<h2"),
            Self::Traits => {
                text.starts_with("impl") && !text.contains("StructuralPartialEq") || text.starts_with("type ")
            }
            Self::AutoTraits => text.contains(" Send for ") || text.contains(" Sync for "),
            Self::Borrowed => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_keeps_extended_lines_and_refuses_lost_ones() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("python.txt");
        fs::write(&file, "f(a)\ng()\n").unwrap();
        let passes = |printed: &str, update| {
            compare_in(folder.path(), &[("python", Language::Python, printed.to_owned())], update).is_ok()
        };
        let (grown, shrunk) = ("f(a, b=1)\ng()\n", "f(a, b=1)\nh()\n");
        assert!(!passes(grown, false) && !passes(shrunk, false) && !passes(shrunk, true));
        assert_eq!(fs::read_to_string(&file).unwrap(), "f(a)\ng()\n");
        assert!(passes(grown, true) && passes(grown, false));
        assert_eq!(fs::read_to_string(&file).unwrap(), "f(a)\nf(a, b=1)\ng()\n");
    }
}
