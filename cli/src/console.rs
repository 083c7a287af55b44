//! Output, progress bars and Ctrl-C.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
pub use recordio::storage::printable;
use recordio::storage::{self, Output, Overwrite, Progress};
use signal_hook::consts::{SIGINT, SIGTERM};

/// As `println!`, but a closed pipe is an error to return and not a panic, and the line is [`printable`].
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), "{}", $crate::console::printable(&format!($($text)*)))?
    }};
}
pub(crate) use say;

/// Set up by the first work that can stop in good order.
static INTERRUPTED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// Prints what the libraries warn of, unless the program has a logger already.
pub fn show_warnings() {
    let mut logger = env_logger::Builder::new();
    for name in imageiter::CRATES_THAT_WARN {
        logger.filter_module(name, log::LevelFilter::Warn);
    }
    let _ =
        logger.format(|out, warning| writeln!(out, "warning: {}", printable(&warning.args().to_string()))).try_init();
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}

/// For an output that must not take the place of an input, even with --force.
pub fn keep_apart<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let is_input = inputs.into_iter().any(|input| storage::is_same_file(output, input));
    anyhow::ensure!(!is_input, "{} is an input, and is never replaced", output.display());
    Ok(())
}

/// From now on Ctrl-C only sets [`is_interrupted`], and a second one ends the program at once.
pub fn catch_ctrl_c() {
    INTERRUPTED.get_or_init(|| {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // Without a handler, a signal only leaves hidden, unfinished files behind.
            let _ = signal_hook::flag::register_conditional_shutdown(signal, 130, Arc::clone(&flag));
            let _ = signal_hook::flag::register(signal, Arc::clone(&flag));
        }
        flag
    });
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.get().is_some_and(|flag| flag.load(Ordering::Relaxed))
}

/// A bar on standard error if that is a terminal.
pub struct Bar(ProgressBar);

impl Bar {
    /// Shows how many items are done. From now on Ctrl-C stops the work in good order, and a second one at once.
    pub fn of_items() -> Self {
        Self::catching_ctrl_c("{wide_bar} {human_pos}/{human_len}, {eta} left")
    }

    /// As [`of_items`](Self::of_items), for work whose unit means nothing to the user.
    pub fn of_percent() -> Self {
        Self::catching_ctrl_c("{wide_bar} {percent}%, {eta} left")
    }

    /// It leaves Ctrl-C as it is, for work that writes nothing.
    pub fn of_opening() -> Self {
        Self::new("opening shards {wide_bar} {human_pos}/{human_len}")
    }

    /// As [`of_opening`](Self::of_opening), for the sizes that decide the shapes of batches.
    pub fn of_sizes() -> Self {
        Self::new("reading sizes {wide_bar} {human_pos}/{human_len}, {eta} left")
    }

    fn catching_ctrl_c(template: &str) -> Self {
        catch_ctrl_c();
        Self::new(template)
    }

    fn new(template: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("a fixed template");
        Self(ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear))
    }

    /// Shows the progress of some work, and goes away after it.
    pub fn during<T>(self, work: impl FnOnce(Progress<'_>) -> T) -> T {
        work(Progress::new(&|done, total| {
            self.0.set_length(total);
            self.0.set_position(done);
            !is_interrupted()
        }))
    }
}

#[derive(clap::Args, Clone, Copy)]
pub struct Force {
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

impl Force {
    pub fn overwrite(self) -> Overwrite {
        if self.force { Overwrite::Yes } else { Overwrite::No }
    }

    /// Writes a file that appears whole or not at all.
    pub fn write(self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut output = Output::create(path, self.overwrite())?;
        output.write_all(bytes).with_context(|| path.display().to_string())?;
        Ok(Output::commit([output])?)
    }
}
