//! `im2rec.py --list`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use image_source::{Error, Result};
use recordio::ListEntry;
use storage::{Output, Overwrite};
use walkdir::WalkDir;

use crate::error::require;

const PARTS: [&str; 3] = ["_train", "_val", "_test"];

/// Makes the `.lst` files that `im2rec.py --list` makes. Start from the default, which is that script's, and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lists {
    /// The extensions of images, in lower case and with the dot.
    pub exts: Vec<String>,
    /// Cuts the list into this many, `PREFIX_0.lst` and so on.
    pub chunks: usize,
    /// Unless it is 1, this share goes to `_train.lst`, and what is left to `_val.lst`.
    pub train_ratio: f64,
    /// The share for `_test.lst`.
    pub test_ratio: f64,
    /// Searches subfolders too, and gives each one that holds images a label.
    pub recursive: bool,
    /// Shuffles as that script does.
    pub shuffle: bool,
}

impl Default for Lists {
    fn default() -> Self {
        let exts = [".jpeg", ".jpg", ".png"].map(str::to_owned).into();
        Self { exts, chunks: 1, train_ratio: 1.0, test_ratio: 0.0, recursive: false, shuffle: true }
    }
}

impl Lists {
    /// Lists the images under `root`, in place of any earlier lists. It gives their folders, in the order of their labels.
    ///
    /// Finding no image is an error if that would empty a list. An earlier list of other chunks or ratios that has
    /// some of the same images gets `.old` added to its name, as do its `.rec` and `.idx`. A list of all the images
    /// may stand beside lists of training and held-out parts.
    pub fn write(&self, prefix: impl AsRef<Path>, root: impl AsRef<Path>) -> Result<Vec<String>> {
        let train = self.train_ratio;
        let test = self.test_ratio;
        require([train, test].iter().all(|share| (0.0..=1.0).contains(share)), || {
            format!("the ratios are {train} and {test}, but must be from 0 to 1")
        })?;
        require(self.chunks > 0, || "chunks is 0, but must be at least 1".to_owned())?;
        let (mut entries, folders) = self.find_images(root.as_ref())?;
        if self.shuffle {
            shuffle_as_python(&mut entries);
        }
        let earlier = lists_of(prefix.as_ref());
        if entries.is_empty() {
            let hint = if self.recursive { "" } else { ", and its subfolders are searched only if recursive" };
            let why = format!("{} holds no file that ends in {}{hint}", root.as_ref().display(), self.exts.join(", "));
            if let Some(old) = earlier.iter().find(|list| list.metadata().is_ok_and(|old| old.len() > 0)) {
                return Err(Error::Invalid(format!("{} stays as it is, because {why}", old.display())));
            }
            log::warn!("the lists are empty, because {why}");
        }
        let chunk_len = entries.len().div_ceil(self.chunks);
        let mut outputs = Vec::new();
        for number in 0..self.chunks {
            let chunk = entries.chunks(chunk_len.max(1)).nth(number).unwrap_or_default();
            for (suffix, entries) in self.split(chunk, chunk_len) {
                let mut name = prefix.as_ref().as_os_str().to_owned();
                name.push(if self.chunks > 1 { format!("_{number}{suffix}.lst") } else { format!("{suffix}.lst") });
                let mut output = Output::create(&name, Overwrite::Yes)?;
                recordio::write_list(&mut output, entries).map_err(Error::io(name.as_ref()))?;
                output.close()?;
                outputs.push(output);
            }
        }
        let is_written = |list: &&PathBuf| outputs.iter().any(|output| output.path().file_name() == list.file_name());
        let images: HashSet<&str> = entries.iter().map(|entry| entry.path.as_str()).collect();
        let mut others = Vec::new();
        for list in earlier.iter().filter(|list| !is_written(list)) {
            if is_a_part(prefix.as_ref(), list) == self.makes_parts() && has_any_of(list, &images) {
                set_aside(list)?;
            } else {
                others.push(list.to_string_lossy());
            }
        }
        Output::commit(outputs)?;
        if !others.is_empty() {
            log::warn!("these lists were not written now, and would be packed too: {}", others.join(", "));
        }
        Ok(folders)
    }

    /// The images, and the folders in the order of their labels.
    fn find_images(&self, root: &Path) -> Result<(Vec<ListEntry>, Vec<String>)> {
        require(root.is_dir(), || format!("{} is not a folder", storage::shown(root).display()))?;
        let walk = WalkDir::new(root).follow_links(true).max_depth(if self.recursive { usize::MAX } else { 1 });
        let mut entries = Vec::new();
        let mut folders = Vec::<String>::new();
        let walk = walk.sort_by_key(|entry| (entry.path().is_dir(), PathBuf::from(entry.file_name()))).into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !storage::is_litter(entry.file_name())) {
            let entry = entry
                .map_err(|error| Error::Io { path: error.path().unwrap_or(root).to_owned(), cause: error.into() })?;
            let extension =
                entry.path().extension().map(|extension| format!(".{}", extension.to_string_lossy().to_lowercase()));
            if entry.file_type().is_file() && extension.is_some_and(|extension| self.exts.contains(&extension)) {
                let path = as_listed(entry.path(), root)?;
                let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
                if folders.last().is_none_or(|last| last != folder) {
                    folders.push(folder.to_owned());
                }
                entries.push(ListEntry { id: entries.len() as u64, labels: vec![(folders.len() - 1) as f64], path });
            }
        }
        Ok((entries, folders))
    }

    fn makes_parts(&self) -> bool {
        self.train_ratio != 1.0
    }

    fn split<'a>(&self, chunk: &'a [ListEntry], full_len: usize) -> Vec<(&str, &'a [ListEntry])> {
        if !self.makes_parts() {
            return vec![("", chunk)];
        }
        let cut = |entries: &'a [ListEntry], share: f64| {
            entries.split_at(entries.len().min((full_len as f64 * share) as usize))
        };
        let (test, rest) = cut(chunk, self.test_ratio);
        let has_val = self.train_ratio + self.test_ratio < 1.0;
        // The shares are rounded down, and what that leaves over must be in some list.
        let (train, val) = cut(rest, if has_val { self.train_ratio } else { 1.0 });
        let mut lists = vec![("_train", train)];
        if self.test_ratio > 0.0 {
            lists.push(("_test", test));
        }
        if has_val {
            lists.push(("_val", val));
        }
        lists
    }
}

/// The files that have a name which some chunks and ratios give to this prefix.
fn lists_of(prefix: &Path) -> Vec<PathBuf> {
    let mut plain = prefix.as_os_str().to_owned();
    plain.push(".lst");
    let plain = PathBuf::from(plain);
    let plain_name = plain.file_name().unwrap_or_default().to_string_lossy();
    let is_ours = |name: &str| {
        let suffix = name.strip_suffix(".lst")?.strip_prefix(plain_name.strip_suffix(".lst")?)?;
        let chunk = PARTS.iter().find_map(|part| suffix.strip_suffix(part)).unwrap_or(suffix);
        Some(chunk.is_empty() || chunk.strip_prefix('_')?.parse::<usize>().is_ok())
    };
    let entries = fs::read_dir(Path::new(".").join(plain.with_file_name(""))).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name()).filter(|name| is_ours(&name.to_string_lossy()) == Some(true));
    let mut lists: Vec<_> = names.map(|name| plain.with_file_name(name)).collect();
    lists.sort();
    lists
}

/// Whether one of the [lists of a prefix](lists_of) is a training or a held-out part.
fn is_a_part(prefix: &Path, list: &Path) -> bool {
    let stem = list.file_stem().unwrap_or_default();
    Some(stem) != prefix.file_name() && PARTS.iter().any(|part| stem.to_string_lossy().ends_with(part))
}

fn has_any_of(list: &Path, images: &HashSet<&str>) -> bool {
    recordio::read_list(list).is_ok_and(|entries| entries.iter().any(|entry| images.contains(entry.path.as_str())))
}

/// They are not deleted, since the list may be the user's own work.
fn set_aside(list: &Path) -> Result<()> {
    for extension in ["rec", "idx", "lst"] {
        let file = list.with_extension(extension);
        if file.is_file() {
            let aside = list.with_extension(format!("{extension}.old"));
            fs::rename(&file, &aside).map_err(Error::io(&file))?;
            log::warn!("{} has images that are in the new lists, and is now {}", file.display(), aside.display());
        }
    }
    Ok(())
}

/// Python 3's `random.seed(100); random.shuffle(items)`.
fn shuffle_as_python<T>(items: &mut [T]) {
    let mut twister = rand_mt::Mt::new_with_key([100]);
    for last in (1..items.len()).rev() {
        let unused_bits = (last as u32 + 1).leading_zeros();
        let mut draws = std::iter::repeat_with(|| (twister.next_u32() >> unused_bits) as usize);
        items.swap(last, draws.find(|&other| other <= last).expect("the draws never end"));
    }
}

/// A path under a root, as a `.lst` holds it.
fn as_listed(path: &Path, root: &Path) -> Result<String> {
    match path.strip_prefix(root).unwrap_or(path).to_str() {
        Some(relative) => Ok(relative.replace(std::path::MAIN_SEPARATOR, "/")),
        None => Err(Error::Invalid(format!("{}: the name is not valid Unicode; rename the file", path.display()))),
    }
}
