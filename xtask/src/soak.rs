use anyhow::{Result, ensure};

use crate::python::Environment;
use crate::shell::{Run, cargo};

/// Run loaders under kills, drops, resumes and bad records, and compare every batch with the inline result (Linux)
#[derive(clap::Args)]
pub struct Soak {
    /// How long to run
    #[arg(long, default_value_t = 900)]
    seconds: u64,
    /// Seed of all choices but the moments of the kills
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Soak the loader of recfeed.torch beside PyTorch's, in place of the engine
    #[arg(long)]
    torch: bool,
}

impl Soak {
    pub fn run(self) -> Result<()> {
        if self.torch {
            let script = format!("xtask/checks/soak_lazy.py {} {}", self.seconds, self.seed);
            return Environment::with_torch_and_wheel("release")?.python(&script).run();
        }
        soak("release", self.seconds, self.seed)
    }
}

pub fn soak(profile: &str, seconds: u64, seed: u64) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "this task reads /proc, so it needs Linux");
    cargo(&format!("test --locked --all-features --profile {profile} --bench soak -- {seconds} {seed}")).run()
}
