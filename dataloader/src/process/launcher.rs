//! Sets up what a loader needs to run its tasks on worker processes.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::proxy::{Proxy, ReadStaged, Shared};
use super::{Spawn, protocol, worker};
use crate::Result;
use crate::executor::NewRunner;
use crate::memory::Pool;
use crate::task::Work;

/// A [`Spawn`], and what is known of the job's types.
pub(crate) struct Launcher {
    spawn: Spawn,
    read_staged: ReadStaged,
    staged_type: &'static str,
}

impl Launcher {
    pub fn new<S: DeserializeOwned + Send + 'static>(spawn: Spawn) -> Self {
        let read_staged: ReadStaged = |bytes| Ok(Box::new(protocol::decode::<S>(bytes)?.0));
        Self { spawn, read_staged, staged_type: std::any::type_name::<S>() }
    }

    pub fn prepare(self, work: Arc<dyn Work>, timeout: Option<Duration>) -> Result<(Pool, NewRunner)> {
        worker::refuse_if_unserved()?;
        let Self { spawn, read_staged, staged_type } = self;
        let pool = Pool::Shared(shm_storage::Pool::new(spawn.memory_cap.unwrap_or(shm_storage::memory_limit() / 2)));
        let job = protocol::describe(&*work, staged_type);
        let shared = Arc::new(Shared { spawn, read_staged, job, work, pool: pool.clone(), timeout });
        Ok((pool, Box::new(move |closing| Ok(Box::new(Proxy::start(Arc::clone(&shared), Arc::clone(closing))?)))))
    }
}
