//! Checks the Python package, always as an installed wheel.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{Run, cache_dir, command, find_program, root, target_dir};

const TORCH_FROM_CONDA: &str = "python=3.11 pip numpy pytorch-cpu=2.13 torchvision=0.28=cpu*";
const BESIDE_TORCH: &str =
    "pytest pytest-xdist cloudpickle numpy timm lightning accelerate transformers albumentations==2.0.8";
const OLDEST: &str = "pytest pytest-xdist pillow numpy==1.22.0 cloudpickle==3.0.0";
const WITH_RAY: &str = "pytest cloudpickle numpy ray[data,train]==2.61.0";

/// A Python of our own.
pub struct Environment(PathBuf);

impl Environment {
    /// The virtual environment with the linter, the type checker and the build tool.
    pub fn with_tools() -> Result<Self> {
        let tools = Self::venv(target_dir().join("venv"))?;
        tools.module("pip install -q -r python/requirements-dev.txt").run()?;
        Ok(tools)
    }

    pub fn venv(folder: PathBuf) -> Result<Self> {
        let environment = Self(folder);
        // Pip comes last, so an environment that was cut short lacks it.
        if !environment.programs().join("pip").with_extension(std::env::consts::EXE_EXTENSION).exists() {
            command(if cfg!(windows) { "python" } else { "python3" }, "-m venv").arg(&environment.0).run()?;
        }
        Ok(environment)
    }

    /// conda-forge's build for the CPU is a tenth of the size of the usual wheel.
    fn with_torch(name: &str, beside: &str) -> Result<Self> {
        let folder = cache_dir()?.join(name);
        let finished = folder.join("finished");
        // It lists the packages, so an environment that an older checkout made is not taken for this one.
        let packages = format!("{TORCH_FROM_CONDA} {beside}");
        if fs::read_to_string(&finished).ok().as_ref() != Some(&packages) {
            let _ = fs::remove_dir_all(&folder);
            if find_program("micromamba").is_some() {
                let mut create = command("micromamba", "create -qy --override-channels -c conda-forge -p");
                create.arg(&folder).args(TORCH_FROM_CONDA.split(' ')).run()?;
            } else {
                Self::venv(folder.clone())?.module("pip install -q torch torchvision").run()?;
            }
            Self(folder.clone()).module(&format!("pip install -q {beside}")).run()?;
            fs::write(finished, packages)?;
        }
        Ok(Self(folder))
    }

    /// The environment with PyTorch, and our wheel of a profile of cargo's.
    pub fn with_torch_and_wheel(profile: &str) -> Result<Self> {
        let torch = Self::with_torch("torch", BESIDE_TORCH)?;
        torch.install(&Self::with_tools()?.wheel(profile)?)?;
        Ok(torch)
    }

    fn programs(&self) -> PathBuf {
        self.0.join(if cfg!(windows) { "Scripts" } else { "bin" })
    }

    pub fn python(&self, words: &str) -> Command {
        command(self.programs().join("python"), words)
    }

    pub fn module(&self, words: &str) -> Command {
        self.python(&format!("-m {words}"))
    }

    /// Builds the wheel with a profile of cargo's.
    pub fn wheel(&self, profile: &str) -> Result<PathBuf> {
        let folder = target_dir().join("wheels").join(profile);
        let _ = fs::remove_dir_all(&folder);
        let mut build = self.module(&format!("maturin build --locked -m python/Cargo.toml --profile {profile} --out"));
        build.arg(&folder).run()?;
        Ok(fs::read_dir(folder)?.next().context("maturin made no wheel")??.path())
    }

    pub fn install(&self, wheel: &Path) -> Result<()> {
        // Every build has the same version, which pip would take as installed.
        self.module("pip uninstall -qq -y recfeed").run()?;
        self.module("pip install -q").arg(wheel).run()
    }
}

/// Lints all Python, and checks the package's types.
pub fn lint(tools: &Environment) -> Result<()> {
    tools.module("ruff format --check").run()?;
    tools.module("ruff check").run()?;
    tools.module("mypy recfeed").current_dir(root().join("python")).run()
}

pub fn test(tools: &Environment) -> Result<()> {
    tools.install(&tools.wheel("dev")?)?;
    tools.module("pytest -q -n 2 python/tests --ignore-glob python/tests/with_*").run()
}

/// Writes `docs/steps.md` and its pictures.
pub fn write_steps_page() -> Result<()> {
    let tools = Environment::with_tools()?;
    tools.install(&tools.wheel("dev")?)?;
    tools.python("xtask/manual/steps_page.py").run()
}

pub fn test_with_torch() -> Result<()> {
    Environment::with_torch_and_wheel("dev")?.module("pytest -q -n 2 python/tests/with_torch").run()
}

/// Tests on the oldest Python, with the lower bounds of `pyproject.toml`. The newest table libraries do not run there.
pub fn test_oldest() -> Result<()> {
    let folder = target_dir().join("oldest");
    command("python3.10", "-m venv").arg(&folder).run()?;
    let oldest = Environment(folder);
    oldest.module(&format!("pip install -q {OLDEST}")).run()?;
    oldest.install(&Environment::with_tools()?.wheel("dev")?)?;
    let suites = ["data_loader", "epochs", "images", "mxnet", "records", "views", "workers"];
    oldest.module("pytest -q -n 2").args(suites.map(|suite| format!("python/tests/test_{suite}.py"))).run()
}

pub fn test_with_ray() -> Result<()> {
    let tools = Environment::with_tools()?;
    let ray = Environment::with_torch("ray", WITH_RAY)?;
    ray.install(&tools.wheel("dev")?)?;
    ray.module("pytest -q python/tests/with_ray").run()
}

/// Compares the decoder with Pillow on every image in a folder.
pub fn compare_with_pillow(folder: &Path) -> Result<()> {
    crate::shell::cargo("build --locked --all-features --example decode").run()?;
    let mut check = Environment::with_tools()?.python("xtask/checks/against_pillow.py");
    check.arg(target_dir().join("debug/examples/decode")).arg(std::path::absolute(folder)?).run()
}
