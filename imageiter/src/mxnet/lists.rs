//! `im2rec.py --list`.

use std::path::{Path, PathBuf};

use recordio::{ListEntry, Output, Overwrite};
use walkdir::WalkDir;

use crate::error::{Error, Result, require};
use crate::source::as_listed;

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
    pub fn write(&self, prefix: impl AsRef<Path>, root: impl AsRef<Path>) -> Result<Vec<String>> {
        let (train, test) = (self.train_ratio, self.test_ratio);
        require([train, test].iter().all(|share| (0.0..=1.0).contains(share)), || {
            format!("the ratios are {train} and {test}, but must be from 0 to 1")
        })?;
        require(self.chunks > 0, || "chunks is 0, but must be at least 1".to_owned())?;
        let (mut entries, folders) = self.find_images(root.as_ref())?;
        if self.shuffle {
            shuffle_as_python(&mut entries);
        }
        let (chunk_len, mut outputs) = (entries.len().div_ceil(self.chunks), Vec::new());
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
        Output::commit(outputs)?;
        Ok(folders)
    }

    /// The images, and the folders in the order of their labels.
    fn find_images(&self, root: &Path) -> Result<(Vec<ListEntry>, Vec<String>)> {
        require(root.is_dir(), || format!("{} is not a folder", root.display()))?;
        let walk = WalkDir::new(root).follow_links(true).max_depth(if self.recursive { usize::MAX } else { 1 });
        let (mut entries, mut folders) = (Vec::new(), Vec::<String>::new());
        for entry in walk.sort_by_key(|entry| (entry.path().is_dir(), PathBuf::from(entry.file_name()))) {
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

    fn split<'a>(&self, chunk: &'a [ListEntry], full_len: usize) -> Vec<(&str, &'a [ListEntry])> {
        if self.train_ratio == 1.0 {
            return vec![("", chunk)];
        }
        let cut = |entries: &'a [ListEntry], share: f64| {
            entries.split_at(entries.len().min((full_len as f64 * share) as usize))
        };
        let (test, rest) = cut(chunk, self.test_ratio);
        let (train, val) = cut(rest, self.train_ratio);
        let mut lists = vec![("_train", train)];
        if self.test_ratio > 0.0 {
            lists.push(("_test", test));
        }
        if self.train_ratio + self.test_ratio < 1.0 {
            lists.push(("_val", val));
        }
        lists
    }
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
