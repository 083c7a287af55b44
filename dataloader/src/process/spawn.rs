use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use shm_storage::Attachment;

use super::protocol::WORKER_VARIABLE;
use crate::{Error, Result};

/// How to start a worker, and what to tell it.
#[derive(Clone)]
#[must_use]
pub struct Spawn {
    pub(super) name: String,
    pub(super) spec: Vec<u8>,
    pub(super) shared: Vec<Arc<dyn Fn() -> Attachment + Send + Sync>>,
    pub(super) start_timeout: Duration,
    program: Option<OsString>,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    /// A worker that replaces another must mean the same files by relative paths.
    folder: Option<PathBuf>,
    pub(super) memory_cap: Option<usize>,
}

impl Spawn {
    /// Workers that call the function registered as `name` with a copy of `spec`.
    ///
    /// The spec is serialized now, in a format that does not describe itself: serde's `untagged` and `flatten` do not work.
    pub fn new(name: &str, spec: &(impl Serialize + ?Sized)) -> Result<Self> {
        let spec = postcard::to_stdvec(spec)
            .map_err(|error| Error::Invalid(format!("cannot serialize the spec of {name:?}: {error}")))?;
        Ok(Self {
            name: name.to_owned(),
            spec,
            shared: Vec::new(),
            start_timeout: Duration::from_secs(120),
            program: None,
            arguments: Vec::new(),
            environment: Vec::new(),
            folder: std::env::current_dir().ok(),
            memory_cap: None,
        })
    }

    /// Lets each worker map a frozen array or segment, without a copy. Its function gets them in the order of these calls.
    pub fn share(mut self, memory: impl Into<Attachment> + Clone + Send + Sync + 'static) -> Self {
        self.shared.push(Arc::new(move || memory.clone().into()));
        self
    }

    /// Starts this program, and not the running one.
    pub fn program(self, program: impl Into<OsString>) -> Self {
        Self { program: Some(program.into()), ..self }
    }

    /// Adds arguments. Under `cargo test`, give `["--exact", NAME, "--nocapture"]` for a test that calls
    /// [`Registry::serve`](super::Registry::serve).
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets a variable in the workers' environment.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Limits the shared memory of all batches, prefetched and kept. The default is half of [`shm_storage::memory_limit`].
    pub fn memory_cap(self, bytes: usize) -> Self {
        Self { memory_cap: Some(bytes), ..self }
    }

    /// How long a worker may take to start and build its job. The default is two minutes.
    pub fn start_timeout(self, start_timeout: Duration) -> Self {
        Self { start_timeout, ..self }
    }

    pub(super) fn command(&self) -> Result<Command> {
        let this_program = || {
            std::env::current_exe().map_err(|error| Error::Start(format!("cannot find the running program: {error}")))
        };
        let mut command = Command::new(self.program.clone().map_or_else(|| this_program().map(Into::into), Ok)?);
        command.args(&self.arguments).envs(self.environment.iter().cloned()).env(WORKER_VARIABLE, &self.name);
        if let Some(folder) = self.folder.as_ref().filter(|folder| folder.is_dir()) {
            command.current_dir(folder);
        }
        // A group of its own keeps Ctrl-C from the worker. What that key means is for the parent to decide.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        {
            const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NEW_PROCESS_GROUP);
        }
        Ok(command)
    }
}

impl std::fmt::Debug for Spawn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Spawn").field("name", &self.name).field("program", &self.program).finish_non_exhaustive()
    }
}
