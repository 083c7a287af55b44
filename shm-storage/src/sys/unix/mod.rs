mod link;
mod memory;
mod process;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod flavour;

use std::io;

use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use crate::Error;
pub(crate) use link::Link;
pub use memory::Handle;
pub(crate) use memory::{Mapping, create};
pub(crate) use process::{fork_count, memory_limit};

fn out_of_descriptors(action: &str) -> Error {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    Error::Limit(format!("cannot {action}: out of file descriptors, whose limit (ulimit -n) is {limit}"))
}

/// Names the limit behind an error, where there is one.
fn failed<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> Error {
    move |cause| {
        let cause = cause.into();
        match Errno::from_io_error(&cause) {
            Some(Errno::MFILE | Errno::TOOMANYREFS) => out_of_descriptors(action),
            Some(Errno::NFILE) => Error::Limit(format!("cannot {action}: the system's table of open files is full")),
            Some(Errno::NOMEM) => Error::Limit(format!(
                "cannot {action}: out of memory, of address space (ulimit -v) or of mappings (vm.max_map_count)"
            )),
            Some(Errno::PIPE | Errno::CONNRESET | Errno::NOTCONN) => Error::Closed,
            _ => Error::System { action, cause },
        }
    }
}
