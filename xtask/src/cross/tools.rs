//! Finds, and on request installs, what each target needs.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::Target;
use crate::shell::{Run, cache_dir, command, find_program, install_debian};

/// Wine 8 lacks this library, from which Rust's standard library takes its random numbers.
const PROCESS_PRNG: &str = "#include <windows.h>\n#include <ntsecapi.h>\n\
    __declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T len) { return RtlGenRandom(bytes, (ULONG)len); }\n";

/// zig has no frameworks of Apple's. This one is named by chrono's look-up of the time zone, which nothing here calls.
const CORE_FOUNDATION: &str = "--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos ]
install-name: '/System/Library/Frameworks/CoreFoundation.framework/Versions/A/CoreFoundation'
exports:
  - targets: [ arm64-macos ]
    symbols: [ _CFRelease, _CFStringGetBytes, _CFStringGetCStringPtr, _CFStringGetLength,
               _CFTimeZoneCopySystem, _CFTimeZoneGetName, _CFTimeZoneResetSystem ]
...
";

/// qemu-user emulates one process. For tests that start others, this registers it inside a user namespace of its own,
/// which needs Linux 6.7 and leaves the host as it is.
const QEMU_RUNNER: &str = r#"#!/bin/sh
exec unshare -Urm sh -ec 'formats=/proc/sys/fs/binfmt_misc
mount -t binfmt_misc none $formats
printf %s ":aarch64:M:18:\xb7\x00::$(command -v qemu-aarch64):" > $formats/register
exec "$@"' sh "$@"
"#;

pub struct Tools {
    install: bool,
    cache: PathBuf,
    /// The compiler's version and commit, which a standard library must match.
    compiler: (String, String),
}

impl Tools {
    pub fn new(install: bool) -> Result<Self> {
        let about = command("rustc", "-vV").read()?;
        let field = |name: &str| {
            about.lines().find_map(|line| line.strip_prefix(name)).map(str::to_owned).context("rustc gave no version")
        };
        Ok(Self { install, cache: cache_dir()?, compiler: (field("release: ")?, field("commit-hash: ")?) })
    }

    fn may_install(&self, missing: &str) -> Result<()> {
        ensure!(self.install, "{missing} is missing; --install sets it up");
        Ok(fs::create_dir_all(&self.cache)?)
    }

    pub fn require_c_compiler(&self, target: Target) -> Result<()> {
        match target {
            Target::Windows => self.require("x86_64-w64-mingw32-gcc", "gcc-mingw-w64-x86-64-win32"),
            Target::LinuxArm => self.require("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu libc6-dev-arm64-cross"),
            Target::MacOs => Ok(()),
        }
    }

    fn require(&self, program: &str, debian_packages: &str) -> Result<()> {
        if find_program(program).is_none() {
            self.may_install(&format!("{program} (Debian: {debian_packages})"))?;
            install_debian(debian_packages)?;
        }
        Ok(())
    }

    /// `None` if the toolchain has the target's standard library, and otherwise a sysroot with one built from source.
    pub fn sysroot(&self, target: Target) -> Result<Option<PathBuf>> {
        let triple = target.triple();
        if Path::new(command("rustc", "--print target-libdir --target").arg(triple).read()?.trim()).exists() {
            return Ok(None);
        }
        let sysroot = self.cache.join(format!("sysroot-{}", self.compiler.1));
        let libraries = sysroot.join("lib/rustlib").join(triple).join("lib");
        let finished = libraries.with_file_name("finished");
        if !finished.exists() {
            self.may_install(&format!("the standard library for {triple} (`rustup target add {triple}`)"))?;
            self.build_std(target, &sysroot, &libraries)?;
            fs::write(finished, "")?;
        }
        Ok(Some(sysroot))
    }

    /// The result is barely optimised: it is for tests, and not for releases or benchmarks.
    fn build_std(&self, target: Target, sysroot: &Path, libraries: &Path) -> Result<()> {
        let triple = target.triple();
        let source = sysroot.join("lib/rustlib/src/rust/library");
        if !source.exists() {
            ensure!(
                find_program("micromamba").is_some(),
                "run `rustup target add {triple}`, or install micromamba to build it from source"
            );
            let mut fetch = command("micromamba", "create -qy --override-channels -c conda-forge --no-deps -p");
            fetch.arg(sysroot).arg(format!("rust-src={}", self.compiler.0)).run()?;
        }
        // A dynamic std would need the target's linker. The file may be a hard link into micromamba's cache.
        let manifest = source.join("std/Cargo.toml");
        let static_only = fs::read_to_string(&manifest)?.replace(r#""dylib", "rlib""#, r#""rlib""#);
        fs::remove_file(&manifest).and_then(|()| fs::write(&manifest, static_only))?;

        let build = sysroot.join("build");
        let mut cargo =
            crate::shell::cargo("build --release --locked --features backtrace --config profile.release.opt-level=1");
        cargo
            .args(["--target", triple, "--manifest-path"])
            .arg(source.join("sysroot/Cargo.toml"))
            .arg("--target-dir")
            .arg(&build);
        cargo.env("RUSTC_BOOTSTRAP", "1").env("RUSTFLAGS", "-Zforce-unstable-if-unmarked").run()?;
        fs::create_dir_all(libraries)?;
        for entry in fs::read_dir(build.join(triple).join("release/deps"))? {
            let entry = entry?;
            if entry.path().extension().is_some_and(|extension| extension == "rlib" || extension == "rmeta") {
                fs::copy(entry.path(), libraries.join(entry.file_name()))?;
            }
        }
        // Cargo does not build the two start-up objects of this target.
        for object in ["rsbegin", "rsend"].into_iter().filter(|_| target == Target::Windows) {
            let mut rustc = command("rustc", &format!("--target {triple} --emit obj --sysroot"));
            rustc
                .arg(sysroot)
                .arg("-o")
                .arg(libraries.join(format!("{object}.o")))
                .arg(source.join(format!("rtstartup/{object}.rs")));
            rustc.env("RUSTC_BOOTSTRAP", "1").run()?;
        }
        Ok(fs::remove_dir_all(build)?)
    }

    pub fn path_with_zig(&self) -> Result<OsString> {
        let programs = self.cache.join("zig/bin");
        if !programs.join("cargo-zigbuild").exists() {
            self.may_install("zig with cargo-zigbuild")?;
            command("python3", "-m venv").arg(self.cache.join("zig")).run()?;
            command(programs.join("pip"), "install -q ziglang==0.17.1 cargo-zigbuild==0.24.1").run()?;
        }
        Ok(env::join_paths([programs].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())))?)
    }

    /// The folder of the frameworks that linking for macOS needs.
    pub fn frameworks(&self) -> Result<PathBuf> {
        let folder = self.cache.join("frameworks");
        let framework = folder.join("CoreFoundation.framework");
        fs::create_dir_all(&framework)?;
        fs::write(framework.join("CoreFoundation.tbd"), CORE_FOUNDATION)?;
        Ok(folder)
    }

    pub fn qemu_runner(&self) -> Result<PathBuf> {
        self.require("qemu-aarch64", "qemu-user")?;
        let runner = self.cache.join("qemu-run");
        fs::create_dir_all(&self.cache).and_then(|()| fs::write(&runner, QEMU_RUNNER))?;
        command("chmod", "+x").arg(&runner).run()?;
        command(&runner, "true").run().context("running aarch64 children needs user namespaces and Linux 6.7")?;
        Ok(runner)
    }

    /// Starts Wine's server, which spares each test a second.
    pub fn wine(&self) -> Result<Wine> {
        self.require("wine", "wine wine64")?;
        let wine = Wine { prefix: self.cache.join("wine") };
        let library = wine.prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
        if !library.exists() {
            self.may_install("a Wine prefix")?;
        }
        fs::create_dir_all(&wine.prefix)?;
        // A server that an interrupted run has left is as good as a new one.
        let _ = wine.quietly("wineserver", "-p");
        if library.exists() {
            // The first program starts Wine's services, which would keep a test's pipes open.
            wine.quietly("wine", "cmd /c exit")?;
        } else {
            wine.quietly("wineboot", "-i")?;
            let source = self.cache.join("prng.c");
            fs::write(&source, PROCESS_PRNG)?;
            command("x86_64-w64-mingw32-gcc", "-shared -o").arg(library).arg(source).arg("-ladvapi32").run()?;
        }
        Ok(wine)
    }
}

/// The server of our own prefix, which stops on drop.
pub struct Wine {
    prefix: PathBuf,
}

impl Wine {
    pub fn environment(&self) -> [(&str, OsString); 3] {
        [
            ("WINEPREFIX", self.prefix.clone().into()),
            ("WINEDEBUG", "-all".into()),
            ("WINEDLLOVERRIDES", "mscoree,mshtml=".into()),
        ]
    }

    /// Debian's Wine does not reserve the addresses that Windows programs need, so a heap at a random place may take them.
    pub fn runner(&self) -> &'static str {
        if self.quietly("setarch", "-R true").is_ok() { "setarch -R wine" } else { "wine" }
    }

    fn quietly(&self, program: &str, words: &str) -> Result<()> {
        command(program, words)
            .envs(self.environment())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .run()
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        let _ = self.quietly("wineserver", "-k");
    }
}
