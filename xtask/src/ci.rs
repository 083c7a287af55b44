use anyhow::Result;

use crate::notices::Notices;
use crate::shell::{Run, cargo, command, root};
use crate::{capi, circles, layers, outside, python, soak};

pub fn run() -> Result<()> {
    cargo("fmt --all --check").run()?;
    check_format_of_steps()?;
    layers::check()?;
    circles::check()?;
    capi::check_header()?;
    Notices { update: false }.run()?;
    let tools = python::Environment::with_tools()?;
    python::lint(&tools)?;
    cargo("clippy --locked --workspace --all-targets --all-features -- -D warnings").run()?;
    // Alone, a crate does not get the features that its siblings switch on.
    for library in layers::LIBRARIES {
        cargo("clippy --locked --package").arg(library).args(["--", "-D", "warnings"]).run()?;
    }
    outside::lint_fuzz_targets()?;
    cargo("doc --locked --no-deps --all-features").env("RUSTDOCFLAGS", "-D warnings").run()?;
    cargo("test --locked --all-features").run()?;
    cargo("test --locked --package xtask").run()?;
    if cfg!(target_os = "linux") {
        // The backend of macOS. The same features as above keep cargo from building anything again.
        let suites = "--test every_system --test linux --test processes --test processes_linux";
        cargo(&format!("test --locked --all-features {suites}")).env("SHM_STORAGE_BACKEND", "shm_open").run()?;
        soak::soak("dev", 10, 0)?;
    }
    for example in layers::examples()? {
        cargo("run --locked --all-features --example").arg(example).run()?;
    }
    python::test(&tools)
}

/// A macro declares these modules, so `cargo fmt` does not find them.
fn check_format_of_steps() -> Result<()> {
    let mut rustfmt = command("rustfmt", "--check --edition 2024");
    for file in std::fs::read_dir(root().join("augment/src/steps"))? {
        rustfmt.arg(file?.path());
    }
    rustfmt.run()
}
