//! Which image goes into which file, and in what order.

use std::path::{Path, PathBuf};

use augment::Rng;
use dataloader::Sampler;
use image_source::Result;
use recordio::ListEntry;

use super::options::Options;
use crate::error::{invalid, require};

pub(super) struct PlannedRec {
    pub rec: PathBuf,
    pub entries: Vec<usize>,
}

pub(super) fn divide(entries: &[ListEntry], rec: &Path, options: &Options) -> Result<Vec<PlannedRec>> {
    let Options { validation, shards, shuffle, .. } = *options;
    require((0.0..1.0).contains(&validation), || {
        format!("the validation share is {validation}, but must be from 0 to below 1")
    })?;
    let mut rng = Rng::new(shuffle.unwrap_or(0));
    let mut order: Vec<usize> = (0..entries.len()).collect();
    if shuffle.is_some() {
        rng.shuffle(&mut order);
    }
    let held_out = hold_out(entries, validation, &mut rng);
    let (held, kept): (Vec<_>, Vec<_>) = order.into_iter().partition(|&entry| held_out[entry]);
    require(shards <= kept.len().max(1), || format!("{} images are too few for {shards} shards", kept.len()))?;

    let mut recs = Vec::new();
    for shard in 0..shards.max(1) {
        let suffix = if shards > 1 { format!("-{shard:05}-of-{shards:05}") } else { String::new() };
        let places =
            Sampler::split(kept.len(), shard, shards.max(1)).and_then(|part| part.order(0, 0)).map_err(invalid)?;
        recs.push(PlannedRec { rec: named(rec, &suffix), entries: places.iter().map(|place| kept[place]).collect() });
    }
    if validation > 0.0 {
        recs.push(PlannedRec { rec: validation_path(rec), entries: held });
    }
    Ok(recs)
}

pub(super) fn validation_path(rec: &Path) -> PathBuf {
    named(rec, "_val")
}

fn named(rec: &Path, suffix: &str) -> PathBuf {
    let mut name = rec.file_stem().unwrap_or_default().to_owned();
    name.push(format!("{suffix}.rec"));
    rec.with_file_name(name)
}

/// Takes entries at even steps through a random order that is sorted by class, so each class gives its share within one.
fn hold_out(entries: &[ListEntry], share: f64, rng: &mut Rng) -> Vec<bool> {
    let mut held_out = vec![false; entries.len()];
    if share > 0.0 {
        let mut order: Vec<usize> = (0..entries.len()).collect();
        rng.shuffle(&mut order);
        order.sort_by_key(|&entry| entries[entry].labels.first().map(|label| label.to_bits()));
        let due = |taken: usize| (taken as f64 * share).round();
        order.into_iter().enumerate().for_each(|(place, entry)| held_out[entry] = due(place + 1) > due(place));
    }
    held_out
}
