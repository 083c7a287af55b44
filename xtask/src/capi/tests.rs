//! Uses the installed library as a user would, from C, C++ and Perl.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::shell::{Run, cargo, command, find_program, install_debian, root, target_dir};

const WARNINGS: &str = "-Wall -Wextra -Wpedantic -Werror";
const SANITIZERS: &str = "-fsanitize=address,undefined -fno-sanitize-recover=all -g";
const MXNET_PARAMETERS: &str = "path_imgrec=im2rec/main.rec data_shape=(3,32,32) batch_size=4 resize=40 rand_crop=True \
    rand_mirror=True shuffle=True mean_r=123 seed=5";

/// An installed library, and the C++ examples built against it.
pub struct Bed {
    folder: PathBuf,
    /// The Rust program that the examples are compared with.
    in_rust: PathBuf,
}

impl Bed {
    pub fn new(profile: &str) -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), "this task needs Linux; --install works on any system");
        let has_platypus = command("perl", "-MFFI::Platypus -e 1").output().is_ok_and(|output| output.status.success());
        if !has_platypus || ["cmake", "pkg-config", "c++", "make"].iter().any(|tool| find_program(tool).is_none()) {
            install_debian("cmake pkg-config g++ make libffi-platypus-perl")?;
        }
        let folder = target_dir().join("capi").join(profile);
        super::install(profile, &folder)?;
        let mut cmake = command("cmake", "-S examples/cpp -DCMAKE_BUILD_TYPE=Release -B");
        cmake.arg(folder.join("cpp")).arg(format!("-DCMAKE_PREFIX_PATH={}", folder.display()));
        cmake.arg(format!("-DCMAKE_CXX_FLAGS={WARNINGS} {}", if profile == "dev" { SANITIZERS } else { "" })).run()?;
        command("cmake", "--build").arg(folder.join("cpp")).arg("--parallel").run()?;

        let build = format!("build --locked --package recfeed-capi --lib --bench checksum --profile {profile}");
        let messages = cargo(&build).args(["--quiet", "--message-format=json"]).read()?;
        let executable = |line| Some(PathBuf::from(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?));
        Ok(Self { folder, in_rust: messages.lines().find_map(executable).context("cargo built no program")? })
    }

    fn program(&self, path: impl AsRef<Path>, words: &str) -> Command {
        let mut program = command(self.folder.join(path), words);
        program.current_dir(root().join("testdata")).env("ASAN_OPTIONS", "detect_leaks=1");
        // `cargo run` puts target/debug on this path, and the library there would win over the installed one.
        program.env_remove("LD_LIBRARY_PATH");
        program
    }

    pub fn test(&self) -> Result<()> {
        let mut flags = command("pkg-config", "--cflags --libs recfeed");
        let flags = flags.env("PKG_CONFIG_PATH", self.folder.join("lib/pkgconfig")).read()?;
        let mut compile =
            command("cc", &format!("-std=c99 {WARNINGS} {SANITIZERS} -pthread capi/tests/api.c {flags} -o"));
        compile.arg(self.folder.join("api")).run()?;
        let mut api = self.program("api", "");
        api.arg(self.folder.join("written.rec")).arg(env!("CARGO_PKG_VERSION"));
        api.env("LD_LIBRARY_PATH", self.folder.join("lib")).run()?;

        let spec = |threads: usize| {
            json!({"source": "im2rec/main.rec", "preset": "train", "batch_size": 3, "seed": 5, "threads": threads})
                .to_string()
        };
        let from_spec = self.program(&self.in_rust, "2").arg(spec(0)).read()?;
        let from_parameters = self.program(&self.in_rust, &format!("3 {MXNET_PARAMETERS}")).read()?;
        for threads in [1, 4, 16] {
            let found = self.program("cpp/checksum", "2").arg(spec(threads)).read()?;
            ensure!(found == from_spec, "C++ on {threads} threads gave {found}, but Rust {from_spec}");
            let mut perl = self.program(root().join("examples/perl/checksum.pl"), "");
            perl.arg(self.folder.join("lib/librecfeed_c.so")).arg("3").args(MXNET_PARAMETERS.split_whitespace());
            let found = perl.arg(format!("preprocess_threads={threads}")).read()?;
            ensure!(found == from_parameters, "Perl on {threads} threads gave {found}, but Rust {from_parameters}");
        }
        print!("C++ and Rust: {from_spec}Perl and Rust: {from_parameters}");
        self.program("cpp/resume", "200").arg(spec(4)).run()
    }

    pub fn compare_speed(&self, rec: &Path) -> Result<()> {
        let spec = json!({"source": rec, "preset": "train", "threads": 2}).to_string();
        let seconds = |program: &Path| -> Result<f64> {
            let start = Instant::now();
            self.program(program, "4").arg(&spec).read()?;
            Ok(start.elapsed().as_secs_f64())
        };
        let round = |_| Ok(seconds(&self.in_rust)? / seconds(Path::new("cpp/checksum"))?);
        let mut ratios = (0..15).map(round).collect::<Result<Vec<_>>>()?;
        ratios.sort_by(f64::total_cmp);
        println!("C++ has {:.3} of Rust's speed; rounds gave {:.3} to {:.3}", ratios[7], ratios[0], ratios[14]);
        Ok(())
    }
}
