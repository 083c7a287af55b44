//! What all of a process's requests share: the runtime, the connections, and their budget of descriptors.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::num::NonZero;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::per_process::PerProcess;
use super::settings::Settings;
use crate::failure::Failure;
use crate::portable::descriptor_limit;
use crate::waiting::{POLL, should_give_up};

/// Enough for 5,000 requests a second that take 50 ms each.
const MAX_CONNECTIONS: u64 = 256;

/// Open files take as much, and the rest is the program's.
const SHARE_OF_DESCRIPTORS: u64 = 4;

/// One thread of the runtime decrypts about as many bytes as this many decode.
const CORES_FOR_EACH_THREAD: usize = 8;

pub(super) struct Network {
    runtime: Option<Runtime>,
    handle: Handle,
    pub most_connections: usize,
    connections: Arc<Semaphore>,
    clients: Mutex<HashMap<Settings, reqwest::Client>>,
}

impl Network {
    /// It lasts as long as anything uses it.
    pub fn of_this_process() -> Result<Arc<Self>, Failure> {
        static CURRENT: PerProcess<(), Mutex<Weak<Network>>> = PerProcess::new((), |()| Mutex::default());
        let mut current = CURRENT.get().lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(network) = current.upgrade() {
            return Ok(network);
        }
        let network = Arc::new(Self::start()?);
        *current = Arc::downgrade(&network);
        Ok(network)
    }

    fn start() -> Result<Self, Failure> {
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get).div_ceil(CORES_FOR_EACH_THREAD);
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(threads).thread_name("recfeed-network").enable_all();
        // Tokio panics if the system has no thread for it.
        let built = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| builder.build()));
        let runtime = built
            .unwrap_or_else(|_| Err(ErrorKind::OutOfMemory.into()))
            .map_err(|error| Failure::new(ErrorKind::Other, format!("cannot start the network's threads: {error}")))?;
        let most_connections = (descriptor_limit() / SHARE_OF_DESCRIPTORS).clamp(1, MAX_CONNECTIONS) as usize;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
            most_connections,
            connections: Arc::new(Semaphore::new(most_connections)),
            clients: Mutex::default(),
        })
    }

    pub fn client(&self, settings: &Settings) -> Result<reqwest::Client, Failure> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if !clients.contains_key(settings) {
            clients.insert(settings.clone(), settings.client(self.most_connections)?);
        }
        Ok(clients[settings].clone())
    }

    /// Runs a future on this thread, for at most `limit`. Unlike the runtime's own call, this also works within a
    /// caller's runtime, and within a signal handler that `should_give_up` runs.
    pub fn wait<T>(&self, limit: Duration, future: impl Future<Output = T>) -> Result<Option<T>, Failure> {
        let _context = self.handle.enter();
        let mut future = pin!(tokio::task::coop::unconstrained(future));
        let start = std::time::Instant::now();
        loop {
            if let Ok(output) = pollster::block_on(tokio::time::timeout(POLL, &mut future)) {
                return Ok(Some(output));
            }
            if should_give_up() {
                return Err(Failure::interrupted());
            }
            if start.elapsed() >= limit {
                return Ok(None);
            }
        }
    }

    /// Waits until one more connection is within the budget.
    pub fn connection(&self) -> Result<Option<OwnedSemaphorePermit>, Failure> {
        Ok(self.wait(Duration::MAX, Arc::clone(&self.connections).acquire_owned())?.and_then(Result::ok))
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        // A plain drop waits for a look-up of a name, and panics within another runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
