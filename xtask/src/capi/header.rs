//! `recfeed.h`, which cbindgen makes from the sources.

use std::fs;

use anyhow::{Result, anyhow, ensure};

use crate::shell::root;

const HEADER: &str = "capi/include/recfeed.h";

pub fn check_header() -> Result<()> {
    ensure!(fs::read(root().join(HEADER))? == generate()?, "{HEADER} is stale; run `cargo xtask header`");
    Ok(())
}

pub fn write_header() -> Result<()> {
    Ok(fs::write(root().join(HEADER), generate()?)?)
}

fn generate() -> Result<Vec<u8>> {
    let config = cbindgen::Config::from_file(root().join("capi/cbindgen.toml")).map_err(|error| anyhow!(error))?;
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root().join("capi/src/lib.rs"))
        .generate()?
        .write(&mut header);
    Ok(header)
}
