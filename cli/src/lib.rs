//! The `recfeed` command as a function, so that the Python package can bring it along.

mod bench;
mod cache;
mod console;
mod demo;
mod extract;
mod im2rec;
mod index;
mod info;
mod levels;
mod loading;
mod pack;
mod places;
mod preview;
mod salvage;
mod sheet;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;
#[doc(hidden)]
pub use console::Bar;

/// Turns RecordIO files and tar shards into training batches, and packs, inspects and repairs them.
#[derive(Parser)]
#[command(
    name = "recfeed",
    bin_name = "recfeed",
    version,
    after_help = "Examples:
  recfeed demo
  recfeed pack photos/ train.rec
  recfeed bench train.rec --preset train"
)]
enum Command {
    Demo(demo::Demo),
    Pack(pack::Pack),
    Im2rec(im2rec::Im2rec),
    Index(index::Index),
    Info(info::Info),
    Extract(extract::Extract),
    Preview(preview::Preview),
    Verify(salvage::Verify),
    Repair(salvage::Repair),
    Bench(bench::Bench),
    Cache(cache::Cache),
    /// Print the licence, and the notices of the libraries that this program links
    Notices,
}

fn print_notices() -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}\n{}", include_str!("../NOTICES"), include_str!("../LICENSE"))?)
}

fn is_taken_name(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(recordio::storage::Error::Exists(_)))
        || matches!(error.downcast_ref(), Some(recordio::Error::Exists(_)))
        || matches!(error.downcast_ref(), Some(imagepack::Error::Exists(_)))
}

/// Runs the command and returns its exit code. The first argument is the program's name.
///
/// Commands that write files install a handler for Ctrl-C, which stays for the life of the process.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    console::show_warnings();
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let outcome = match Command::try_parse_from(&arguments) {
        Ok(Command::Demo(command)) => command.run(),
        Ok(Command::Pack(command)) => command.run(),
        Ok(Command::Im2rec(command)) => command.run(),
        Ok(Command::Index(command)) => command.run(),
        Ok(Command::Info(command)) => command.run(),
        Ok(Command::Extract(command)) => command.run(),
        Ok(Command::Preview(command)) => command.run(),
        Ok(Command::Verify(command)) => command.run(),
        Ok(Command::Repair(command)) => command.run(),
        Ok(Command::Bench(command)) => command.run(),
        Ok(Command::Cache(command)) => command.run(),
        Ok(Command::Notices) => print_notices(),
        Err(usage) => {
            // The message quotes the arguments, between colours of its own.
            let printable = arguments.iter().map(|argument| console::printable(&argument.to_string_lossy()));
            let usage = Command::try_parse_from(printable).err().unwrap_or(usage);
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    let Err(error) = outcome else { return 0 };
    if console::is_closed_pipe(&error) {
        return 0;
    }
    let message = console::printable(&format!("{error:#}"));
    let _ = writeln!(
        io::stderr(),
        "error: {message}{}",
        if is_taken_name(&error) { "; give --force to replace it" } else { "" }
    );
    if console::is_interrupted() { 130 } else { 1 }
}
