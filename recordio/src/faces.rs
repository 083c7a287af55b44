use std::ops::Range;

use crate::index::{self, KeyBy};
use crate::{Error, Header, Key, Label, Reader, Result};

/// From here on, float32 rounds some integers.
const EXACT_BELOW: i64 = 1 << 24;

/// The layout of an InsightFace file.
///
/// Key 0 has no image, and its label is the range of the identity keys. Keys from 1 up to those are images, whose first
/// label is the class. Each identity record has no image either, and its label is the range of one person's images.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Faces {
    /// The keys of the images.
    pub images: Range<i64>,
    /// The keys of the identity records.
    pub identities: Range<i64>,
}

impl Faces {
    /// Recognises the layout in a reader of one file, wherever key 0 lies. It reads a few records.
    pub fn detect(reader: &Reader) -> Option<Self> {
        // A plain search spares the files that are not of faces a lookup table.
        let zero = reader.index().iter().rposition(|(key, _)| key == Key::Int(0))?;
        let [first, end] = bounds(reader, zero).filter(|&[first, _]| first >= 1.0)?;
        let has_image = |key: i64| {
            let mut buffer = Vec::new();
            let record = reader.read(reader.index().find(key)?, &mut buffer).ok()?;
            Header::unpack(record).ok().map(|(_, image)| !image.is_empty())
        };
        if first > 1.0 && has_image(1) == Some(false) {
            return None;
        }
        let exact = |stored: f32, is_inside: &dyn Fn(i64) -> bool| {
            candidates(stored).rfind(|&end| is_inside(end - 1)).unwrap_or(stored as i64)
        };
        let first = exact(first, &|key| has_image(key) == Some(true));
        let end = exact(end, &|key| reader.index().find(key).is_some()).max(first);
        Some(Self { images: 1..first, identities: first..end })
    }

    /// The image keys of each identity that the index lists.
    ///
    /// It reads one record for each. Past 2^24, where the stored bounds are rounded, it also reads the classes of the
    /// images around each bound.
    pub fn groups(&self, reader: &Reader) -> Result<Vec<Range<i64>>> {
        let class = |key: i64| Some(*reader.header(reader.index().find(key)?).ok()?.label.values().first()?);
        let mut listed: Vec<(i64, usize)> = Vec::new();
        for (line, (key, _)) in reader.index().iter().enumerate() {
            if let Key::Int(key) = key
                && self.identities.contains(&key)
            {
                listed.push((key, line));
            }
        }
        listed.sort_unstable();
        let mut groups: Vec<Range<i64>> = Vec::with_capacity(listed.len());
        for (_, line) in listed {
            let Some([first, end]) = bounds(reader, line) else {
                reader.header(line)?;
                return Err(Error::Invalid(format!("{}: not an identity record", reader.location(line)?)));
            };
            let start =
                groups.last().map(|before| before.end).filter(|&after| after as f32 == first).unwrap_or(first as i64);
            let ends_here = |&key: &i64| key > start && (key >= self.images.end || class(key) != class(start));
            let end =
                if (end as i64) < EXACT_BELOW { None } else { candidates(end).find(ends_here) }.unwrap_or(end as i64);
            groups.push(start..end);
        }
        Ok(groups)
    }
}

impl Reader {
    pub(crate) fn into_images(mut self) -> Self {
        let Some(Faces { images, .. }) = Faces::detect(&self) else { return self };
        self.index = self.index.filtered(|key| matches!(key, Key::Int(key) if images.contains(key)));
        self.has_faces = true;
        self.files.iter_mut().for_each(|file| file.is_wholly_listed = false);
        self
    }

    /// With no `.idx`, the keys of an InsightFace file are the ids in its headers. Its first or last record shows it.
    pub(crate) fn restore_face_keys(&mut self) {
        if [0, self.len().saturating_sub(1)].iter().any(|&index| bounds(self, index).is_some())
            && let Ok(by_id) = index::scan(&self.files[0], KeyBy::HeaderId, 0, storage::Progress::NONE)
        {
            let by_position = std::mem::replace(&mut self.index, by_id);
            if Faces::detect(self).is_none() {
                self.index = by_position;
            }
        }
    }
}

/// The label of a record that has no image and holds a range of keys.
fn bounds(reader: &Reader, index: usize) -> Option<[f32; 2]> {
    let Label::Vector(label) = reader.header(index).ok()?.label else { return None };
    let [first, end] = label.try_into().ok()?;
    let is_range = 0.0 <= first && first <= end && end <= u32::MAX as f32 && first.fract() == 0.0 && end.fract() == 0.0;
    (is_range && Header::unpack(reader.read(index, &mut Vec::new()).ok()?).ok()?.1.is_empty()).then_some([first, end])
}

/// The integers that float32 stores as this value.
fn candidates(stored: f32) -> impl DoubleEndedIterator<Item = i64> {
    (stored.next_down() as i64..=stored.next_up() as i64).filter(move |&value| value as f32 == stored)
}
