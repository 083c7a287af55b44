//! Where the samples of some shards have their labels.

use std::collections::{BTreeSet, HashMap};

use tar_shards::{Shard, last_extension};

use crate::error::{Error, Result};
use crate::splits;

#[derive(Debug)]
pub(crate) enum Labelling {
    /// A field holds a whole number.
    Field(String),
    /// The class folders that the images lie in, and for each shard the class of each of its folders.
    Folders { names: Vec<String>, classes: Vec<Vec<u32>> },
    /// What was looked for, and what is there.
    Missing(String),
}

impl Labelling {
    pub fn find(shards: &[Shard], fields: &BTreeSet<String>, chosen: Option<&str>) -> Result<Self> {
        if let Some(chosen) = chosen.map(str::to_lowercase) {
            return match fields.contains(&chosen) {
                true => Ok(Self::Field(chosen)),
                false => {
                    Err(Error::Invalid(format!("the label is to be in {chosen:?}, but the fields are {fields:?}")))
                }
            };
        }
        if fields.contains("cls") {
            return Ok(Self::Field("cls".to_owned()));
        }
        let of_classes: Vec<_> = fields.iter().filter(|field| last_extension(field) == "cls").collect();
        if let [only] = of_classes[..] {
            return Ok(Self::Field(only.clone()));
        }
        Ok(Self::of_folders(shards).unwrap_or_else(|| {
            Self::Missing(format!(
                "the shards have no class folders and no one field cls, but the fields {fields:?}; label_column names \
                 one that holds a whole number"
            ))
        }))
    }

    /// The classes are the folders in the deepest one that holds all images.
    fn of_folders(shards: &[Shard]) -> Option<Self> {
        if shards.iter().any(|shard| shard.folders().is_empty() && shard.len() > 0) {
            return None;
        }
        let mut filled = BTreeSet::new();
        for shard in shards {
            let folders = (0..shard.len()).filter_map(|sample| shard.folder_of(sample));
            filled.extend(folders.map(|folder| shard.folders()[folder].as_str()));
        }
        let mut root: Vec<_> = filled.first()?.split('/').collect();
        for folder in &filled {
            root.truncate(root.iter().zip(folder.split('/')).take_while(|&(&ours, theirs)| ours == theirs).count());
        }
        let class_of = |folder| class_under(&root, folder);
        let filled: BTreeSet<_> = filled.into_iter().map(class_of).collect::<Option<_>>()?;
        let filled = Vec::from_iter(filled);
        if splits::are_splits(&filled) {
            return Some(Self::Missing(format!("the folders in the shards are the splits {filled:?}, and no classes")));
        }

        let all_folders = || shards.iter().flat_map(Shard::folders);
        let names: BTreeSet<_> = all_folders().filter_map(|folder| class_of(folder)).collect();
        let numbers: HashMap<_, _> = names.iter().copied().zip(0..).collect();
        let number_of = |folder| class_of(folder).map_or(u32::MAX, |name| numbers[name]);
        let classes =
            shards.iter().map(|shard| shard.folders().iter().map(|folder| number_of(folder)).collect()).collect();
        Some(Self::Folders { names: names.into_iter().map(str::to_owned).collect(), classes })
    }
}

fn class_under<'a>(root: &[&str], folder: &'a str) -> Option<&'a str> {
    let mut names = folder.split('/');
    let is_under = root.iter().all(|&name| names.next() == Some(name));
    names.next().filter(|name| is_under && !name.is_empty() && !name.starts_with('.'))
}
