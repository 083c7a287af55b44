//! The size of every image, from its header or from the source's own record of it.

use std::ops::Range;

use dataloader::sampler::fingerprint;
use disk_cache::DiskCache;
use image_decode::Decoder;
use image_source::probing::unless_bad;
use image_source::stretches::Stretches;
use image_source::{Error, Result, Source};
use pixels::Size;
use serde_json::Value;
use storage::Progress;

use super::Shapes;

/// The images that one thread takes at a time, and that one entry of the store holds.
const STRETCH_LEN: usize = 256;

/// Keeps these keys apart from others in the store. A change to what is stored needs another.
const IN_STORE: u64 = u64::from_le_bytes(*b"sizes001");

/// Most headers fit the first. A camera's, with its thumbnail, fits the second.
const HEADER_LENS: [usize; 2] = [2 << 10, 96 << 10];

/// Threads that wait for a server need no core.
const THREADS_FOR_A_SERVER: usize = 32;

/// The field of a shard that may hold the sizes.
const JSON: &str = "json";

/// Width and height. Both are 0 for an image that is bad, which is reported in its turn.
type Sides = [u32; 2];

pub(crate) struct Sizing<'a> {
    pub source: &'a dyn Source,
    pub decoder: Decoder,
    /// Of the height and of the width.
    pub columns: Option<&'a (String, String)>,
    pub store: Option<DiskCache>,
    pub threads: usize,
}

impl Sizing<'_> {
    /// The place of each image's shape.
    pub fn shape_of_each(&self, shapes: &Shapes, progress: Progress<'_>) -> Result<Vec<u16>> {
        let source = self.source;
        let mut places = vec![0; source.len()];
        let is_in_json = self.columns.map(|names| self.is_in_json(names)).transpose()?;
        if shapes.sizes().len() == 1 {
            return Ok(places);
        }
        let is_remote = !source.may_change() && source.announce(&[]).is_some();
        let threads = if is_remote { THREADS_FOR_A_SERVER } else { self.threads };
        let stretches = Stretches { len: STRETCH_LEN, threads, are_shared: self.store.is_some() };
        stretches.fill(&mut places, progress, |start, places| {
            let indices = start..start + places.len();
            let sides = self.of_stretch(indices, is_in_json)?;
            for (place, [width, height]) in places.iter_mut().zip(sides).filter(|(_, sides)| *sides != [0; 2]) {
                *place = shapes.nearest(Size::new(width as usize, height as usize));
            }
            Ok(())
        })?;
        Ok(places)
    }

    /// Whether the names are keys of a shard's JSON, and not columns.
    fn is_in_json(&self, (height, width): &(String, String)) -> Result<bool> {
        let as_columns = self.source.check_extra(height).and_then(|()| self.source.check_extra(width));
        let Err(refusal) = as_columns else { return Ok(false) };
        let has_both = |sides: Sides| sides != [0; 2];
        let first = 0..self.source.len().min(STRETCH_LEN);
        if self.source.check_extra(JSON).is_ok() && self.named(first, true)?.into_iter().any(has_both) {
            return Ok(true);
        }
        Err(Error::Invalid(format!("size_columns names no two columns, nor keys of a field {JSON}: {refusal}")))
    }

    fn of_stretch(&self, indices: Range<usize>, is_in_json: Option<bool>) -> Result<Vec<Sides>> {
        // A sequence then hands over many items at once.
        let wants_items = self.source.may_change() && is_in_json.is_none();
        let _items = wants_items.then(|| self.source.announce(&Vec::from_iter(indices.clone())));
        // The key covers a shard's JSON, but perhaps not a column, and reading that again is quick.
        let is_kept = is_in_json != Some(false);
        let store = self.store.as_ref().filter(|_| is_kept);
        let key = store.and_then(|_| self.source.images_key(indices.clone())).map(|images| self.key(images));

        let mut stored = Vec::new();
        let vacancy = store.zip(key).and_then(|(store, key)| store.get(key, &mut stored).err());
        let side = |bytes: &[u8; 4]| u32::from_le_bytes(*bytes);
        let mut sides: Vec<Sides> =
            stored.as_chunks().0.as_chunks().0.iter().map(|pair: &[_; 2]| pair.each_ref().map(side)).collect();
        if sides.len() != indices.len() {
            sides = is_in_json.map_or(Ok(vec![[0; 2]; indices.len()]), |it| self.named(indices.clone(), it))?;
        }
        // A failure may have passed, so it is not taken from the store.
        let mut buffer = Vec::new();
        for (index, sides) in indices.zip(&mut sides).filter(|(_, sides)| **sides == [0; 2]) {
            let size = self.of_header(index, &mut buffer)?.unwrap_or_default();
            *sides = [size.width, size.height].map(|side| u32::try_from(side).unwrap_or(u32::MAX));
        }
        if let Some(vacancy) = vacancy {
            let _ = vacancy.fill(&Vec::from_iter(sides.as_flattened().iter().flat_map(|side| side.to_le_bytes())));
        }
        Ok(sides)
    }

    fn key(&self, images: u64) -> u64 {
        let names = self.columns.into_iter().flat_map(|(height, width)| height.bytes().chain([0]).chain(width.bytes()));
        let turns = self.decoder.exif != Some(false);
        fingerprint([IN_STORE, images, turns.into()].into_iter().chain(names.map(u64::from)))
    }

    fn of_header(&self, index: usize, buffer: &mut Vec<u8>) -> Result<Option<Size>> {
        for len in HEADER_LENS {
            let Some(start) = unless_bad(self.source.read_start(index, len, buffer))? else { return Ok(None) };
            if let Some(size) = self.decoder.size_from_start(start) {
                return Ok(Some(size));
            }
        }
        Ok(unless_bad(self.source.read(index, buffer))?.and_then(|image| self.decoder.size(image.bytes).ok()))
    }

    /// An image whose record lacks a side gets none, and so that of its header.
    fn named(&self, indices: Range<usize>, is_in_json: bool) -> Result<Vec<Sides>> {
        let Some((height, width)) = self.columns else { return Ok(Vec::new()) };
        let values = |name: &str| -> Result<Vec<Value>> {
            let parsed = |content| {
                Ok(unless_bad(content)?.and_then(|it: Vec<u8>| serde_json::from_slice(&it).ok()).unwrap_or_default())
            };
            self.source.extra_of_each(indices.clone(), name).into_iter().map(parsed).collect()
        };
        let side = |value: &Value| value.as_f64().map(|side| side as u32).filter(|&side| side > 0);
        let sides = |width: &Value, height: &Value| side(width).zip(side(height)).map_or([0; 2], Sides::from);
        Ok(match is_in_json {
            true => values(JSON)?.iter().map(|fields| sides(&fields[width], &fields[height])).collect(),
            false => values(width)?.iter().zip(&values(height)?).map(|(width, height)| sides(width, height)).collect(),
        })
    }
}
