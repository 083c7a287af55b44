//! Output, progress bars and Ctrl-C.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
pub use recordio::storage::printable;
use recordio::{Output, Overwrite};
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
    let is_input = inputs.into_iter().any(|input| recordio::is_same_file(output, input));
    anyhow::ensure!(!is_input, "{} is an input, and is never replaced", output.display());
    Ok(())
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.get().is_some_and(|flag| flag.load(Ordering::Relaxed))
}

/// A bar on standard error if that is a terminal. From now on Ctrl-C stops the work in good order, and a second one at once.
pub struct Progress(ProgressBar);

impl Progress {
    /// For so many items.
    pub fn items(total: usize) -> Self {
        Self::new(total as u64, "{wide_bar} {human_pos}/{human_len}, {eta} left")
    }

    /// For work that goes through a file so many times.
    pub fn passes_over(path: &Path, passes: u64) -> Self {
        Self::new(path.metadata().map_or(0, |file| file.len()) * passes, "{wide_bar} {percent}%, {eta} left")
    }

    /// It leaves Ctrl-C as it is, for work that writes nothing.
    pub fn of_opening() -> Self {
        Self::bar(0, "opening shards {wide_bar} {human_pos}/{human_len}")
    }

    fn new(total: u64, template: &str) -> Self {
        INTERRUPTED.get_or_init(|| {
            let flag = Arc::new(AtomicBool::new(false));
            for signal in [SIGINT, SIGTERM] {
                // Without a handler, a signal only leaves hidden, unfinished files behind.
                let _ = signal_hook::flag::register_conditional_shutdown(signal, 130, Arc::clone(&flag));
                let _ = signal_hook::flag::register(signal, Arc::clone(&flag));
            }
            flag
        });
        Self::bar(total, template)
    }

    fn bar(total: u64, template: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("a fixed template");
        Self(ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear))
    }

    /// Tells whether to go on.
    pub fn reach(&self, done: u64) -> bool {
        self.0.set_position(done);
        !is_interrupted()
    }

    /// For work whose total shows only once it runs.
    pub fn reach_of(&self, done: usize, total: usize) -> bool {
        self.0.set_length(total as u64);
        self.reach(done as u64)
    }

    /// Counts one more item, and fails after Ctrl-C.
    pub fn advance(&self) -> Result<()> {
        Ok(self.reach(self.0.position() + 1).then_some(()).ok_or(recordio::Error::Interrupted)?)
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
