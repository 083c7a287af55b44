//! The project's own tasks. They are Rust and not shell, so that they run on every system.

mod bench;
mod capi;
mod ci;
mod circles;
mod cross;
mod fuzz;
mod layers;
mod notices;
mod outside;
mod python;
mod records;
mod s3;
mod scale;
mod shell;
mod soak;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every check and test
    Ci,
    /// Check that no modules import each other in a circle
    Circles,
    /// Lint and test the Python package alone
    Python,
    /// Test the Python package with PyTorch, which is set up in the user's cache folder
    Torch,
    /// Test the Python package on python3.10, with the oldest NumPy and cloudpickle that it allows
    Oldest,
    /// Write docs/steps.md and its pictures from the classes of recfeed.transforms
    Steps,
    /// Test the Python package against SeaweedFS, which is set up in the user's cache folder
    S3,
    /// Test the Python package with Ray, on a cluster on 127.0.0.1. It is set up in the user's cache folder
    Ray,
    /// Lint and run examples/train-candle
    Candle {
        /// Only lint it, which spares building Candle's kernels
        #[arg(long)]
        quick: bool,
    },
    /// Check that every image in a folder decodes as in Pillow
    Pillow {
        folder: std::path::PathBuf,
    },
    /// Write capi/include/recfeed.h from the sources
    Header,
    Capi(capi::Capi),
    Notices(notices::Notices),
    Cross(cross::Cross),
    Bench(bench::Bench),
    Scale(scale::Scale),
    Soak(soak::Soak),
    Fuzz(fuzz::Fuzz),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Ci => ci::run(),
        Task::Circles => circles::check(),
        Task::Python => {
            python::Environment::with_tools().and_then(|tools| python::lint(&tools).and_then(|()| python::test(&tools)))
        }
        Task::Torch => python::test_with_torch(),
        Task::Oldest => python::test_oldest(),
        Task::Steps => python::write_steps_page(),
        Task::S3 => s3::test(),
        Task::Ray => python::test_with_ray(),
        Task::Candle { quick } => outside::train_candle(quick),
        Task::Pillow { folder } => python::compare_with_pillow(&folder),
        Task::Header => capi::write_header(),
        Task::Capi(task) => task.run(),
        Task::Notices(task) => task.run(),
        Task::Cross(task) => task.run(),
        Task::Bench(task) => task.run(),
        Task::Scale(task) => task.run(),
        Task::Soak(task) => task.run(),
        Task::Fuzz(task) => task.run(),
    }
}
