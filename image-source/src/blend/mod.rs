//! Several sources as one.

mod labels;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use dataloader::Coming;
use dataloader::sampler::fingerprint;

use crate::error::{Error, Result, require};
use crate::label::{EncodedImage, Label, LabelKind};
use crate::source::{Blocks, ExtraForm, SeekPaths, Source, extra_of};
use labels::JoinedLabels;

/// The blocks of a set that has none of its own, beside one that has.
const PLAIN_BLOCK_LEN: usize = 32;

/// Sources of any kinds, whose indices follow each other.
///
/// Classes are joined by name. If no set names its classes, they keep their numbers. There are no labels if a set has
/// none, or if only some sets name theirs. An extra must be in every set.
pub struct Blend {
    sets: Vec<Arc<dyn Source>>,
    /// One more than there are sets.
    starts: Vec<usize>,
    /// The number of each set's first file, among the `seek_paths` of all.
    first_files: Vec<usize>,
    seek_paths: SeekPaths,
    labels: JoinedLabels,
}

impl Blend {
    /// There must be at least one set.
    pub fn new(sets: Vec<Arc<dyn Source>>) -> Result<Self> {
        require(!sets.is_empty(), || "a blend needs at least one set".to_owned())?;
        let mut starts = vec![0];
        let mut first_files = Vec::new();
        let mut seek_paths = SeekPaths::default();
        for set in &sets {
            starts.push(starts[starts.len() - 1] + set.len());
            first_files.push(seek_paths.paths.len());
            let own = set.seek_paths();
            if !own.paths.is_empty() {
                seek_paths.storage = own.storage;
                seek_paths.paths.extend(own.paths);
            }
        }
        Ok(Self { labels: JoinedLabels::of(&sets)?, sets, starts, first_files, seek_paths })
    }

    /// A source as what it is, if it is of this type.
    pub fn of(source: &dyn Source) -> Option<&Self> {
        (source as &dyn Any).downcast_ref()
    }

    /// In the order of their indices.
    pub fn sets(&self) -> &[Arc<dyn Source>] {
        &self.sets
    }

    /// The number of the set that holds an image. An index past the end goes to the last.
    pub fn set_of(&self, index: usize) -> usize {
        self.starts[1..self.sets.len()].partition_point(|&start| start <= index)
    }

    /// An image's set, and its index in that.
    fn locate(&self, index: usize) -> (&dyn Source, usize) {
        let set = self.set_of(index);
        (&*self.sets[set], index - self.starts[set])
    }

    /// The number of each set that a range touches, and its own indices in that.
    fn parts(&self, indices: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let part = move |(set, bounds): (usize, &[usize])| {
            let own = |index: usize| index.clamp(bounds[0], bounds[1]) - bounds[0];
            (set, own(indices.start)..own(indices.end))
        };
        self.starts.windows(2).enumerate().map(part).filter(|(_, own)| !own.is_empty())
    }

    /// Where only some sets have an extra as JSON, their strings come as the text that the others have.
    fn in_common_form(&self, set: &dyn Source, name: &str, content: Vec<u8>) -> Vec<u8> {
        let is_quoted = set.extra_form(name) == ExtraForm::Json && self.extra_form(name) != ExtraForm::Json;
        let text = is_quoted.then(|| serde_json::from_slice::<String>(&content).ok()).flatten();
        text.map_or(content, String::into_bytes)
    }
}

impl Source for Blend {
    fn len(&self) -> usize {
        self.starts[self.sets.len()]
    }

    fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> Result<EncodedImage<'a>> {
        let (set, own) = self.locate(index);
        let image = set.read(own, buffer)?;
        let label =
            self.labels.joined(self.set_of(index), image.label).map_err(|error| error.at(|| self.describe(index)))?;
        Ok(EncodedImage { label, ..image })
    }

    fn read_start<'a>(&'a self, index: usize, len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let (set, own) = self.locate(index);
        set.read_start(own, len, buffer)
    }

    fn label(&self, index: usize) -> Result<Option<Label>> {
        let (set, own) = self.locate(index);
        self.labels.joined(self.set_of(index), set.label(own)?)
    }

    fn whole_label(&self, index: usize) -> Result<Option<Label>> {
        let (set, own) = self.locate(index);
        self.labels.joined(self.set_of(index), set.whole_label(own)?)
    }

    fn labels(&self, indices: Range<usize>) -> Vec<Result<Option<Label>>> {
        let of_part = |(set, own): (usize, _)| {
            self.sets[set].labels(own).into_iter().map(move |label| self.labels.joined(set, label?))
        };
        self.parts(indices).flat_map(of_part).collect()
    }

    fn label_kind(&self) -> LabelKind {
        self.labels.kind.clone()
    }

    fn classes(&self) -> &[String] {
        &self.labels.names
    }

    fn names(&self) -> Result<Option<Vec<String>>> {
        let names: Option<Vec<_>> = self.sets.iter().map(|set| set.names()).collect::<Result<_>>()?;
        Ok(names.map(|names| names.concat()))
    }

    fn describe(&self, index: usize) -> String {
        let (set, own) = self.locate(index);
        format!("{} (set {})", set.describe(own), self.set_of(index))
    }

    fn fingerprint(&self) -> u64 {
        fingerprint(self.sets.iter().flat_map(|set| [set.len() as u64, set.fingerprint()]))
    }

    fn revision(&self) -> u64 {
        fingerprint(self.sets.iter().map(|set| set.revision()))
    }

    fn images_key(&self, indices: Range<usize>) -> Option<u64> {
        let keys: Option<Vec<_>> = self.parts(indices).map(|(set, own)| self.sets[set].images_key(own)).collect();
        keys.map(fingerprint)
    }

    fn seek_paths(&self) -> SeekPaths {
        self.seek_paths.clone()
    }

    fn file_of(&self, index: usize) -> Option<usize> {
        let (set, own) = self.locate(index);
        Some(self.first_files[self.set_of(index)] + set.file_of(own)?)
    }

    fn may_change(&self) -> bool {
        self.sets.iter().any(|set| set.may_change())
    }

    fn will_need(&self, index: usize) {
        let (set, own) = self.locate(index);
        set.will_need(own);
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        let mut by_set = vec![Vec::new(); self.sets.len()];
        indices.iter().for_each(|&index| by_set[self.set_of(index)].push(self.locate(index).1));
        <dyn Coming>::joined(self.sets.iter().zip(by_set).map(|(set, own)| set.announce(&own)))
    }

    fn blocks(&self) -> Option<Blocks> {
        let own: Vec<_> = self.sets.iter().map(|set| set.blocks()).collect();
        let mut joined = Blocks {
            starts: Vec::new(),
            mixed_len: own.iter().flatten().map(|blocks| blocks.mixed_len).min()?,
            are_remote: own.iter().flatten().any(|blocks| blocks.are_remote),
            are_all_kept: own.iter().flatten().all(|blocks| blocks.are_all_kept),
        };
        for ((blocks, set), first) in own.into_iter().zip(&self.sets).zip(&self.starts) {
            let starts =
                blocks.map_or_else(|| (0..set.len()).step_by(PLAIN_BLOCK_LEN).collect(), |blocks| blocks.starts);
            joined.starts.extend(starts.into_iter().map(|start| first + start));
        }
        Some(joined)
    }

    fn extras(&self) -> Vec<String> {
        let offered: Vec<_> = self.sets.iter().map(|set| set.extras()).collect();
        offered[0].iter().filter(|name| offered.iter().all(|own| own.contains(name))).cloned().collect()
    }

    fn check_extra(&self, name: &str) -> Result<()> {
        let check = |(number, set): (usize, &Arc<dyn Source>)| {
            set.check_extra(name).map_err(|error| Error::Invalid(format!("in set {number}, {error}")))
        };
        self.sets.iter().enumerate().try_for_each(check)
    }

    fn extra_form(&self, name: &str) -> ExtraForm {
        let first = self.sets[0].extra_form(name);
        if self.sets.iter().all(|set| set.extra_form(name) == first) { first } else { ExtraForm::Text }
    }

    fn extra(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<()> {
        let (set, own) = self.locate(index);
        let content = extra_of(set, own, name)?;
        let is_missing =
            set.extra_form(name) == ExtraForm::Json && self.extra_form(name) == ExtraForm::Text && content == b"null";
        if is_missing {
            return Err(Error::Image { place: self.describe(index), cause: format!("it has no {name:?}").into() });
        }
        out.extend(self.in_common_form(set, name, content));
        Ok(())
    }

    fn extra_of_each(&self, indices: Range<usize>, name: &str) -> Vec<Result<Vec<u8>>> {
        let of_part = |(set, own): (usize, _)| {
            let set = &*self.sets[set];
            set.extra_of_each(own, name).into_iter().map(move |content| Ok(self.in_common_form(set, name, content?)))
        };
        self.parts(indices).flat_map(of_part).collect()
    }

    fn extra_image(&self, index: usize, name: &str, out: &mut Vec<u8>) -> Result<()> {
        let (set, own) = self.locate(index);
        set.extra_image(own, name, out)
    }
}
