//! A loader of either kind.

use std::convert::identity;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use dataloader::{Cursor, State};
use imageiter::ImageLoader;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::batch::{Contents, Fetched, Taken, take_images};
use crate::errors::{OrRaise, from_json};
use crate::interrupt::{POLL, answering_signals};
use crate::stopping::stop;
use crate::warnings;

pub enum Engine {
    Dataset(dataloader::Loader<Contents>),
    Images(ImageLoader),
}

struct Standing {
    state: State,
    upcoming_epoch: u64,
    bookmark: dataloader::Bookmark,
}

impl Standing {
    fn of<B>(loader: &dataloader::Loader<B>) -> Self {
        Self { state: loader.state(), upcoming_epoch: loader.epoch(), bookmark: loader.bookmark() }
    }
}

#[pyclass(frozen, module = "recfeed._recfeed")]
struct Bookmark(dataloader::Bookmark);

impl Engine {
    fn standing(&self) -> Standing {
        match self {
            Self::Dataset(loader) => Standing::of(loader),
            Self::Images(loader) => Standing::of(loader),
        }
    }
}

/// Runs the same code on either kind of engine, without the GIL.
macro_rules! with_engine {
    ($this:expr, $py:expr, |$loader:ident| $work:expr) => {
        $this.locked($py, |engine| match engine {
            Some(Engine::Dataset($loader)) => Ok($work),
            Some(Engine::Images($loader)) => Ok($work),
            None => Err(PyValueError::new_err("the loader is closed")),
        })
    };
}

#[pyclass(frozen, module = "recfeed._recfeed")]
pub struct Loader {
    engine: Mutex<Option<Engine>>,
    outside: Mutex<Outside>,
    owner: u32,
}

/// What can be known without the engine. The user's code runs while that is locked, and so may a signal handler, which
/// often saves a checkpoint.
struct Outside {
    holder: Option<ThreadId>,
    standing: Standing,
}

#[derive(IntoPyObject)]
struct Stats {
    batches: u64,
    bad_samples: u64,
    restarts: u64,
    waited: f64,
    consumed: f64,
    worked: f64,
    bottleneck: String,
}

impl Loader {
    pub fn new(engine: Engine) -> Self {
        let outside = Mutex::new(Outside { holder: None, standing: engine.standing() });
        Self { engine: Mutex::new(Some(engine)), outside, owner: std::process::id() }
    }

    fn outside(&self) -> PyResult<MutexGuard<'_, Outside>> {
        if self.owner != std::process::id() {
            return Err(dataloader::Error::Forked { owner: self.owner }).or_raise();
        }
        Ok(self.outside.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The lock is taken only without the GIL, which the workers may need before its holder can let go.
    fn locked<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Option<Engine>) -> PyResult<T> + Send,
    ) -> PyResult<T> {
        let this_thread = Some(thread::current().id());
        if self.outside()?.holder == this_thread {
            return Err(PyRuntimeError::new_err(
                "the loader is making a batch; only its state and epoch can be had now",
            ));
        }
        py.detach(|| {
            let mut engine = self.engine.lock().unwrap_or_else(PoisonError::into_inner);
            self.outside()?.holder = this_thread;
            let outcome = work(&mut engine);
            let mut outside = self.outside()?;
            outside.holder = None;
            if let Some(engine) = &*engine {
                outside.standing = engine.standing();
            }
            outcome
        })
    }

    /// Waits for the next batch, and answers signals up to the moment when it is there.
    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        loop {
            let is_ready = match answering_signals(|| with_engine!(self, py, |loader| loader.advance(POLL))) {
                Ok(is_ready) => is_ready?,
                Err(interruption) => {
                    // The read that was given up has spoilt its batch.
                    with_engine!(self, py, |loader| {
                        let here = loader.bookmark();
                        loader.go_back(here);
                    })?;
                    return Err(interruption);
                }
            };
            py.check_signals()?;
            if is_ready {
                return Ok(());
            }
        }
    }
}

#[pymethods]
impl Loader {
    fn start_epoch(&self, py: Python<'_>) -> PyResult<()> {
        with_engine!(self, py, |loader| loader.start_epoch())
    }

    fn next_batch(&self, py: Python<'_>) -> PyResult<Option<Fetched>> {
        self.wait(py)?;
        // Before the batch is taken, so that none is lost where warnings are errors.
        warnings::deliver(py)?;
        let next = self.locked(py, |engine| {
            Ok(match engine {
                Some(Engine::Dataset(loader)) => loader.next_batch().map(|batch| Ok(Taken::new(batch?, identity))),
                Some(Engine::Images(loader)) => take_images(loader),
                None => None,
            })
        })?;
        next.transpose().or_raise()?.map(|taken| Fetched::new(py, taken)).transpose()
    }

    fn bookmark(&self) -> PyResult<Bookmark> {
        Ok(Bookmark(self.outside()?.standing.bookmark))
    }

    /// If nothing has moved, the batches that were made ahead are kept. A closed loader stays as it is.
    fn go_back(&self, py: Python<'_>, bookmark: &Bookmark) -> PyResult<()> {
        if self.outside()?.standing.bookmark == bookmark.0 {
            return Ok(());
        }
        self.locked(py, |engine| {
            match engine {
                Some(Engine::Dataset(loader)) => loader.go_back(bookmark.0),
                Some(Engine::Images(loader)) => loader.go_back(bookmark.0),
                None => {}
            }
            Ok(())
        })
    }

    fn samples(&self, py: Python<'_>) -> PyResult<usize> {
        with_engine!(self, py, |loader| loader.samples())
    }

    fn classes(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.locked(py, |engine| match engine {
            Some(Engine::Images(loader)) => Ok(loader.classes().to_vec()),
            _ => Ok(Vec::new()),
        })
    }

    fn len(&self, py: Python<'_>) -> PyResult<usize> {
        with_engine!(self, py, |loader| loader.len())?.or_raise()
    }

    fn upcoming_len(&self, py: Python<'_>) -> PyResult<usize> {
        with_engine!(self, py, |loader| loader.upcoming_len())?.or_raise()
    }

    fn epoch(&self) -> PyResult<u64> {
        Ok(self.outside()?.standing.upcoming_epoch)
    }

    fn set_epoch(&self, py: Python<'_>, epoch: u64) -> PyResult<()> {
        with_engine!(self, py, |loader| loader.set_epoch(epoch))
    }

    fn state(&self) -> PyResult<String> {
        Ok(serde_json::json!(self.outside()?.standing.state).to_string())
    }

    fn load_state(&self, py: Python<'_>, state: &str) -> PyResult<()> {
        let state = from_json("the state", state)?;
        with_engine!(self, py, |loader| loader.load_state(&state))?.or_raise()
    }

    fn set_seed(&self, py: Python<'_>, seed: u64) -> PyResult<()> {
        let mut state = self.outside()?.standing.state.clone();
        state.seed = seed;
        with_engine!(self, py, |loader| loader.load_state(&state))?.or_raise()
    }

    fn seek(&self, py: Python<'_>, epoch: u64, position: i64) -> PyResult<()> {
        with_engine!(self, py, |loader| loader.seek(Cursor { epoch, position }))?.or_raise()
    }

    fn stats(&self, py: Python<'_>) -> PyResult<Stats> {
        let stats = with_engine!(self, py, |loader| loader.stats())?;
        Ok(Stats {
            batches: stats.batches,
            bad_samples: stats.bad_samples,
            restarts: stats.restarts,
            waited: stats.waited.as_secs_f64(),
            consumed: stats.consumed.as_secs_f64(),
            worked: stats.worked.as_secs_f64(),
            bottleneck: format!("{:?}", stats.bottleneck()).to_lowercase(),
        })
    }

    fn close(&self, py: Python<'_>) {
        // In a forked child there is nothing to stop, and in the middle of a batch it is left to the drop.
        if let Ok(Some(engine)) = self.locked(py, |engine| Ok(engine.take())) {
            stop(py, engine);
        }
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        Python::try_attach(|py| self.close(py));
    }
}
