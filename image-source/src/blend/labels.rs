//! What the labels of several sets mean together.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::classes::check_merging;
use crate::error::Result;
use crate::label::{Label, LabelKind};
use crate::probing::label_kind;
use crate::records::Records;
use crate::source::Source;

pub(super) struct JoinedLabels {
    pub kind: LabelKind,
    pub names: Vec<String>,
    /// For each set, the joined number of each of its classes. It is empty if nothing changes.
    numbers: Vec<Vec<u32>>,
}

impl JoinedLabels {
    pub fn of(sets: &[Arc<dyn Source>]) -> Result<Self> {
        let unnamed = |kind| Ok(Self { kind, names: Vec::new(), numbers: Vec::new() });
        let mut has_classes = false;
        for (number, set) in sets.iter().enumerate() {
            match label_kind(&**set)? {
                LabelKind::Missing(why) => return unnamed(LabelKind::Missing(format!("set {number} has none: {why}"))),
                kind => has_classes |= kind == LabelKind::Classes,
            }
            check_merging(&**set, None)?;
        }
        let has_names = |set: &Arc<dyn Source>| !set.classes().is_empty();
        let has_faces = |set: &&Arc<dyn Source>| Records::of(&***set).is_some_and(|it| it.reader().has_faces());
        match (sets.iter().position(has_names), sets.iter().position(|set| !has_names(set))) {
            (Some(named), Some(bare)) => unnamed(LabelKind::Missing(format!(
                "set {named} names its classes and set {bare} only numbers them, so they cannot be matched; name those too, \
                 with a .classes file or a ClassLabel column"
            ))),
            (None, _) if sets.iter().filter(has_faces).count() > 1 => unnamed(LabelKind::Missing(
                "each file of faces counts its people from 0; give them as one source, with offset_labels".to_owned(),
            )),
            (None, _) => unnamed(if has_classes { LabelKind::Classes } else { LabelKind::Numbers }),
            (Some(_), None) => Ok(Self::by_name(sets)),
        }
    }

    /// Sets that differ get the numbers that one folder of all their classes would have.
    fn by_name(sets: &[Arc<dyn Source>]) -> Self {
        let first = sets[0].classes();
        if sets.iter().all(|set| set.classes() == first) {
            return Self { kind: LabelKind::Classes, names: first.to_vec(), numbers: Vec::new() };
        }
        let names = Vec::from_iter(BTreeSet::from_iter(sets.iter().flat_map(|set| set.classes()).cloned()));
        let number_of = |name: &String| names.partition_point(|other| other < name) as u32;
        let numbers = sets.iter().map(|set| set.classes().iter().map(number_of).collect()).collect();
        Self { kind: LabelKind::Classes, names, numbers }
    }

    pub fn joined(&self, set: usize, label: Option<Label>) -> Result<Option<Label>> {
        let Some(mut label) = label.filter(|_| !matches!(self.kind, LabelKind::Missing(_))) else { return Ok(None) };
        if let Some(numbers) = self.numbers.get(set) {
            let change = |own| {
                let joined = usize::try_from(own).ok().and_then(|own| numbers.get(own));
                joined
                    .map(|&joined| joined.into())
                    .ok_or_else(|| format!("its label is {own}, but its set names {} classes", numbers.len()))
            };
            if label.has_boxes() { label.renumber_objects(change) } else { label.renumber(change) }?;
        }
        Ok(Some(label))
    }
}
