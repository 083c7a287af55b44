//! Finds the images and the classes of a folder.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, Result};

pub(super) const IMAGES: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "mpo", "png", "bmp", "tif", "tiff", "webp", "gif", "ppm", "pgm", "pbm", "pnm", "pam",
];

/// What often lies among images, and is surely none.
const NO_IMAGES: &[&str] = &[
    "txt", "md", "json", "jsonl", "xml", "csv", "tsv", "yaml", "yml", "html", "log", "py", "sh", "ipynb", "lst",
    "classes", "idx", "tidx", "seek", "cls", "caption", "xmp",
];

fn has_extension(path: &Path, among: &[&str]) -> bool {
    among.iter().any(|known| storage::has_extension(path, known))
}

#[derive(Default)]
pub(super) struct Listing {
    /// The path under the root, and the class.
    pub images: Vec<(PathBuf, usize)>,
    pub classes: Vec<String>,
    pub ignored: Vec<PathBuf>,
}

pub(super) fn has_images(root: &Path) -> bool {
    let walk = WalkDir::new(root).min_depth(1).follow_links(true).into_iter();
    let mut entries = walk.filter_entry(|entry| !storage::is_litter(entry.file_name())).flatten();
    entries.any(|entry| has_extension(entry.path(), IMAGES))
}

pub(super) fn list(root: &Path) -> Result<Listing> {
    fs::read_dir(root).map_err(Error::io(root))?;
    let (mut listing, mut loose, mut in_classes) = (Listing::default(), None, false);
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
        if is_folder {
            if depth == 1 {
                listing.classes.push(path.file_name().unwrap_or_default().to_string_lossy().into_owned());
            }
        } else if has_extension(&path, IMAGES) {
            let class = if depth == 1 { 0 } else { listing.classes.len() - 1 };
            listing.images.push((path.strip_prefix(root).unwrap_or(&path).to_owned(), class));
            if depth == 1 {
                loose.get_or_insert(path);
            } else {
                in_classes = true;
            }
        } else {
            listing.ignored.push(path);
        }
    }
    match loose {
        Some(loose) if in_classes => {
            let message = format!("{} lies beside the class folders, so it has no class; move it", loose.display());
            return Err(Error::Invalid(message));
        }
        Some(_) => listing.classes.clear(),
        None => {}
    }
    Ok(listing)
}

fn is_dangling(error: &walkdir::Error) -> bool {
    error.io_error().is_some_and(|cause| cause.kind() == ErrorKind::NotFound)
        && error.path().is_some_and(Path::is_symlink)
}

impl Listing {
    pub fn warn(&self, root: &Path) {
        let is_expected =
            |path: &Path| has_extension(path, NO_IMAGES) || (!self.images.is_empty() && has_extension(path, &["rec"]));
        let mut doubtful = self.ignored.iter().filter(|path| !is_expected(path));
        let passed_over = doubtful.next().map(|first| {
            format!(
                "{} files have no extension of an image that is read, such as {}",
                1 + doubtful.count(),
                first.display()
            )
        });
        match passed_over {
            Some(files) if self.images.is_empty() => log::warn!("{} holds no images: {files}", root.display()),
            None if self.images.is_empty() => log::warn!("{} holds no images", root.display()),
            Some(files) => log::warn!("{files}; they are left out"),
            None => {}
        }
    }
}

/// A path under a root, as a `.lst` holds it.
pub(crate) fn as_listed(path: &Path, root: &Path) -> Result<String> {
    match path.strip_prefix(root).unwrap_or(path).to_str() {
        Some(relative) => Ok(relative.replace(std::path::MAIN_SEPARATOR, "/")),
        None => Err(Error::Invalid(format!("{}: the name is not valid Unicode; rename the file", path.display()))),
    }
}
