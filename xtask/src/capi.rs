//! Builds, installs and tests the C library.

mod header;
mod tests;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::shell::{Run, cargo, root, target_dir};
pub use header::{check_header, write_header};

/// Build the C library, and run its tests and the C++ and Perl examples (Linux)
#[derive(clap::Args)]
pub struct Capi {
    /// Only install the libraries, the headers and the files for CMake and pkg-config into this folder (any system)
    #[arg(long, value_name = "PREFIX")]
    install: Option<PathBuf>,
    /// Only compare the speed of the C++ example with Rust's, on this file
    #[arg(long, value_name = "FILE.rec", conflicts_with = "install")]
    speed: Option<PathBuf>,
}

impl Capi {
    pub fn run(self) -> Result<()> {
        match (self.install, self.speed) {
            (Some(prefix), _) => install("release", &std::path::absolute(prefix)?),
            (None, Some(rec)) => tests::Bed::new("release")?.compare_speed(&std::path::absolute(rec)?),
            (None, None) => tests::Bed::new("dev")?.test(),
        }
    }
}

fn install(profile: &str, prefix: &Path) -> Result<()> {
    cargo(&format!("build --locked --package recfeed-capi --lib --bench checksum --profile {profile}")).run()?;
    let built = target_dir().join(if profile == "dev" { "debug" } else { profile });
    let sources = root().join("capi");
    let shared = format!("{DLL_PREFIX}recfeed_c{DLL_SUFFIX}");
    let others: &[&str] =
        if cfg!(target_env = "msvc") { &["recfeed_c.lib", "recfeed_c.dll.lib"] } else { &["librecfeed_c.a"] };
    let mut files = vec![
        (built.join(shared), "lib"),
        (sources.join("include/recfeed.h"), "include"),
        (sources.join("include/recfeed.hpp"), "include"),
        (sources.join("recfeed-config.cmake"), "lib/cmake/recfeed"),
        (root().join("LICENSE"), "share/doc/recfeed"),
        (root().join("cli/NOTICES"), "share/doc/recfeed"),
    ];
    files.extend(others.iter().map(|name| (built.join(name), "lib")));
    for (file, folder) in files {
        let copy = prefix.join(folder).join(file.file_name().unwrap_or_default());
        // A program may have the old library mapped, so that is unlinked and not overwritten.
        let _ = fs::remove_file(&copy);
        fs::create_dir_all(prefix.join(folder))
            .and_then(|()| fs::copy(&file, &copy))
            .with_context(|| copy.display().to_string())?;
    }
    let description =
        fs::read_to_string(sources.join("recfeed.pc.in"))?.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    fs::create_dir_all(prefix.join("lib/pkgconfig"))?;
    Ok(fs::write(prefix.join("lib/pkgconfig/recfeed.pc"), description)?)
}
