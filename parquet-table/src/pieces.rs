//! Where the pieces of a column lie, and fetching them ahead.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use storage::{Ahead, Object};

/// A larger piece is fetched in several requests at once.
const LONGEST_REQUEST: u64 = 4 << 20;

/// Rows of one column that are decoded together: a page, or all of a row group.
pub(crate) struct Piece {
    pub file: usize,
    pub group: usize,
    /// Counted through all files.
    pub rows: Range<usize>,
    /// Where it lies in the file.
    pub bytes: Range<u64>,
}

impl Piece {
    pub fn len(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}

pub(crate) struct Pieces {
    pub list: Vec<Piece>,
    /// The fetches that some batch holds, by piece.
    fetches: Mutex<HashMap<usize, Weak<Ahead>>>,
}

impl Pieces {
    pub fn new(list: Vec<Piece>) -> Self {
        Self { list, fetches: Mutex::default() }
    }

    /// The number of the piece that holds a row, and the row's place in that.
    pub fn locate(&self, row: usize) -> io::Result<(usize, usize)> {
        let number = self.list.partition_point(|piece| piece.rows.end <= row);
        let piece =
            self.list.get(number).ok_or_else(|| io::Error::new(ErrorKind::InvalidInput, "it has no such row"))?;
        Ok((number, row - piece.rows.start))
    }

    /// Lets `announced` share the fetch of a piece, if one is on its way.
    pub fn join_fetch(&self, number: usize, announced: &mut Announced) -> bool {
        let fetch = self.fetches.lock().unwrap_or_else(PoisonError::into_inner).get(&number).and_then(Weak::upgrade);
        fetch.map(|fetch| announced.pieces.push(fetch)).is_some()
    }

    pub fn begin_fetch(&self, number: usize, object: &Object, announced: &mut Announced) {
        let Range { start, end } = self.list[number].bytes;
        let mut ahead = Ahead::default();
        for part in (start..end).step_by(LONGEST_REQUEST as usize) {
            ahead.add(object, part..end.min(part + LONGEST_REQUEST));
        }
        let fetch = Arc::new(ahead);
        let mut fetches = self.fetches.lock().unwrap_or_else(PoisonError::into_inner);
        if fetches.len() == fetches.capacity() {
            fetches.retain(|_, fetch| fetch.strong_count() > 0);
        }
        fetches.insert(number, Arc::downgrade(&fetch));
        announced.own_bytes += fetch.bytes();
        announced.pieces.push(fetch);
    }
}

/// What some rows need of remote files. It stays in memory until this is dropped, as with an [`Ahead`].
#[derive(Default)]
pub struct Announced {
    pieces: Vec<Arc<Ahead>>,
    /// Those of the pieces that no earlier announcement holds.
    own_bytes: u64,
    pub(crate) values: Ahead,
}

impl Announced {
    /// The bytes that it adds to those of earlier announcements.
    pub fn bytes(&self) -> u64 {
        self.own_bytes + self.values.bytes()
    }

    /// Queues the requests, without waiting.
    pub fn start(&self) {
        self.pieces.iter().for_each(|piece| piece.start());
        self.values.start();
    }
}
