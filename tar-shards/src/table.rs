//! Where the samples of one shard lie.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::ops::Range;

use storage::{Object, Progress};

use crate::grouping::{Archive, MAX_FIELDS};
use crate::members::{self, BLOCK_LEN, Content, invalid};
use crate::subject::Subject;

pub(crate) const MAX_SAMPLE_LEN: u64 = (1 << 29) - 1;

/// The headers and small fields around one subject nearly always fit.
const SCAN_BUFFER_LEN: usize = 8192;

/// Stands for a `cls` that must be read from the shard: it is no number, or one that float32 does not hold.
pub(crate) const LABEL_IN_SHARD: f32 = f32::INFINITY;

/// The members in a row among which a sample's subject is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub start: u64,
    pub len: u32,
    /// The sample's `cls`, or NaN without one. In a table with folders, it is the number of the sample's.
    pub label: f32,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        (self.start, self.len, self.label.to_bits()) == (other.start, other.len, other.label.to_bits())
    }
}

/// Members of a sample that lie elsewhere than its subject, or that its links lead to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Piece {
    pub sample: u64,
    pub span: Range<u64>,
}

#[derive(Debug, Default)]
pub(crate) struct Table {
    pub entries: Vec<Entry>,
    /// In the order of their samples.
    pub pieces: Vec<Piece>,
    pub fields: BTreeSet<String>,
    /// All folders of a shard that holds nothing but subjects, since those may be its classes.
    pub folders: Vec<String>,
    /// The number of keys that have no subject.
    pub keys_without_subject: u64,
    /// Where the last member ends, or 0 if that is not known.
    pub end: u64,
}

impl Table {
    /// Stopping is an error of the kind `Interrupted`.
    pub fn scan(shard: &Object, subject: &'static Subject, progress: Progress<'_>) -> io::Result<Self> {
        let (members, end) = members::walk(shard.reader(0), shard.size(), SCAN_BUFFER_LEN, subject, progress)?;
        // Only its end marker tells a whole shard from one that was cut between two members.
        if shard.size() < end + BLOCK_LEN {
            return Err(members::cut());
        }
        let archive = Archive::new(members, subject);
        let mut table = Self { end, ..Self::default() };
        let mut samples = Vec::new();
        for group in archive.groups()? {
            match archive.subject_of(&group)? {
                Some(main) => samples.push((main, group)),
                None => table.keys_without_subject += 1,
            }
        }
        samples.sort_unstable_by_key(|&(main, _)| main);
        table.entries.reserve_exact(samples.len());
        for (main, group) in &samples {
            table.add(&archive, *main, group)?;
        }
        if samples.iter().flat_map(|(_, group)| group).all(|&place| archive.is_subject(place)) {
            table.note_folders(&archive, samples.iter().map(|&(main, _)| main));
        }
        Ok(table)
    }

    fn add(&mut self, archive: &Archive, main: usize, group: &[usize]) -> io::Result<()> {
        // Litter between two members stays inside their span, so that a sample is mostly one read.
        let are_neighbours = |&before: &usize, &after: &usize| (before + 1..after).all(|place| !archive.is_data(place));
        let mut rows: Vec<_> = group.chunk_by(are_neighbours).map(|row| row[0]..=row[row.len() - 1]).collect();
        rows.sort_by_key(|row| !row.contains(&main));
        for target in group.iter().flat_map(|&place| archive.chain(place)) {
            if !rows.iter().any(|row| row.contains(&target)) {
                rows.push(target..=target);
            }
        }
        let spans: Vec<_> = rows
            .iter()
            .map(|row| archive.members[*row.start()].span.start..archive.members[*row.end()].span.end)
            .collect();
        let len: u64 = spans.iter().map(|span| span.end - span.start).sum();
        if len > MAX_SAMPLE_LEN {
            let key = archive.members[main].shown_key();
            return Err(invalid(format!("the sample {key:?} has {len} bytes, but the limit is 512 MiB")));
        }

        let label = archive.field(group, "cls").map_or(f32::NAN, |place| match archive.content(place) {
            &Content::File { class: Some(class), .. }
                if f64::from(class as f32) == class as f64 && class.unsigned_abs() < 1 << 53 =>
            {
                class as f32
            }
            _ => LABEL_IN_SHARD,
        });
        let sample = self.entries.len() as u64;
        self.entries.push(Entry { start: spans[0].start, len: (spans[0].end - spans[0].start) as u32, label });
        self.pieces.extend(spans[1..].iter().map(|span| Piece { sample, span: span.clone() }));
        for field in group.iter().map(|&place| &archive.members[place].field) {
            let can_be_stored = (1..256).contains(&field.len()) && !field.contains('\0');
            if can_be_stored && self.fields.len() < MAX_FIELDS && !self.fields.contains(field) {
                self.fields.insert(field.clone());
            }
        }
        Ok(())
    }

    fn note_folders(&mut self, archive: &Archive, mains: impl Iterator<Item = usize>) {
        let mut numbers = HashMap::new();
        let mut number_of = |folder: String| {
            *numbers.entry(folder.replace('\0', "")).or_insert_with_key(|folder| {
                self.folders.push(folder.clone());
                self.folders.len() - 1
            })
        };
        for (entry, main) in self.entries.iter_mut().zip(mains) {
            entry.label = number_of(archive.members[main].folder()) as f32;
        }
        // An empty class folder keeps its number, as it does on a disk.
        for member in &archive.members {
            if matches!(member.content, Content::Folder) && !member.is_litter() {
                number_of(member.folder());
            }
        }
    }

    /// The parts of the shard that hold a sample, with its subject's first.
    pub fn spans(&self, sample: usize) -> impl Iterator<Item = Range<u64>> + Clone {
        let Entry { start, len, .. } = self.entries[sample];
        let first = self.pieces.partition_point(|piece| piece.sample < sample as u64);
        let further = self.pieces[first..].iter().take_while(move |piece| piece.sample == sample as u64);
        std::iter::once(start..start + u64::from(len)).chain(further.map(|piece| piece.span.clone()))
    }

    pub fn has_the_samples_of(&self, other: &Self) -> bool {
        (&self.entries, &self.pieces, &self.fields, &self.folders)
            == (&other.entries, &other.pieces, &other.fields, &other.folders)
    }
}
