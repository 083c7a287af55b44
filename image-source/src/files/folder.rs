//! Finds the images and the classes of a folder.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use tar_shards::ByName;
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::image_files::{IMAGES, SIGNATURE_LEN, starts_as_image};
use crate::splits;

/// The files under a folder, in the order of their names.
pub(crate) struct Listing {
    root: PathBuf,
    /// The path under the root, and the place in `subfolders` unless it lies in the root itself.
    pub images: Vec<(PathBuf, Option<usize>)>,
    subfolders: Vec<String>,
    /// The files that are no images.
    pub ignored: Vec<PathBuf>,
}

/// What the subfolders say of the images in them.
pub(crate) enum FolderClasses {
    /// The names by label, and the label of each subfolder.
    Named { names: Vec<String>, labels: Vec<usize> },
    /// Why there are none.
    Missing(String),
}

fn by_name(path: &Path) -> ByName {
    IMAGES.by_name(&path.extension().unwrap_or_default().to_string_lossy())
}

impl Listing {
    pub fn of(root: &Path) -> Result<Self> {
        fs::read_dir(root).map_err(Error::io(root))?;
        let mut subfolders = Vec::new();
        let mut files = Vec::new();
        let walk = WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(|entry| !storage::is_litter(entry.file_name())) {
            let (depth, is_folder, path) = match entry {
                Ok(entry) => (entry.depth(), entry.file_type().is_dir(), entry.into_path()),
                Err(error) => match error.path() {
                    Some(link) if link.file_name().is_some_and(storage::is_litter) => continue,
                    // A link to nothing is a bad image in its turn. As a class folder it would shift the labels.
                    Some(link) if is_dangling(&error) && link.extension().is_some() => {
                        (error.depth(), false, link.to_owned())
                    }
                    path => return Err(Error::Io { path: path.unwrap_or(root).to_owned(), cause: error.into() }),
                },
            };
            if !is_folder {
                files.push((path, (depth > 1).then(|| subfolders.len() - 1)));
            } else if depth == 1 {
                subfolders.push(path.file_name().unwrap_or_default().to_string_lossy().into_owned());
            }
        }

        let mut listing = Self { root: root.to_owned(), images: Vec::new(), subfolders, ignored: Vec::new() };
        let are_images = which_are_images(&files);
        for ((path, subfolder), is_image) in files.into_iter().zip(are_images) {
            if is_image {
                listing.images.push((path.strip_prefix(root).unwrap_or(&path).to_owned(), subfolder));
            } else {
                listing.ignored.push(path);
            }
        }
        Ok(listing)
    }

    /// The names of the subfolders that hold images.
    pub fn filled_subfolders(&self) -> Vec<&str> {
        let mut places: Vec<_> = self.images.iter().filter_map(|&(_, subfolder)| subfolder).collect();
        places.dedup();
        places.into_iter().map(|place| self.subfolders[place].as_str()).collect()
    }

    pub fn classes(&self) -> Result<FolderClasses> {
        let root = self.root.display();
        let filled = self.filled_subfolders();
        if filled.is_empty() {
            let others = self.ignored.first().map(|first| format!(", and {} is not read", first.display()));
            let why = format!("{root} holds bare images and no class folders{}", others.unwrap_or_default());
            return Ok(FolderClasses::Missing(why));
        }
        if let Some((loose, _)) = self.images.iter().find(|(_, subfolder)| subfolder.is_none()) {
            let loose = self.root.join(loose);
            let message = format!("{} lies beside the class folders, so it has no class; move it", loose.display());
            return Err(Error::Invalid(message));
        }
        if splits::are_splits(&filled) {
            if self.images.iter().any(|(path, _)| path.components().count() > 2) {
                let one = filled.iter().find(|name| splits::is_for_training(name)).unwrap_or(&filled[0]);
                return Err(Error::Invalid(format!(
                    "{root} holds the splits {filled:?}, which are no classes; give one of them, such as {}",
                    self.root.join(one).display()
                )));
            }
            if filled.len() > 1 {
                return Ok(FolderClasses::Missing(format!("{root} holds the splits {filled:?} and no class folders")));
            }
        }
        Ok(self.numbered_as_in_training(&filled).unwrap_or_else(|| FolderClasses::Named {
            names: self.subfolders.clone(),
            labels: (0..self.subfolders.len()).collect(),
        }))
    }

    /// A class that the training folder has too takes its number from there, and any other comes after all of those.
    fn numbered_as_in_training(&self, filled: &[&str]) -> Option<FolderClasses> {
        let entries = fs::read_dir(splits::training_folder_beside(&self.root)?).ok()?.flatten();
        let mut folders: Vec<_> =
            entries.filter(|entry| entry.path().is_dir()).map(|entry| entry.file_name()).collect();
        folders.retain(|name| !storage::is_litter(name));
        folders.sort();
        let mut names: Vec<_> = folders.iter().map(|name| name.to_string_lossy().into_owned()).collect();
        let in_training: HashMap<_, _> = names.iter().cloned().zip(0..).collect();
        if !filled.iter().any(|&name| in_training.contains_key(name)) {
            return None;
        }
        let mut labels = Vec::new();
        for name in &self.subfolders {
            labels.push(in_training.get(name).copied().unwrap_or(names.len()));
            if !in_training.contains_key(name) {
                names.push(name.clone());
            }
        }
        Some(FolderClasses::Named { names, labels })
    }
}

fn which_are_images(files: &[(PathBuf, Option<usize>)]) -> Vec<bool> {
    let kinds: Vec<_> = files.iter().map(|(path, _)| by_name(path)).collect();
    if kinds.iter().all(|kind| matches!(kind, ByName::Usual | ByName::Other)) {
        return kinds.iter().map(|&kind| kind == ByName::Usual).collect();
    }
    let decoded = || files.iter().zip(&kinds).filter(|&(_, &kind)| kind == ByName::Usual).map(|(file, _)| file);
    let has_class_folders = decoded().any(|(_, subfolder)| subfolder.is_some());
    let taken: HashSet<_> = decoded().flat_map(|(path, _)| [path.clone(), path.with_extension("")]).collect();
    let is_image = |((path, subfolder), kind): (&(PathBuf, Option<usize>), &ByName)| match kind {
        ByName::Usual => true,
        ByName::Other => false,
        // Such as a logo.
        _ if has_class_folders && subfolder.is_none() => false,
        // A camera's raw file beside its JPEG, or a backup, is the same image again.
        _ if taken.contains(&path.with_extension("")) => false,
        ByName::Rare => true,
        ByName::Unknown => has_content_of_image(path),
    };
    files.iter().zip(&kinds).map(is_image).collect()
}

fn has_content_of_image(path: &Path) -> bool {
    let mut start = Vec::new();
    // Opening a pipe would wait for a writer.
    path.is_file()
        && File::open(path).and_then(|file| file.take(SIGNATURE_LEN).read_to_end(&mut start)).is_ok()
        && starts_as_image(&start)
}

fn is_dangling(error: &walkdir::Error) -> bool {
    error.io_error().is_some_and(|cause| cause.kind() == ErrorKind::NotFound)
        && error.path().is_some_and(Path::is_symlink)
}
