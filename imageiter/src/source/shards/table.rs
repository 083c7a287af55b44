//! Where the samples of one shard lie.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::ops::Range;

use recordio::MAX_RECORD_LEN;
use storage::Object;

use super::grouping::{Archive, MAX_FIELDS};
use super::members::{self, BLOCK_LEN, Content, invalid};
use crate::source::fits_float32;

/// The headers and small fields around one image nearly always fit.
const SCAN_BUFFER_LEN: usize = 8192;

/// Stands for a `cls` that must be read from the shard: it is no number, or one that float32 does not hold.
pub(super) const LABEL_IN_SHARD: f32 = f32::INFINITY;

/// The members in a row among which a sample's image is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub start: u64,
    pub len: u32,
    /// The sample's `cls`, or NaN without one. In a table with folders, it is the number of the sample's.
    pub label: f32,
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        (self.start, self.len, self.label.to_bits()) == (other.start, other.len, other.label.to_bits())
    }
}

/// Members of a sample that lie elsewhere than its image, or that its links lead to.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Piece {
    pub sample: u64,
    pub span: Range<u64>,
}

#[derive(Debug, Default)]
pub(super) struct Table {
    pub places: Vec<Place>,
    /// In the order of their samples.
    pub pieces: Vec<Piece>,
    /// Those of all shards are kept in one place, so this is empty once they are open.
    pub fields: BTreeSet<String>,
    /// All folders of a shard that holds nothing but images, since those may be its classes.
    pub folders: Vec<String>,
    /// The number of keys that have no image.
    pub imageless: u64,
    /// Where the last member ends, or 0 if that is not known.
    pub end: u64,
}

impl Table {
    /// `goes_on` is asked at each member. Stopping is an error of the kind `Interrupted`.
    pub fn scan(shard: &Object, goes_on: &dyn Fn() -> bool) -> io::Result<Self> {
        let (members, end) = members::walk(shard.reader(0), shard.size(), SCAN_BUFFER_LEN, goes_on)?;
        // Only its end marker tells a whole shard from one that was cut between two members.
        if shard.size() < end + BLOCK_LEN {
            return Err(members::cut());
        }
        let archive = Archive::new(members);
        let mut table = Self { end, ..Self::default() };
        let mut samples = Vec::new();
        for group in archive.groups()? {
            match archive.image(&group)? {
                Some(image) => samples.push((image, group)),
                None => table.imageless += 1,
            }
        }
        samples.sort_unstable_by_key(|&(image, _)| image);
        table.places.reserve_exact(samples.len());
        for (image, group) in &samples {
            table.add(&archive, *image, group)?;
        }
        if samples.iter().flat_map(|(_, group)| group).all(|&place| archive.is_image(place)) {
            table.note_folders(&archive, samples.iter().map(|&(image, _)| image));
        }
        Ok(table)
    }

    fn add(&mut self, archive: &Archive, image: usize, group: &[usize]) -> io::Result<()> {
        // Litter between two members stays inside their span, so that a sample is mostly one read.
        let are_neighbours = |&before: &usize, &after: &usize| (before + 1..after).all(|place| !archive.is_data(place));
        let mut rows: Vec<_> = group.chunk_by(are_neighbours).map(|row| row[0]..=row[row.len() - 1]).collect();
        rows.sort_by_key(|row| !row.contains(&image));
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
        if len > MAX_RECORD_LEN as u64 {
            let key = archive.members[image].shown_key();
            return Err(invalid(format!("the sample {key:?} has {len} bytes, but the limit is 512 MiB")));
        }

        let label = archive.field(group, "cls").map_or(f32::NAN, |place| match archive.content(place) {
            &Content::File { class: Some(class), .. } if fits_float32(class as f64) && class.abs() < 1 << 53 => {
                class as f32
            }
            _ => LABEL_IN_SHARD,
        });
        let sample = self.places.len() as u64;
        self.places.push(Place { start: spans[0].start, len: (spans[0].end - spans[0].start) as u32, label });
        self.pieces.extend(spans[1..].iter().map(|span| Piece { sample, span: span.clone() }));
        for field in group.iter().map(|&place| &archive.members[place].field) {
            let can_be_stored = (1..256).contains(&field.len()) && !field.contains('\0');
            if can_be_stored && self.fields.len() < MAX_FIELDS && !self.fields.contains(field) {
                self.fields.insert(field.clone());
            }
        }
        Ok(())
    }

    fn note_folders(&mut self, archive: &Archive, images: impl Iterator<Item = usize>) {
        let mut numbers = HashMap::new();
        let mut number_of = |folder: String| {
            *numbers.entry(folder.replace('\0', "")).or_insert_with_key(|folder| {
                self.folders.push(folder.clone());
                self.folders.len() - 1
            })
        };
        for (place, image) in self.places.iter_mut().zip(images) {
            place.label = number_of(archive.members[image].folder()) as f32;
        }
        // An empty class folder keeps its number, as it does on a disk.
        for member in &archive.members {
            if matches!(member.content, Content::Folder) && !member.is_litter() {
                number_of(member.folder());
            }
        }
    }

    /// The parts of the shard that hold a sample, with its image's first.
    pub fn spans(&self, sample: usize) -> impl Iterator<Item = Range<u64>> + Clone {
        let Place { start, len, .. } = self.places[sample];
        let first = self.pieces.partition_point(|piece| piece.sample < sample as u64);
        let further = self.pieces[first..].iter().take_while(move |piece| piece.sample == sample as u64);
        std::iter::once(start..start + u64::from(len)).chain(further.map(|piece| piece.span.clone()))
    }

    pub fn has_the_samples_of(&self, other: &Self) -> bool {
        (&self.places, &self.pieces, &self.fields, &self.folders)
            == (&other.places, &other.pieces, &other.fields, &other.folders)
    }
}
