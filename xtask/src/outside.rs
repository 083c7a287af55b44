//! The Cargo projects that are no members of the workspace.

use std::process::Command;

use anyhow::Result;

use crate::shell::{Run, cargo, root, target_dir};

/// They build into the workspace's target folder, to share what they can with it.
fn cargo_in(folder: &str, words: &str) -> Command {
    let mut command = cargo(words);
    command.current_dir(root().join(folder)).env("CARGO_TARGET_DIR", target_dir());
    command
}

fn lint(folder: &str) -> Result<()> {
    cargo_in(folder, "fmt --check").run()?;
    cargo_in(folder, "clippy --locked --no-default-features --all-targets -- -D warnings").run()
}

pub fn lint_fuzz_targets() -> Result<()> {
    lint("xtask/fuzz")
}

pub fn train_candle(is_quick: bool) -> Result<()> {
    lint("examples/train-candle")?;
    if is_quick {
        return Ok(());
    }
    cargo_in("examples/train-candle", "test --locked -- --nocapture").run()
}
