//! Whether an `.idx` lists all the records of its file, and the index that does.
//!
//! Only a walk over the file could prove that it does. So opening looks at the few places where a fault would show, and
//! walks only if one does. Reading notices what that has missed.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use super::{Index, KeyBy, end_of_record, scan};
use crate::files::RecFile;
use crate::frame::{self, Fault, HEAD_LEN, PartHead};
use crate::window::Window;
use crate::{Damage, Error, Key, Result};

/// The records that are measured besides the last one. On a server each costs a request.
const SUSPECTS: usize = 16;
const REMOTE_SUSPECTS: usize = 1;

/// So many lines show whether the keys are the ids of the headers.
const SAMPLED_KEYS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fit {
    Whole,
    /// It lists a row of records from the first on, which ends at this offset, before the file does.
    EndsAt(u64),
    /// It passes records over, or lists some twice.
    Selection,
    /// It leads to places where no record is.
    Stale,
}

impl Fit {
    /// A read that fails counts as no record, so the caller checks the storage afterwards.
    pub fn of(index: &Index, file: &RecFile) -> Self {
        let offsets = index.offsets();
        let mut by_offset = Vec::new();
        if !offsets.is_sorted() {
            by_offset.extend(0..offsets.len());
            by_offset.sort_unstable_by_key(|&line| offsets[line]);
        }
        let lines = (0..offsets.len()).map(|place| by_offset.get(place).copied().unwrap_or(place));
        let Some(last) = lines.clone().next_back() else {
            return if file.len == 0 { Self::Whole } else { Self::EndsAt(0) };
        };
        let Ok(end) = end_of_record(file, offsets[last]) else { return Self::Stale };

        let neighbours = lines.clone().zip(lines.skip(1));
        let starts_a_record = |offset: u64| end_of_record(file, offset).is_ok();
        let repeats = neighbours.clone().any(|(line, next)| offsets[line] == offsets[next]);
        let mut is_selection = repeats || !offsets.contains(&0) && starts_a_record(0);
        let count = if file.object.is_remote() { REMOTE_SUSPECTS } else { SUSPECTS };
        for (start, next) in suspects(index, neighbours, count) {
            match end_of_record(file, start) {
                Ok(end) if end == next => {}
                Ok(end) if end < next && starts_a_record(end) => is_selection = true,
                _ => return Self::Stale,
            }
        }
        match (is_selection, end < file.len) {
            (true, _) => Self::Selection,
            (false, true) => Self::EndsAt(end),
            (false, false) => Self::Whole,
        }
    }
}

/// The offsets of the neighbours that most likely have a record between them: the keys jump, and the gap is wide.
fn suspects(index: &Index, neighbours: impl Iterator<Item = (usize, usize)>, count: usize) -> Vec<(u64, u64)> {
    let offsets = index.offsets();
    let mut likeliest = BinaryHeap::with_capacity(count + 1);
    for (line, next) in neighbours.filter(|&(line, next)| offsets[line] < offsets[next]) {
        let keys_count_on = match (index.keys.get(line), index.keys.get(next)) {
            (Key::Int(key), Key::Int(next_key)) => key.checked_add(1) == Some(next_key),
            _ => false,
        };
        let suspicion = (!keys_count_on, offsets[next] - offsets[line]);
        if likeliest.len() < count || likeliest.peek().is_some_and(|Reverse((least, _))| suspicion > *least) {
            likeliest.push(Reverse((suspicion, offsets[line])));
            if likeliest.len() > count {
                likeliest.pop();
            }
        }
    }
    likeliest.into_iter().map(|Reverse(((_, gap), start))| (start, start + gap)).collect()
}

/// Adds the records from `end` on, and gives their number. Bytes that hold no record, such as padding, are passed over.
pub(crate) fn add_tail(index: &mut Index, file: &RecFile, mut end: u64) -> Result<usize> {
    let mut unlisted = Vec::new();
    while end < file.len {
        match end_of_record(file, end) {
            Ok(next) => unlisted.push(std::mem::replace(&mut end, next)),
            Err(fault) => {
                let located = |fault: Fault| fault.at(file.location(end, None));
                if matches!(fault, Fault::Io(_)) || holds_a_record(file, end).map_err(located)? {
                    return Err(located(fault));
                }
                break;
            }
        }
    }
    add_keys(index, &unlisted, file);
    Ok(unlisted.len())
}

fn holds_a_record(file: &RecFile, mut offset: u64) -> Result<bool, Fault> {
    let mut window = Window::new(file);
    while offset + HEAD_LEN as u64 <= file.len {
        let bytes = window.bytes_at(offset, HEAD_LEN, 1 << 20)?;
        match frame::find_magic(bytes) {
            Some(0) if PartHead::parse(*bytes.first_chunk().ok_or(Damage::Cut)?, true).is_ok() => return Ok(true),
            Some(magic) => offset += magic.max(4) as u64,
            None => offset += (bytes.len() / 4 * 4).max(4) as u64,
        }
    }
    Ok(false)
}

/// An index of all the records, from a walk over the file. The old keys stay, unless they are another file's.
///
/// It is `None` if the fault is the file's own, which is cut or damaged. The old lines then lead to the intact records,
/// and to an error for each lost one.
pub(crate) fn made_again(old: &Index, file: &RecFile) -> Result<Option<Index>> {
    let walked = match scan(file, KeyBy::Position, 0, storage::Progress::NONE) {
        Err(Error::Damaged { .. }) => return Ok(None),
        walked => walked?,
    };
    let starts = walked.offsets();
    let is_start = |offset: &u64| starts.binary_search(offset).is_ok();
    // A copy that was cut may end within the digits of its last line.
    let sure_offsets = &old.offsets()[..old.len().saturating_sub(1)];
    let is_of_this_file = sure_offsets.iter().all(|offset| *offset >= file.len || is_start(offset));
    let is_cut = is_of_this_file && old.offsets().iter().any(|&offset| offset >= file.len);
    // A damaged length can lead the walk past a record, and on to a later one.
    let is_overrun = old.offsets().iter().any(|offset| !is_start(offset) && end_of_record(file, *offset).is_ok());
    if is_cut || is_overrun {
        return Ok(None);
    }

    let mut index = Index::default();
    let mut listed = HashSet::new();
    for (key, offset) in old.iter() {
        if is_of_this_file && is_start(&offset) && listed.insert(offset) {
            index.push(key, offset);
        }
    }
    let was_in_order = index.offsets().is_sorted();
    let unlisted: Vec<u64> = starts.iter().copied().filter(|start| !listed.contains(start)).collect();
    add_keys(&mut index, &unlisted, file);
    Ok(Some(if was_in_order { index.sorted_by_offset() } else { index }))
}

/// Gives records their header ids as keys, if those are distinct and agree with the keys that are known.
/// Otherwise it counts on from the highest key.
pub(crate) fn add_keys(index: &mut Index, offsets: &[u64], file: &RecFile) {
    if offsets.is_empty() {
        return;
    }
    let id = |offset: u64| file.header(offset).ok().map(|header| Key::from(header.id));
    let mut taken: HashSet<Key> = index.iter().map(|(key, _)| key).collect();
    let highest = taken.iter().filter_map(|key| if let Key::Int(key) = key { Some(*key) } else { None }).max();
    let mut sampled = index.iter().step_by(index.len() / SAMPLED_KEYS + 1);
    let ids_are_keys = sampled.all(|(key, offset)| id(offset) == Some(key));
    drop(sampled);
    let ids: Option<Vec<Key>> =
        offsets.iter().map(|&offset| id(offset).filter(|id| ids_are_keys && taken.insert(id.clone()))).collect();
    let counted =
        (highest.map_or(0, |highest| i128::from(highest) + 1)..).map(|key| Key::from(key.to_string().as_str()));
    match ids {
        Some(ids) => ids.into_iter().zip(offsets).for_each(|(key, &offset)| index.push(key, offset)),
        None => counted.zip(offsets).for_each(|(key, &offset)| index.push(key, offset)),
    }
}
