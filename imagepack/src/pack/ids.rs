//! An id of its own for each record, since it is the record's key.

use std::collections::HashSet;

use recordio::ListEntry;

/// Lists that were joined repeat their ids. The first line with an id keeps it, and later ones count on from the highest.
pub(super) fn make_distinct(entries: &mut [ListEntry]) {
    if entries.is_sorted_by(|before, after| before.id < after.id) {
        return;
    }
    let listed: HashSet<u64> = entries.iter().map(|entry| entry.id).collect();
    let repeats = entries.len() - listed.len();
    let highest = listed.iter().copied().max().unwrap_or(0);
    let mut free_ids = (highest..u64::MAX).chain(0..highest).filter(|id| !listed.contains(id));
    let mut seen = HashSet::new();
    let mut first_change = None;
    for entry in entries.iter_mut().filter(|entry| !seen.insert(entry.id)) {
        let id = free_ids.next().expect("a list is shorter than the range of ids");
        first_change.get_or_insert((entry.id, id));
        entry.id = id;
    }
    if let Some((old, new)) = first_change {
        log::warn!("{repeats} lines repeat an earlier id and are packed under a new one, such as {old} under {new}");
    }
}
