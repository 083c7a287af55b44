//! Prints what the libraries warn of.

use std::io::Write;
use std::sync::Once;

use log::{Level, LevelFilter, Log, Metadata, Record};

struct ToStandardError;

impl Log for ToStandardError {
    fn enabled(&self, about: &Metadata<'_>) -> bool {
        about.level() <= Level::Warn && imageiter::CRATES_THAT_WARN.iter().any(|ours| about.target().starts_with(ours))
    }

    fn log(&self, warning: &Record<'_>) {
        if self.enabled(warning.metadata()) {
            // A file's name must not steer the terminal.
            let _ = writeln!(
                std::io::stderr(),
                "recfeed: warning: {}",
                recordio::storage::printable(&warning.args().to_string())
            );
        }
    }

    fn flush(&self) {}
}

pub(crate) fn show() {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| {
        if log::set_logger(&ToStandardError).is_ok() {
            log::set_max_level(LevelFilter::Warn);
        }
    });
}
