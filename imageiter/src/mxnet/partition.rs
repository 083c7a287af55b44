//! The records that one iterator reads: its files, its part of them, and its labels.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dataloader::sampler::{Order, Sampler, fingerprint};
use image_source::{EncodedImage, Label, Records, SeekPaths, Source};
use recordio::Reader;

use super::params::{Iter, Params};
use crate::error::{Result, require};

pub(super) struct Partition {
    records: Records,
    /// The indices of the part's records, by offset.
    order: Order,
    len: usize,
    fingerprint: u64,
    /// The path of `path_imglist`, and its labels by id.
    list: Option<(String, HashMap<u64, Label>)>,
}

impl Partition {
    pub fn open(params: &Params, iter: Iter) -> Result<Self> {
        let Params { path_imgrec, path_imgidx, path_imglist, num_parts, part_index, .. } = params;
        require(!path_imgrec.is_empty(), || "path_imgrec is required".to_owned())?;
        require(part_index < num_parts, || format!("part_index is {part_index}, but num_parts is {num_parts}"))?;
        let options = if path_imgidx.is_empty() {
            Reader::options().ignore_index()
        } else {
            Reader::options().index(local(path_imgidx))
        };
        let records = Records::as_stored(Arc::new(
            options.images_only().open(path_imgrec.split(';').filter(|item| !item.is_empty()).flat_map(expand))?,
        ));

        let offsets = records.reader().index().offsets();
        let total = records.reader().size();
        let by_offset = if offsets.is_sorted() { Sampler::sequential(offsets.len()) } else { Sampler::sorted(offsets) }
            .order(0, 0)?;
        let bound = |part: usize| match path_imgidx.is_empty() {
            true => offsets.partition_point(|&offset| {
                offset < (part as u64).saturating_mul(total.div_ceil(*num_parts as u64).next_multiple_of(4))
            }),
            false => part.saturating_mul(offsets.len().div_ceil(*num_parts)).min(offsets.len()),
        };
        let positions = bound(*part_index)..bound(part_index + 1);
        let len = positions.len();
        let fingerprint = fingerprint([records.fingerprint(), positions.start as u64]);
        let sampler = if offsets.is_sorted() {
            Sampler::range(positions)
        } else {
            Sampler::subset(positions.filter_map(|at| by_offset.get(at)).collect())
        };

        let width = params
            .label_width
            .or((iter == Iter::Classification).then_some(1))
            .and_then(|width| usize::try_from(width).ok());
        let labels = |entry: recordio::ListEntry| {
            (entry.id, Label::Numbers(entry.labels.into_iter().take(width.unwrap_or(usize::MAX)).collect()))
        };
        let list = (!path_imglist.is_empty()).then(|| recordio::read_list(local(path_imglist))).transpose()?;
        let list_name = storage::shown(path_imglist.as_ref()).display().to_string();
        let list = list.map(|entries| (list_name, entries.into_iter().map(labels).collect()));
        Ok(Self { order: sampler.order(0, 0)?, len, fingerprint, records, list })
    }

    pub fn mean_record_len(&self) -> usize {
        (self.records.reader().size() / self.records.len().max(1) as u64).max(1) as usize
    }

    fn record(&self, index: usize) -> usize {
        self.order.get(index).unwrap_or(usize::MAX)
    }

    /// The list's, if there is one. MXNet's batches always have labels, so a record without one gives NaN.
    fn relabelled(
        &self,
        index: usize,
        id: impl FnOnce() -> recordio::Result<u64>,
        own: Option<Label>,
    ) -> image_source::Result<Option<Label>> {
        let Some((path, labels)) = &self.list else { return Ok(own.or(Some(Label::Number(f64::NAN)))) };
        let id = id()?;
        let listed =
            labels.get(&id).ok_or_else(|| format!("{}: its id {id} is not in {path}", self.describe(index)))?;
        Ok(Some(listed.clone()))
    }

    fn id(&self, index: usize) -> recordio::Result<u64> {
        Ok(self.records.reader().header(self.record(index))?.id)
    }
}

impl Source for Partition {
    fn len(&self) -> usize {
        self.len
    }

    fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> image_source::Result<EncodedImage<'a>> {
        let EncodedImage { id, label, bytes } = self.records.read(self.record(index), buffer)?;
        Ok(EncodedImage { id, label: self.relabelled(index, || Ok(id), label)?, bytes })
    }

    fn label(&self, index: usize) -> image_source::Result<Option<Label>> {
        self.relabelled(index, || self.id(index), self.records.label(self.record(index))?)
    }

    fn whole_label(&self, index: usize) -> image_source::Result<Option<Label>> {
        self.relabelled(index, || self.id(index), self.records.whole_label(self.record(index))?)
    }

    fn describe(&self, index: usize) -> String {
        self.records.describe(self.record(index))
    }

    fn revision(&self) -> u64 {
        self.records.revision()
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    fn seek_paths(&self) -> SeekPaths {
        self.records.seek_paths()
    }

    fn file_of(&self, index: usize) -> Option<usize> {
        self.records.file_of(self.record(index))
    }

    fn extras(&self) -> Vec<String> {
        self.records.extras()
    }

    fn extra(&self, index: usize, name: &str, out: &mut Vec<u8>) -> image_source::Result<()> {
        self.records.extra(self.record(index), name, out)
    }

    fn will_need(&self, index: usize) {
        self.records.will_need(self.record(index));
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn dataloader::Coming>> {
        self.records.announce(&indices.iter().map(|&index| self.record(index)).collect::<Vec<_>>())
    }
}

fn local(uri: &str) -> &str {
    uri.strip_prefix("file://").unwrap_or(uri)
}

/// MXNet takes a name that is no file for a regular expression. One that matches nothing is left to the reader, as a glob.
fn expand(item: &str) -> Vec<PathBuf> {
    let item = local(item);
    let matches = item.rsplit_once('/').filter(|_| !Path::new(item).exists()).and_then(|(folder, pattern)| {
        let pattern = regex_lite::Regex::new(&format!("^(?:{pattern})$")).ok()?;
        let files = std::fs::read_dir(format!("{folder}/")).ok()?.filter_map(Result::ok);
        let mut files: Vec<_> = files
            .filter(|file| {
                !storage::is_litter(&file.file_name()) && pattern.is_match(&file.file_name().to_string_lossy())
            })
            .map(|file| file.path())
            .collect();
        files.retain(|file| {
            !file
                .extension()
                .is_some_and(|extension| ["idx", "lst", "seek", "classes"].iter().any(|beside| extension == *beside))
        });
        files.sort();
        files = storage::without_held_out(&files);
        (!files.is_empty()).then_some(files)
    });
    matches.unwrap_or_else(|| vec![item.into()])
}
