use std::fs;

use anyhow::{Result, ensure};

use crate::shell::{Run, cargo, find_program, root, target_dir};

/// Each target in xtask/fuzz, and the folder of its first inputs.
const TARGETS: [(&str, &str); 15] = [
    ("rec", "testdata/records"),
    ("idx", "testdata/records"),
    ("lst", "testdata/lists"),
    ("header", "testdata/records"),
    ("mean", "testdata/im2rec"),
    ("state", "testdata/stored"),
    ("message", "testdata/stored"),
    ("jpeg", "xtask/fuzz/jpegs"),
    ("seek", "testdata/stored"),
    ("tidx", "testdata/stored"),
    ("tar", "testdata/stored"),
    ("image", "xtask/fuzz/images"),
    ("metadata", "xtask/fuzz/tables"),
    ("parquet", "testdata/parquet"),
    ("store", "xtask/fuzz/tables"),
];

/// No input may take more time or memory. The decoders' own limit on pixels is above what inputs of this size can claim.
const LIMITS: &str = "-timeout=10 -malloc_limit_mb=256 -rss_limit_mb=2048 -max_len=16384";

/// Fuzz the parsers with libFuzzer and AddressSanitizer. Needs `cargo install --locked cargo-fuzz` and a C++ compiler
#[derive(clap::Args)]
pub struct Fuzz {
    /// [default: all]
    #[arg(value_parser = TARGETS.map(|(name, _)| name))]
    targets: Vec<String>,
    /// How long to run each
    #[arg(long, default_value_t = 300)]
    seconds: u32,
}

impl Fuzz {
    pub fn run(self) -> Result<()> {
        ensure!(
            find_program("cargo-fuzz").is_some(),
            "cargo-fuzz is missing; `cargo install --locked cargo-fuzz` sets it up"
        );
        for (name, seeds) in
            TARGETS.iter().filter(|(name, _)| self.targets.is_empty() || self.targets.iter().any(|asked| asked == name))
        {
            let build = target_dir().join("fuzz");
            let corpus = target_dir().join("fuzz/corpus").join(name);
            fs::create_dir_all(&corpus)?;
            let mut fuzz = cargo("fuzz run --fuzz-dir xtask/fuzz --codegen-units 16 --target-dir");
            // In the decoder's loops, tracing comparisons takes half of the time. Its seeds hold the markers already.
            fuzz.arg(&build)
                .args((*name == "jpeg").then_some("--no-trace-compares"))
                .arg(name)
                .arg(corpus)
                .arg(root().join(seeds))
                .args(["--", "-close_fd_mask=2", "-print_final_stats=1"])
                .args(LIMITS.split(' '));
            if *name == "jpeg" {
                // Weighing inputs and moving the stack to the heap halve the speed, and no kernel keeps a pointer.
                fuzz.args(["-max_len=1024", "-entropic=0"]).env("ASAN_OPTIONS", "detect_stack_use_after_return=0");
            }
            fuzz.arg(format!("-max_total_time={}", self.seconds)).arg(format!("-artifact_prefix={}/", build.display()));
            // The sanitizer is an unstable option of the compiler.
            fuzz.env("RUSTC_BOOTSTRAP", "1").run()?;
        }
        Ok(())
    }
}
