//! Record files that were packed together are a set, and each set numbers its classes from 0.

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::ops::Range;
use std::path::{Path, PathBuf};

use recordio::Reader;

use crate::class_names;
use crate::error::{Error, Result};

/// Images in a row that come from one file.
pub(crate) struct Stretch {
    pub indices: Range<usize>,
    /// Counts the files, with those that were packed together as one.
    pub set: usize,
}

#[derive(Debug)]
pub(crate) struct ClassSet {
    /// The first of its files, as messages may show it.
    pub file: PathBuf,
    /// It is empty without a `.classes` file.
    pub names: Vec<String>,
    /// Whether the open files hold all that it trains on.
    pub is_whole: bool,
    /// For each of its classes, the number in the names of all sets. It is `None` where that is its own.
    pub joined: Option<Vec<u32>>,
}

#[derive(Debug, Default)]
pub(crate) struct ClassSets {
    pub sets: Vec<ClassSet>,
    set_of_file: Vec<usize>,
    /// Those of all sets together. There are none unless each set has names.
    pub names: Vec<String>,
    /// Why sets that name their classes differently could not be joined.
    pub conflict: Option<String>,
}

impl ClassSets {
    pub fn of(reader: &Reader) -> Result<Self> {
        let storage = reader.storage();
        let recs: Vec<_> = reader.addresses().map(Path::to_owned).collect();
        let Ok(name_files) =
            storage::for_each_path(&recs, |rec| Ok::<_, Infallible>(class_names::path_for(storage, rec)));

        let mut lists = HashMap::new();
        for file in &name_files {
            if !lists.contains_key(file) {
                lists.insert(file, class_names::read(storage, file)?);
            }
        }
        // A shard or a validation part with other names than its set's was packed by itself.
        let mut members = Vec::<(&Vec<String>, Vec<&Path>)>::new();
        let mut sets_by_name = HashMap::<_, Vec<usize>>::new();
        let mut all = Self::default();
        for (rec, name_file) in recs.iter().zip(&name_files) {
            let names = &lists[name_file];
            let set_name = class_names::path_for_set(rec).unwrap_or_else(|| storage::beside(rec, "classes"));
            let namesakes = sets_by_name.entry(set_name).or_default();
            let has_these_names = |&set: &usize| std::ptr::eq(members[set].0, names) || members[set].0 == names;
            let set = namesakes.iter().copied().find(has_these_names).unwrap_or(members.len());
            if set == members.len() {
                namesakes.push(set);
                members.push((names, Vec::new()));
            }
            members[set].1.push(rec);
            all.set_of_file.push(set);
        }
        for (names, files) in members {
            let is_whole = class_names::are_whole_set(&files);
            all.sets.push(ClassSet { file: storage::shown(files[0]), names: names.clone(), is_whole, joined: None });
        }
        all.conflict = all.join().err();
        Ok(all)
    }

    /// Gives each name one number: that of a set which has all names, or else its place among them all, sorted.
    fn join(&mut self) -> Result<(), String> {
        let named: Vec<_> = self.sets.iter().filter(|set| !set.names.is_empty()).collect();
        let Some(largest) = named.iter().rev().max_by_key(|set| set.names.len()) else { return Ok(()) };
        let agrees =
            |set: &ClassSet| set.names.iter().zip(&largest.names).all(|(own, other)| own.trim() == other.trim());
        let unnamed = self.sets.iter().find(|set| set.names.is_empty());
        let Some(other) = named.iter().find(|set| !agrees(set)) else {
            self.names = if unnamed.is_none() { largest.names.clone() } else { Vec::new() };
            return Ok(());
        };
        let differ = format!("{} and {} name their classes differently", largest.file.display(), other.file.display());
        if let Some(unnamed) = unnamed {
            return Err(format!("{differ}, and {} has no .classes file to be joined by", unnamed.file.display()));
        }
        if let Some(set) = named.iter().find(|set| distinct(&set.names).len() < set.names.len()) {
            return Err(format!("{differ}, and {} has a name twice, so they cannot be joined", set.file.display()));
        }
        let all = distinct(named.iter().flat_map(|set| &set.names));
        self.names = match all.len() == largest.names.len() {
            true => largest.names.clone(),
            false => all.into_iter().map(str::to_owned).collect(),
        };
        let numbers: HashMap<_, _> = self.names.iter().map(|name| name.trim()).zip(0..).collect();
        for set in &mut self.sets {
            set.joined = Some(set.names.iter().map(|name| numbers[name.trim()]).collect());
        }
        Ok(())
    }

    pub fn set_of_file(&self, file: usize) -> Option<&ClassSet> {
        self.set_of_file.get(file).map(|&set| &self.sets[set])
    }

    pub fn stretches(&self, reader: &Reader) -> Vec<Stretch> {
        let mut stretches = Vec::new();
        let mut start = 0;
        while let Some(file) = reader.file_of(start) {
            let end = (start..reader.len()).find(|&index| reader.file_of(index) != Some(file)).unwrap_or(reader.len());
            stretches.push(Stretch { indices: start..end, set: self.set_of_file.get(file).copied().unwrap_or(0) });
            start = end;
        }
        stretches
    }

    /// Refuses sets whose numbers may or may not mean the same, for a user who has not said which.
    pub fn require_one_meaning(&self, has_faces: bool) -> Result<()> {
        let why = match &self.conflict {
            Some(conflict) => conflict,
            None if has_faces && self.sets.len() > 1 && self.names.is_empty() => {
                "each of these InsightFace files counts its people from 0"
            }
            None => return Ok(()),
        };
        Err(Error::Invalid(format!(
            "{why}; give offset_labels=True to keep their classes apart, or offset_labels=False if equal numbers mean \
             the same class"
        )))
    }
}

fn distinct<'a>(names: impl IntoIterator<Item = &'a String>) -> BTreeSet<&'a str> {
    names.into_iter().map(|name| name.trim()).collect()
}

impl ClassSet {
    /// From one of its own classes to that among all sets.
    pub fn joined_class(&self, own: i64) -> Result<i64, String> {
        let Some(joined) = &self.joined else { return Ok(own) };
        match usize::try_from(own).ok().and_then(|own| joined.get(own)) {
            Some(&class) => Ok(class.into()),
            None => Err(format!("its label is {own}, but its .classes file names {} classes", joined.len())),
        }
    }
}
