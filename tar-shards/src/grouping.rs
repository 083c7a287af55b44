//! From the members of an archive to its samples: the files of one key, wherever they lie.

use std::collections::{HashMap, HashSet};
use std::io;

use crate::members::{Content, Member, invalid, plain_path};
use crate::subject::{ByName, Subject};

pub(crate) const MAX_FIELDS: usize = 1024;

/// More links in a row than this are a circle.
const MAX_LINKS: usize = 40;

/// The members of an archive, or of a part of it. They are known by their places.
pub(crate) struct Archive {
    pub members: Vec<Member>,
    subject: &'static Subject,
    /// The places of each path that a link leads to.
    targets: HashMap<Vec<u8>, Vec<usize>>,
}

/// The places of one sample's members, in order.
pub(crate) type Group = Vec<usize>;

impl Archive {
    pub fn new(members: Vec<Member>, subject: &'static Subject) -> Self {
        let mut targets = HashMap::new();
        for member in &members {
            if let Content::Link(target) = &member.content {
                targets.insert(target.clone(), Vec::new());
            }
        }
        if !targets.is_empty() {
            for (place, member) in members.iter().enumerate() {
                if let Some(places) = targets.get_mut(&plain_path(&member.path)) {
                    places.push(place);
                }
            }
        }
        Self { members, subject, targets }
    }

    /// A member, and then each that its links lead through. Where a path repeats, the nearest before the link is meant.
    pub fn chain(&self, place: usize) -> impl Iterator<Item = usize> {
        let next = |&place: &usize| {
            let Content::Link(target) = &self.members[place].content else { return None };
            let places = &self.targets[target];
            places.get(places.partition_point(|&other| other < place).saturating_sub(1)).copied()
        };
        std::iter::successors(Some(place), next).take(MAX_LINKS)
    }

    /// What a member holds, at the end of its links.
    pub fn content(&self, place: usize) -> &Content {
        &self.members[self.chain(place).last().unwrap_or(place)].content
    }

    pub fn is_target(&self, place: usize) -> bool {
        !self.targets.is_empty() && self.targets.contains_key(&plain_path(&self.members[place].path))
    }

    pub fn field(&self, group: &[usize], name: &str) -> Option<usize> {
        group.iter().copied().find(|&place| self.members[place].field == name)
    }

    pub fn is_subject(&self, place: usize) -> bool {
        self.members[place].by_name.is_subject()
            || matches!(self.content(place), Content::File { is_unnamed_subject: true, .. })
    }

    /// A field such as `jpg` goes before one such as `seg.png`.
    pub fn subject_of(&self, group: &[usize]) -> io::Result<Option<usize>> {
        if let Some(plain) = self.subject.extensions.iter().find_map(|name| self.field(group, name)) {
            return Ok(Some(plain));
        }
        let mut candidates: Vec<_> = group.iter().copied().filter(|&place| self.is_subject(place)).collect();
        // A `heic` must not give way to the `seg.png` beside it.
        let is_plain = |&place: &usize| !self.members[place].field.contains('.');
        let is_usual = |&place: &usize| self.members[place].by_name == ByName::Usual;
        let is_rare = |&place: &usize| self.members[place].by_name == ByName::Rare;
        if let Some(&plain) = candidates.iter().find(|place| is_plain(place) && is_rare(place)) {
            return Ok(Some(plain));
        }
        if candidates.iter().any(is_usual) {
            candidates.retain(is_usual);
        }
        match candidates[..] {
            [first, second, ..] => Err(invalid(format!(
                "the sample {:?} has the {}s {:?} and {:?}, and none with a plain field such as {:?}; a key ends at \
                 the first dot of a name",
                self.members[first].shown_key(),
                self.subject.noun,
                self.members[first].field,
                self.members[second].field,
                self.subject.extensions.first().unwrap_or(&"")
            ))),
            _ => Ok(candidates.first().copied()),
        }
    }

    /// Whether a member can be a field of a sample.
    pub fn is_data(&self, place: usize) -> bool {
        let member = &self.members[place];
        if member.is_litter() || matches!(self.content(place), Content::Folder) {
            return false;
        }
        // A store of blobs names its files by hash, and the links to them are the samples.
        !member.field.is_empty() || (self.is_subject(place) && !self.is_target(place))
    }

    /// The samples, with a subject or without.
    pub fn groups(&self) -> io::Result<Vec<Group>> {
        let data: Vec<_> = (0..self.members.len()).filter(|&place| self.is_data(place)).collect();
        let key = |place: usize| self.members[place].key();
        let mut runs_by_key = Vec::<Vec<&[usize]>>::new();
        let mut numbers = HashMap::new();
        for run in data.chunk_by(|&before, &after| key(before) == key(after)) {
            let number = *numbers.entry(key(run[0])).or_insert(runs_by_key.len());
            runs_by_key.resize_with(runs_by_key.len().max(number + 1), Vec::new);
            runs_by_key[number].push(run);
        }
        let mut groups = Vec::with_capacity(runs_by_key.len());
        for runs in runs_by_key {
            let whole = runs.concat();
            match self.check(&whole) {
                Ok(()) => groups.push(whole),
                // Shards that were joined have the same keys again, each time for another sample.
                Err(_) if runs.len() > 1 && runs.iter().all(|run| self.is_sample(run)) => {
                    groups.extend(runs.into_iter().map(<[usize]>::to_vec));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(self.with_namesakes_apart(groups))
    }

    fn is_sample(&self, group: &[usize]) -> bool {
        self.check(group).is_ok() && matches!(self.subject_of(group), Ok(Some(_)))
    }

    fn check(&self, group: &[usize]) -> io::Result<()> {
        let key = || self.members[group[0]].shown_key();
        if group.len() > MAX_FIELDS {
            return Err(invalid(format!("the sample {:?} has more than {MAX_FIELDS} fields", key())));
        }
        let mut fields = HashSet::new();
        match group.iter().map(|&place| &self.members[place].field).find(|&field| !fields.insert(field)) {
            Some(field) => Err(invalid(format!("the sample {:?} has the field {field:?} twice", key()))),
            None => self.subject_of(group).map(drop),
        }
    }

    /// In an archive of nothing but subjects, the odd `1.jpg` and `1.png` are two samples, and not two fields of one.
    fn with_namesakes_apart(&self, groups: Vec<Group>) -> Vec<Group> {
        let is_plain = |&place: &usize| self.subject.extensions.contains(&self.members[place].field.as_str());
        let with_subject = || groups.iter().filter(|group| group.iter().any(is_plain));
        let namesakes = with_subject().filter(|group| group.len() > 1).count();
        if namesakes == 0 || 2 * namesakes > with_subject().count() || !with_subject().flatten().all(is_plain) {
            return groups;
        }
        let apart = |group: Group| match group.iter().all(is_plain) {
            true => group.into_iter().map(|place| vec![place]).collect(),
            false => vec![group],
        };
        groups.into_iter().flat_map(apart).collect()
    }
}
