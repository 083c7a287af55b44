//! Which mask belongs to which image.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use crate::error::{Error, Result, require};
use crate::records::Records;
use crate::source::Source;

const OR_BY_POSITION: &str = "give masks_by=\"position\" if both are in the same order";

/// How masks are paired with their images.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MasksBy {
    /// By the [names](Source::names) of their files. Records that have no names in common go by their keys.
    #[default]
    Name,
    /// The first with the first, and so on.
    Position,
}

/// Which mask belongs to which image.
#[derive(Debug)]
pub struct Pairs {
    /// The mask of each image, unless they go by position.
    masks: Option<Vec<usize>>,
    /// The keys of records without an index are only positions, so their ids are compared when they are read.
    compares_ids: bool,
}

impl Pairs {
    /// It is an error if an image has no mask of its own.
    pub fn new(images: &dyn Source, masks: &dyn Source, by: MasksBy) -> Result<Self> {
        if by == MasksBy::Position {
            require(images.len() == masks.len(), || {
                format!("there are {} images, and {} masks to pair with them by position", images.len(), masks.len())
            })?;
            return Ok(Self { masks: None, compares_ids: false });
        }
        let names_of = |source: &dyn Source| source.names().map_err(|error| error.at(|| source.describe(0)));
        let both_records = Records::of(images).zip(Records::of(masks));
        let (unnamed, role) = match (names_of(images)?, names_of(masks)?) {
            (Some(image_names), Some(mask_names)) => {
                let named = Named::new(masks, &mask_names);
                if both_records.is_none() || image_names.iter().any(|name| !named.candidates(name).is_empty()) {
                    return Ok(Self { masks: Some(named.pair_with(images, &image_names)?), compares_ids: false });
                }
                (masks, "masks")
            }
            (None, _) => (images, "images"),
            (_, None) => (masks, "masks"),
        };
        match both_records {
            Some((images, masks)) => Ok(Self { masks: by_key(images, masks)?, compares_ids: true }),
            None => Err(Error::Invalid(format!(
                "masks are paired with their images by name, but the {role} have none, such as {}; {OR_BY_POSITION}",
                unnamed.describe(0)
            ))),
        }
    }

    /// The index of an image's mask.
    pub fn mask_of(&self, image: usize) -> usize {
        self.masks.as_ref().and_then(|masks| masks.get(image)).map_or(image, |&mask| mask)
    }

    /// Refuses an image and a mask whose ids say that they are no pair. Many writers leave the id at 0.
    pub fn check_ids(&self, image: u64, mask: u64) -> Result<()> {
        require(!self.compares_ids || image == mask || image == 0 || mask == 0, || {
            format!("this mask has the id {mask}, and its image the id {image}; {OR_BY_POSITION}")
        })
    }
}

/// `None` if the keys are the same throughout, which they may be even if files repeat them.
fn by_key(images: &Records, masks: &Records) -> Result<Option<Vec<usize>>> {
    let keys = |records: &Records| Vec::from_iter(records.reader().index().iter().map(|(key, _)| key.to_string()));
    let image_keys = keys(images);
    let mask_keys = keys(masks);
    if image_keys == mask_keys {
        return Ok(None);
    }
    let places: HashMap<_, _> = mask_keys.iter().zip(0..).collect();
    require(places.len() == mask_keys.len(), || {
        format!("records are paired with their masks by key, but the masks' keys repeat; {OR_BY_POSITION}")
    })?;
    let mut taken = HashSet::new();
    let mask_of = |(image, key): (usize, &String)| match places.get(key) {
        Some(&mask) if taken.insert(mask) => Ok(mask),
        _ => Err(Error::Invalid(format!(
            "{} has no mask of its own key among the {}; {OR_BY_POSITION}",
            images.describe(image),
            masks.len()
        ))),
    };
    image_keys.iter().enumerate().map(mask_of).collect::<Result<_>>().map(Some)
}

/// Masks by their whole names, and by the last one and two parts of those.
struct Named<'a> {
    masks: &'a dyn Source,
    names: &'a [String],
    by_name: HashMap<&'a str, Vec<usize>>,
    by_end: HashMap<&'a str, Vec<usize>>,
}

/// A name, and what is left of it without its first folder, without its first two, and so on.
fn ends(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    std::iter::once(name).chain(name.match_indices('/').map(|(slash, _)| &name[slash + 1..]))
}

/// The name of the folder that a file lies in.
fn folder(name: &str) -> Option<&str> {
    name.rsplit('/').nth(1)
}

impl<'a> Named<'a> {
    fn new(masks: &'a dyn Source, names: &'a [String]) -> Self {
        let mut named = Self { masks, names, by_name: HashMap::new(), by_end: HashMap::new() };
        for (mask, name) in names.iter().enumerate() {
            // A list may name a file twice.
            let namesakes = named.by_name.entry(name).or_default();
            if namesakes.first().is_some_and(|&first| masks.describe(first) == masks.describe(mask)) {
                continue;
            }
            namesakes.push(mask);
            ends(name).rev().take(2).for_each(|end| named.by_end.entry(end).or_default().push(mask));
        }
        named
    }

    /// The more of its folders a mask shares with an image, the better it fits, since a stem may repeat among folders.
    fn candidates(&self, image: &str) -> &[usize] {
        let fitting = ends(image).find_map(|end| self.by_name.get(end).or(self.by_end.get(end)));
        fitting.map_or(&[], Vec::as_slice)
    }

    fn pair_with(&self, images: &dyn Source, image_names: &[String]) -> Result<Vec<usize>> {
        // Shards and their like may repeat their names, and then only the same order tells.
        if image_names == self.names {
            return Ok((0..image_names.len()).collect());
        }
        let image_folders: HashSet<_> = image_names.iter().filter_map(|name| folder(name)).collect();
        let mut owners = HashMap::new();
        let mut mask_of = |(image, name): (usize, &String)| {
            let refusal = |why: String| Error::Invalid(format!("{} {why}", images.describe(image)));
            let mask = match self.candidates(name) {
                &[mask] => mask,
                &[first, second, ..] => {
                    let [first, second] = [first, second].map(|mask| self.masks.describe(mask));
                    return Err(refusal(format!("could have the mask {first} or {second}")));
                }
                [] => {
                    let stem = ends(name).next_back().unwrap_or(name);
                    let count = self.names.len();
                    let first = self.masks.describe(0);
                    let why = format!("has no mask: none of the {count} is named {stem}.*, and the first is {first}");
                    return Err(refusal(format!("{why}; {OR_BY_POSITION}")));
                }
            };
            let mask_folder = folder(&self.names[mask]);
            let is_of_other_folder =
                mask_folder != folder(name) && mask_folder.is_some_and(|it| image_folders.contains(it));
            if is_of_other_folder || image_names[*owners.entry(mask).or_insert(image)] != *name {
                let mask = self.masks.describe(mask);
                return Err(refusal(format!("has no mask of its own: {mask} goes with an image of another folder")));
            }
            Ok(mask)
        };
        image_names.iter().enumerate().map(&mut mask_of).collect()
    }
}
