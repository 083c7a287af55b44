//! From the class that an image has stored to the one in its batch: by name or by set, and then among those kept.

use std::collections::HashMap;

use super::census::{Census, as_class};
use crate::error::{Error, Result, require};
use crate::records::Records;
use crate::records::sets::Stretch;
use crate::source::Source;

/// A row of float32 labels holds no higher class exactly.
const MAX_CLASSES: u64 = 1 << 24;

/// How to number the classes of a source.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClassOptions<'a> {
    /// Numbers the source's named classes by their places in this list, unless it is empty.
    pub classes: &'a [String],
    /// Whether the classes of each set of `.rec` files come after those of the sets before.
    pub offset_labels: Option<bool>,
    /// The only classes to keep, each with its new number.
    pub keep_classes: Option<&'a [(u32, u32)]>,
}

/// From the class that an image has stored to the one in its batch.
pub struct Numbering {
    /// For each of the source's named classes, its new number, or its name if it has none. `None` if nothing changes.
    by_name: Option<Vec<Result<u32, String>>>,
    /// For each stretch of images, where it ends and which of `offsets` is its set's.
    stretch_ends: Vec<(usize, usize)>,
    offsets: Vec<Offset>,
    kept: Option<HashMap<u32, u32>>,
    /// By their final numbers.
    pub names: Vec<String>,
    /// It is known if all labels have been read, or need not be.
    pub count: Option<usize>,
}

/// Numbers the classes of one set after those of the sets before.
struct Offset {
    first: u32,
    /// The set's own number of each class, if the source has joined it with the others by name.
    own: Option<HashMap<u32, u32>>,
}

impl Numbering {
    /// With `offset_labels`, the labels must have been [counted](count_by_set).
    pub fn new(source: &dyn Source, options: ClassOptions<'_>, counts: Option<&[u32]>) -> Result<Self> {
        let names = if options.classes.is_empty() { source.classes() } else { options.classes }.to_vec();
        let highest = counts.map(|counts| counts.iter().max().map_or(0, |&count| count as usize));
        let mut numbering = Self {
            by_name: by_name(source.classes(), options.classes)?,
            stretch_ends: Vec::new(),
            offsets: Vec::new(),
            kept: options.keep_classes.map(kept_classes).transpose()?,
            count: if names.is_empty() { highest } else { Some(names.len()) },
            names,
        };
        if let (Some(true), Some(records), Some(counts @ [_, _, ..])) =
            (options.offset_labels, Records::of(source), counts)
        {
            require(options.classes.is_empty(), || "give classes or offset_labels, and not both".to_owned())?;
            numbering.keep_sets_apart(records, counts)?;
        }
        if let Some(pairs) = options.keep_classes {
            let count = pairs.iter().map(|&(_, new)| new as usize + 1).max().unwrap_or(0);
            numbering.names = kept_names(&numbering.names, pairs, count);
            numbering.count = Some(count);
        }
        Ok(numbering)
    }

    fn keep_sets_apart(&mut self, records: &Records, counts: &[u32]) -> Result<()> {
        let mut total = 0;
        for (number, (set, &seen)) in records.class_sets.sets.iter().zip(counts).enumerate() {
            require(set.is_whole || !set.names.is_empty() || number + 1 == counts.len(), || {
                format!(
                    "{} is a part of a set that has no .classes file, so it is unknown where the classes of the files \
                     after it start; give the whole set, or put a .classes file with a line for each class beside it",
                    set.file.display()
                )
            })?;
            let own = set.joined.as_ref().map(|joined| joined.iter().copied().zip(0..).collect());
            let count = if own.is_some() { set.names.len() } else { set.names.len().max(seen as usize) };
            self.offsets.push(Offset { first: total as u32, own });
            total += count as u64;
        }
        require(total <= MAX_CLASSES, || format!("the files have {total} classes together, over the limit of 2^24"))?;
        self.stretch_ends = records.stretches().iter().map(|stretch| (stretch.indices.end, stretch.set)).collect();
        self.names.clear();
        self.count = Some(total as usize);
        Ok(())
    }

    /// Whether the source names a class that the given classes lack, which is wrong only if an image has it.
    pub fn lacks_a_name(&self) -> bool {
        self.by_name.iter().flatten().any(Result::is_err)
    }

    /// The class of the image at `index`, before any is left out.
    pub fn merged(&self, index: usize, stored: u32) -> Result<u32, String> {
        if let Some(numbers) = &self.by_name {
            return match numbers.get(stored as usize) {
                Some(Ok(number)) => Ok(*number),
                Some(Err(name)) => {
                    Err(format!("the source has the class {name:?}, which is not among the given classes"))
                }
                None => Err(format!("its label is {stored}, but the source names {} classes", numbers.len())),
            };
        }
        let stretch = self.stretch_ends.get(self.stretch_ends.partition_point(|&(end, _)| end <= index));
        let Some(Offset { first, own }) = stretch.map(|&(_, set)| &self.offsets[set]) else { return Ok(stored) };
        let own = own.as_ref().and_then(|own| own.get(&stored).copied()).unwrap_or(stored);
        Ok(first.saturating_add(own))
    }

    /// The final number of a [merged](Self::merged) class, unless it is left out.
    pub fn kept(&self, merged: u32) -> Option<u32> {
        self.kept.as_ref().map_or(Some(merged), |kept| kept.get(&merged).copied())
    }

    /// Where it changes nothing, a label need be no class.
    pub fn changes_classes(&self) -> bool {
        self.by_name.is_some() || !self.offsets.is_empty() || self.kept.is_some()
    }

    /// The number that the batch gets for a stored class.
    pub fn class(&self, index: usize, stored: i64) -> Result<i64, String> {
        let merged = self.merged(index, as_class(stored)?)?;
        let kept = self.kept(merged).ok_or_else(|| format!("its class is {merged}, which is not in keep_classes"))?;
        Ok(kept.into())
    }
}

fn stretches(source: &dyn Source) -> Vec<Stretch> {
    Records::of(source).map_or(vec![Stretch { indices: 0..source.len(), set: 0 }], |records| records.stretches())
}

/// For each of a source's sets of files, one more than its highest class.
pub fn count_by_set(source: &dyn Source, census: &Census) -> Vec<u32> {
    let mut counts = Vec::new();
    for Stretch { indices, set } in stretches(source) {
        counts.resize(counts.len().max(set + 1), 0);
        counts[set] = census.count(indices).max(counts[set]);
    }
    counts
}

/// Refuses what has no meaning, and sets whose classes may or may not be the same.
pub fn check_merging(source: &dyn Source, offset_labels: Option<bool>) -> Result<()> {
    match (offset_labels, Records::of(source)) {
        (Some(true), None) => Err(Error::Invalid("offset_labels goes with .rec files".to_owned())),
        (None, Some(records)) => records.class_sets.require_one_meaning(records.reader().has_faces()),
        _ => Ok(()),
    }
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
fn by_name(own: &[String], wanted: &[String]) -> Result<Option<Vec<Result<u32, String>>>> {
    if own == wanted || wanted.is_empty() {
        return Ok(None);
    }
    let mut numbers = HashMap::new();
    for (number, name) in (0..).zip(wanted) {
        require(numbers.insert(name.as_str(), number).is_none(), || format!("classes has {name:?} twice"))?;
    }
    // An editor may have left a space after a name.
    let number = |name: &String| numbers.get(name.as_str()).or(numbers.get(name.trim())).copied().ok_or(name.clone());
    Ok((!own.is_empty()).then(|| own.iter().map(number).collect()))
}
