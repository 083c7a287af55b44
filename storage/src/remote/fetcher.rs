//! The threads that fetch what is wanted. They hold no want for long, so one that is dropped is cancelled.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use super::body::RangeBody;
use super::cache::{Cache, CacheWriter};
use super::client::Client;
use super::version::Version;
use super::want::Want;
use crate::failure::Failure;
use crate::options::Options;

pub(super) const MAX_REQUEST_LEN: u64 = 8 << 20;
const IDLE_LIFE: Duration = Duration::from_secs(5);

/// One process's fetcher, or why it has none.
pub(crate) struct Session(Result<Arc<Fetcher>, Failure>);

impl Session {
    pub fn new(options: &Options) -> Self {
        Self(Fetcher::new(options).map(Arc::new))
    }

    pub(super) fn fetcher(&self) -> Result<&Arc<Fetcher>, Failure> {
        self.0.as_ref().map_err(Failure::clone)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Ok(fetcher) = &self.0 {
            fetcher.kept.lock().unwrap_or_else(PoisonError::into_inner).clear();
            fetcher.cache.iter().for_each(Cache::close);
            fetcher.board().is_closed = true;
            fetcher.has_work.notify_all();
        }
    }
}

/// A version's id, and an offset in it.
type Spot = (u64, u64);

pub(super) struct Fetcher {
    pub client: Client,
    pub cache: Option<Cache>,
    /// Wants that nobody else holds.
    pub kept: Mutex<HashMap<Spot, Arc<Want>>>,
    board: Mutex<Board>,
    has_work: Condvar,
}

#[derive(Default)]
struct Board {
    announced: BTreeMap<Spot, Weak<Want>>,
    /// When there are this many, those that were dropped are cleared out.
    tidy_at: usize,
    queue: VecDeque<Weak<Want>>,
    threads: usize,
    idle: usize,
    is_closed: bool,
}

/// Wants that adjoin each other, in order.
struct Run {
    version: Arc<Version>,
    wants: VecDeque<(Range<u64>, Weak<Want>)>,
}

impl Fetcher {
    fn new(options: &Options) -> Result<Self, Failure> {
        Ok(Self {
            client: Client::new(options.patience)?,
            cache: options.cache.as_deref().map(|folder| Cache::open(folder, options.cache_size)).transpose()?,
            kept: Mutex::default(),
            board: Mutex::default(),
            has_work: Condvar::new(),
        })
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn cache_for(&self, version: &Version) -> Option<&Cache> {
        self.cache.as_ref().filter(|_| version.may_be_cached())
    }

    /// A range that is announced twice is fetched once.
    pub fn announce(&self, version: &Arc<Version>, range: Range<u64>) -> Arc<Want> {
        let mut board = self.board();
        if board.announced.len() >= board.tidy_at {
            board.announced.retain(|_, want| want.strong_count() > 0);
            board.tidy_at = board.announced.len() * 2 + 256;
        }
        let slot = board.announced.entry((version.id, range.start)).or_default();
        let earlier = slot.upgrade().filter(|want| want.range.end >= range.end && !want.has_failed());
        let want = earlier.unwrap_or_else(|| Want::new(version, range));
        *slot = Arc::downgrade(&want);
        want
    }

    /// The announced want that holds a byte. One that failed some time ago says nothing of the server now.
    pub fn holder(&self, version: &Version, offset: u64) -> Option<Arc<Want>> {
        let board = self.board();
        let (_, want) = board.announced.range((version.id, 0)..=(version.id, offset)).next_back()?;
        want.upgrade().filter(|want| want.range.contains(&offset) && !want.has_failed())
    }

    /// One that somebody waits for goes first.
    pub fn start(self: &Arc<Self>, want: &Arc<Want>, is_awaited: bool) {
        if want.is_claimed() {
            return;
        }
        let mut board = self.board();
        let place = if is_awaited { 0 } else { board.queue.len() };
        board.queue.insert(place, Arc::downgrade(want));
        if board.idle > 0 {
            self.has_work.notify_one();
        } else if let Err(error) = self.add_thread(&mut board)
            && board.threads == 0
        {
            want.settle(Err(Failure::new(ErrorKind::Other, format!("cannot start a thread: {error}"))));
        }
    }

    /// It counts as idle until it has looked at the queue.
    fn add_thread(self: &Arc<Self>, board: &mut Board) -> std::io::Result<()> {
        if board.threads < self.client.pace.network.most_connections {
            let fetcher = Arc::clone(self);
            thread::Builder::new().name("recfeed-fetch".to_owned()).spawn(move || {
                fetcher.board().idle -= 1;
                while let Some(run) = fetcher.next_run() {
                    fetcher.fetch(run);
                }
            })?;
            board.threads += 1;
            board.idle += 1;
        }
        Ok(())
    }

    /// `None` ends the thread.
    fn next_run(self: &Arc<Self>) -> Option<Run> {
        let mut board = self.board();
        loop {
            while let Some(want) = board.queue.pop_front() {
                let Some(want) = want.upgrade().filter(|want| want.claim()) else { continue };
                drop(board);
                let cached = self.cache_for(&want.version).and_then(|cache| cache.get(&want.version, &want.range));
                board = self.board();
                if let Some(bytes) = cached {
                    want.settle(Ok(bytes));
                    continue;
                }
                let run = board.run_around(&want);
                // This thread will now wait, so the rest of the queue goes to another.
                if !board.queue.is_empty() && board.idle > 0 {
                    self.has_work.notify_one();
                } else if !board.queue.is_empty() {
                    let _ = self.add_thread(&mut board);
                }
                return Some(run);
            }
            board.idle += 1;
            let has_nothing = |board: &mut Board| board.queue.is_empty() && !board.is_closed;
            board = self
                .has_work
                .wait_timeout_while(board, IDLE_LIFE, has_nothing)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
            board.idle -= 1;
            if board.queue.is_empty() {
                board.threads -= 1;
                return None;
            }
        }
    }

    fn fetch(&self, run: Run) {
        // Whoever waits must get an answer, whatever a library does with what the server sent.
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.fetch_in_one_request(&run)));
        if let Err(failure) = outcome.unwrap_or_else(|_| Err(Failure::new(ErrorKind::Other, "the request panicked"))) {
            for want in run.wants.iter().filter_map(|(_, want)| want.upgrade()) {
                want.settle(Err(failure.clone()));
            }
        }
    }

    fn fetch_in_one_request(&self, Run { version, wants }: &Run) -> Result<(), Failure> {
        let range = wants[0].0.start..wants[wants.len() - 1].0.end;
        let mut cache = CacheWriter::new(self.cache_for(version), version, &range);
        let whole = cache.range();
        let is_wanted = || wants.iter().any(|(_, want)| want.strong_count() > 0);
        let mut body = RangeBody::new(&self.client, version, whole.clone(), &is_wanted);
        for (range, want) in wants {
            cache.add(&body.read_to(range.start)?);
            let bytes = body.read_to(range.end)?;
            cache.add(&bytes);
            // The last reader may end the process, so the cache comes first.
            if body.position() == wants[wants.len() - 1].0.end {
                cache.add(&body.read_to(whole.end)?);
                cache.flush();
            }
            if let Some(want) = want.upgrade() {
                want.settle(Ok(bytes));
            }
        }
        Ok(())
    }
}

impl Board {
    /// Claims the announced wants on both sides of a claimed one, as far as they adjoin.
    fn run_around(&self, want: &Arc<Want>) -> Run {
        let id = want.version.id;
        let mut whole = want.range.clone();
        let mut wants = VecDeque::from([(whole.clone(), Arc::downgrade(want))]);
        let fits = |other: &Want, whole: &Range<u64>| whole.end - whole.start + other.len() <= MAX_REQUEST_LEN;
        for (_, before) in self.announced.range((id, 0)..(id, whole.start)).rev() {
            let joins = |other: &Arc<Want>| other.range.end == whole.start && fits(other, &whole) && other.claim();
            let Some(other) = before.upgrade().filter(joins) else { break };
            whole.start = other.range.start;
            wants.push_front((other.range.clone(), before.clone()));
        }
        while let Some(after) = self.announced.get(&(id, whole.end))
            && let Some(other) = after.upgrade().filter(|other| fits(other, &whole) && other.claim())
        {
            whole.end = other.range.end;
            wants.push_back((other.range.clone(), after.clone()));
        }
        Run { version: Arc::clone(&want.version), wants }
    }
}
