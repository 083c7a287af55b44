//! From the class that an image has stored to the one in its batch: by name or by set, and then among those kept.

use std::collections::HashMap;

use crate::census::{Census, ClassCounts, as_class};
use crate::error::{Error, Result, require};
use crate::source::{Records, Source, Stretch};

/// Labels are float32, which holds no higher class exactly.
const MAX_CLASSES: u64 = 1 << 24;

/// The options of these names.
#[derive(Clone, Copy)]
pub(crate) struct ClassOptions<'a> {
    pub classes: &'a [String],
    pub offset_labels: Option<bool>,
    pub keep_classes: Option<&'a [(u32, u32)]>,
}

pub(crate) struct Numbering {
    /// The new number of each of the source's named classes, if they change.
    by_name: Option<Vec<u32>>,
    /// For each stretch of images, where it ends and what its classes are raised by.
    offsets: Vec<(usize, u32)>,
    kept: Option<HashMap<u32, u32>>,
    /// By their final numbers.
    pub names: Vec<String>,
    /// It is known if all labels have been read, or need not be.
    pub count: Option<usize>,
}

impl Numbering {
    /// With `offset_labels`, the labels must have been [counted](count_classes).
    pub fn new(source: &dyn Source, options: ClassOptions<'_>, counts: Option<&[u32]>) -> Result<Self> {
        let mut names = if options.classes.is_empty() { source.classes() } else { options.classes }.to_vec();
        let highest = counts.map(|counts| counts.iter().max().map_or(0, |&count| count as usize));
        let mut count = if names.is_empty() { highest } else { Some(names.len()) };
        let mut offsets = Vec::new();
        if let (Some(true), Some(counts @ [_, _, ..])) = (options.offset_labels, counts) {
            require(options.classes.is_empty(), || "give classes or offset_labels, and not both".to_owned())?;
            let named = source.records().map(Records::named_class_counts).unwrap_or_default();
            let counts: Vec<_> = counts.iter().zip(named).map(|(&count, named)| count.max(named as u32)).collect();
            let total: u64 = counts.iter().map(|&count| u64::from(count)).sum();
            require(total <= MAX_CLASSES, || {
                format!("the files have {total} classes together, over the limit of 2^24")
            })?;
            let firsts: Vec<_> =
                counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count))).collect();
            offsets = stretches(source).iter().map(|stretch| (stretch.indices.end, firsts[stretch.set])).collect();
            (names, count) = (Vec::new(), Some(total as usize));
        }
        let kept = options.keep_classes.map(kept_classes).transpose()?;
        if let Some(pairs) = options.keep_classes {
            let kept_count = pairs.iter().map(|&(_, new)| new as usize + 1).max().unwrap_or(0);
            (names, count) = (kept_names(&names, pairs, kept_count), Some(kept_count));
        }
        Ok(Self { by_name: by_name(source.classes(), options.classes)?, offsets, kept, names, count })
    }

    /// The class of the image at `index`, before any is left out.
    pub fn merged(&self, index: usize, stored: u32) -> u32 {
        if let Some(numbers) = &self.by_name {
            // A class without a name fails when its label is written.
            return numbers.get(stored as usize).copied().unwrap_or(u32::MAX);
        }
        let stretch = self.offsets.get(self.offsets.partition_point(|&(end, _)| end <= index));
        stored.saturating_add(stretch.map_or(0, |&(_, offset)| offset))
    }

    /// The final number of a [merged](Self::merged) class, unless it is left out.
    pub fn kept(&self, merged: u32) -> Option<u32> {
        self.kept.as_ref().map_or(Some(merged), |kept| kept.get(&merged).copied())
    }

    /// Where nothing is renumbered, a label need be no class.
    pub fn label(&self, index: usize, stored: f32) -> Result<f32> {
        if self.by_name.is_none() && self.offsets.is_empty() && self.kept.is_none() {
            return Ok(stored);
        }
        if let Some(numbers) = &self.by_name {
            require(as_class(Some(stored)).is_ok_and(|class| (class as usize) < numbers.len()), || {
                format!("its label is {stored}, but the source names {} classes", numbers.len())
            })?;
        }
        let merged = self.merged(index, as_class(Some(stored)).map_err(Error::Invalid)?);
        let left_out = || Error::Invalid(format!("its class is {merged}, which is not in keep_classes"));
        self.kept(merged).map(|class| class as f32).ok_or_else(left_out)
    }
}

fn stretches(source: &dyn Source) -> Vec<Stretch> {
    source.records().map_or(vec![Stretch { indices: 0..source.len(), set: 0 }], |records| records.stretches())
}

/// Notes how many classes each set has.
pub(crate) fn count_classes(source: &dyn Source, census: &Census, counts: &ClassCounts) {
    counts.get_or_init(|| {
        let mut counts = Vec::new();
        for Stretch { indices, set } in stretches(source) {
            counts.resize(counts.len().max(set + 1), 0);
            counts[set] = census.count(indices).max(counts[set]);
        }
        counts
    });
}

/// Refuses what has no meaning, and warns of people who would become one.
pub(crate) fn check_merging(source: &dyn Source, offset_labels: Option<bool>) -> Result<()> {
    let merges_faces = |records: &Records| {
        let reader = records.reader();
        reader.has_faces() && reader.paths().len() > 1 && records.stretches().iter().any(|stretch| stretch.set > 0)
    };
    match (offset_labels, source.records()) {
        (Some(true), None) => return Err(Error::Invalid("offset_labels goes with .rec files".to_owned())),
        (None, Some(records)) if merges_faces(records) => {
            log::warn!(
                "each of these InsightFace files counts its classes from 0, so different people share a label; \
                 give offset_labels=True to keep them apart, or offset_labels=False if the numbers mean the same people"
            );
        }
        _ => {}
    }
    Ok(())
}

fn kept_classes(pairs: &[(u32, u32)]) -> Result<HashMap<u32, u32>> {
    require(!pairs.is_empty(), || "keep_classes is empty, which leaves no image".to_owned())?;
    let mut kept = HashMap::with_capacity(pairs.len());
    for &(old, new) in pairs {
        require(kept.insert(old, new).is_none(), || format!("keep_classes has {old} twice"))?;
        require(u64::from(new) < MAX_CLASSES, || {
            format!("keep_classes gives the number {new}, but all are below 2^24")
        })?;
    }
    Ok(kept)
}

/// There are none unless each new number has one.
fn kept_names(names: &[String], pairs: &[(u32, u32)], count: usize) -> Vec<String> {
    let by_number: HashMap<_, _> = pairs.iter().rev().map(|&(old, new)| (new as usize, old as usize)).collect();
    (0..count).map(|new| names.get(*by_number.get(&new)?).cloned()).collect::<Option<_>>().unwrap_or_default()
}

/// `None` if nothing changes, as for a source that does not name its classes.
fn by_name(own: &[String], wanted: &[String]) -> Result<Option<Vec<u32>>> {
    let mut numbers = HashMap::new();
    for (number, name) in (0..).zip(wanted) {
        require(numbers.insert(name, number).is_none(), || format!("classes has {name:?} twice"))?;
    }
    if own.is_empty() || wanted.is_empty() || own == wanted {
        return Ok(None);
    }
    let number = |name| {
        let missing =
            || Error::Invalid(format!("the source has the class {name:?}, which is not among the given classes"));
        numbers.get(name).copied().ok_or_else(missing)
    };
    own.iter().map(number).collect::<Result<_>>().map(Some)
}
