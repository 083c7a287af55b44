//! `recfeed.h`, which cbindgen makes from the sources.

use std::fs;

use anyhow::{Result, anyhow, ensure};

use crate::shell::root;

const HEADER: &str = "capi/include/recfeed.h";

pub fn check_header(update: bool) -> Result<()> {
    let config = cbindgen::Config::from_file(root().join("capi/cbindgen.toml")).map_err(|error| anyhow!(error))?;
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root().join("capi/src/lib.rs"))
        .generate()?
        .write(&mut header);
    if fs::read(root().join(HEADER)).ok().as_ref() != Some(&header) {
        ensure!(update, "{HEADER} is stale; run `cargo xtask api --update`");
        fs::write(root().join(HEADER), header)?;
    }
    Ok(())
}

/// The header's constants, types and functions, one to a line.
pub fn declarations() -> Result<String> {
    let (mut lines, mut words) = (String::new(), Vec::new());
    let header = fs::read_to_string(root().join(HEADER))?;
    for line in header.lines().filter(|line| !line.starts_with("//") && !line.contains("extern \"C\"")) {
        if line.starts_with("#define RECFEED_") {
            lines += &format!("{line}\n");
        } else if !line.starts_with('#') {
            words.extend(line.split_whitespace());
            let declaration = words.join(" ");
            if line.ends_with(';') && declaration.matches('{').count() == declaration.matches('}').count() {
                lines += &format!("{declaration}\n");
                words.clear();
            }
        }
    }
    Ok(lines)
}
