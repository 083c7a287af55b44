//! Builds and tests for other systems, from Linux on x86-64.

mod tools;

use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::shell::{Run, cargo, command};
use tools::Tools;

/// Calls are what qemu is slowest at, and below level 2 each vector instruction and each check of a pointer is one.
const FOR_QEMU: [&str; 5] = [
    "profile.dev.debug-assertions=false",
    "profile.dev.package.recfeed-augment.opt-level=2",
    "profile.dev.package.recfeed-image-decode.opt-level=2",
    "profile.dev.package.recfeed-jpeg-seek.opt-level=2",
    "profile.dev.package.recfeed-pixels.opt-level=2",
];

/// Lint, link and, where an emulator exists, test for other systems
#[derive(clap::Args)]
pub struct Cross {
    /// [default: all]
    #[arg(value_enum)]
    targets: Vec<Target>,
    /// Set up missing tools: Debian packages (as root or through sudo), and the rest in the user's cache folder
    #[arg(long)]
    install: bool,
    /// Lint everything, but test only the crates that have code of their own for the target
    #[arg(long)]
    quick: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Target {
    #[value(name = "x86_64-pc-windows-gnu", alias = "windows")]
    Windows,
    #[value(name = "aarch64-unknown-linux-gnu", alias = "aarch64")]
    LinuxArm,
    #[value(name = "aarch64-apple-darwin", alias = "macos")]
    MacOs,
}

impl Target {
    fn triple(self) -> &'static str {
        match self {
            Self::Windows => "x86_64-pc-windows-gnu",
            Self::LinuxArm => "aarch64-unknown-linux-gnu",
            Self::MacOs => "aarch64-apple-darwin",
        }
    }

    /// The crates with calls to its system, or kernels for its processor.
    fn crates_with_own_code(self) -> &'static [&'static str] {
        match self {
            Self::Windows | Self::MacOs => &["shm-storage", "storage", "disk-cache", "dataloader"],
            Self::LinuxArm => &["pixels", "jpeg-seek"],
        }
    }
}

impl Cross {
    pub fn run(self) -> Result<()> {
        ensure!(
            cfg!(all(target_os = "linux", target_arch = "x86_64")),
            "this task runs on Linux x86-64; elsewhere use `cargo xtask ci`"
        );
        let targets =
            if self.targets.is_empty() { vec![Target::Windows, Target::LinuxArm, Target::MacOs] } else { self.targets };
        let tools = Tools::new(self.install)?;
        let mut report = Vec::new();
        for target in targets {
            let mut reached = "nothing done";
            let outcome = go_as_far_as_possible(target, self.quick, &tools, &mut reached);
            report.push((target.triple(), reached, outcome.err()));
        }
        for (triple, reached, error) in &report {
            println!(
                "{triple}: {reached}{}",
                error.as_ref().map_or(String::new(), |error| format!(", then FAILED: {error:#}"))
            );
        }
        if report.iter().any(|(.., error)| error.is_some()) {
            bail!("not every target passed");
        }
        Ok(())
    }
}

fn go_as_far_as_possible(target: Target, is_quick: bool, tools: &Tools, reached: &mut &str) -> Result<()> {
    // Before the standard library, whose build for Windows calls MinGW's `dlltool`.
    tools.require_c_compiler(target)?;
    let mut flags = Vec::from_iter(tools.sysroot(target)?.map(|sysroot| format!("--sysroot {}", sysroot.display())));
    if target == Target::MacOs {
        flags.push(format!("-L framework={}", tools.frameworks()?.display()));
    }
    // Set for the one target and on the child only. A global RUSTFLAGS would replace them.
    let setting = |name: &str| format!("CARGO_TARGET_{}_{name}", target.triple().to_uppercase().replace('-', "_"));
    let cargo_for = |subcommand: &str| -> Command {
        let mut command = cargo(&format!("{subcommand} --locked --target {}", target.triple()));
        command.env_remove("RUSTFLAGS").env("CARGO_INCREMENTAL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
        if target == Target::LinuxArm {
            command.args(FOR_QEMU.iter().flat_map(|setting| ["--config", setting]));
        }
        command.envs(["RUSTFLAGS", "RUSTDOCFLAGS"].map(|name| (setting(name), flags.join(" "))));
        command
    };
    let mut clippy = cargo_for("clippy --all-features --all-targets --workspace --exclude xtask");
    // The binding is of the stable ABI, so it compiles without a Python of that system.
    clippy.env("PYO3_NO_PYTHON", "1");
    if target == Target::MacOs {
        // The TLS library has C in it, which even a check compiles.
        let settings: Vec<_> = clippy.get_envs().filter_map(|(name, value)| Some((name, value?))).collect();
        let mut with_zig = command("cargo-zigbuild", "");
        with_zig.args(clippy.get_args()).envs(settings).env_remove("RUSTFLAGS").env("PATH", tools.path_with_zig()?);
        clippy = with_zig;
    }
    clippy.args(["--", "-D", "warnings"]).run()?;
    *reached = "checked";

    let tested = if is_quick {
        target.crates_with_own_code().iter().map(|name| format!("--package=recfeed-{name}")).collect()
    } else {
        vec!["--all-features".to_owned()]
    };
    let cargo_for = |subcommand: &str| cargo_for(&format!("{subcommand} {}", tested.join(" ")));
    match target {
        Target::MacOs => {
            cargo_for("zigbuild --all-targets").env("PATH", tools.path_with_zig()?).run()?;
            *reached = "linked (it cannot run here)";
        }
        Target::Windows => {
            cargo_for("test --no-run").run()?;
            *reached = "linked";
            let wine = tools.wine()?;
            let mut test = cargo_for("test --no-fail-fast");
            // It starts 200 processes that exit with threads running. Under Wine 8 it often waits for one that is gone.
            test.args(["--", "--skip", "taking_one_batch_and_leaving_the_process_is_clean"]);
            test.envs(wine.environment()).env(setting("RUNNER"), wine.runner()).run()?;
            *reached = "run (Wine)";
        }
        Target::LinuxArm => {
            let linker = "aarch64-linux-gnu-gcc";
            cargo_for("test --no-run").env(setting("LINKER"), linker).run()?;
            *reached = "linked";
            let mut test = cargo_for("test --no-fail-fast");
            test.env(setting("LINKER"), linker).env(setting("RUNNER"), tools.qemu_runner()?);
            // qemu-user 7 itself aborts when the forked child of a process with threads starts one.
            test.args(["--", "--skip", "a_forked_child_builds_loaders"]);
            test.env("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu").run()?;
            *reached = "run (qemu)";
        }
    }
    Ok(())
}
