//! Which kind of source some paths stand for.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use recordio::Reader;
use storage::{ForeignKind, Progress, has_extension};

use crate::error::{Error, Result, require};
use crate::files::Files;
use crate::files::folder::Listing;
use crate::options::Options;
use crate::records::Records;
use crate::shards::Shards;
use crate::source::Source;
use crate::tables::{OpenedTable, PARQUET};

/// So many files of a folder without images are looked at, to say what they are.
const SAMPLED_FILES: usize = 32;

impl Options {
    /// Opens `.rec` files, tar shards or Parquet files, folders of them, globs or URLs; or one folder of images; or one `.lst`.
    /// `progress` counts shards.
    pub fn open(&self, paths: &[PathBuf], progress: Progress<'_>) -> Result<Arc<dyn Source>> {
        self.open_one(paths, false, progress)
    }

    /// As [`open`](Self::open), for one set of a [`Blend`](crate::Blend). It passes over the options that are for other kinds.
    pub fn open_for_blend(&self, paths: &[PathBuf], progress: Progress<'_>) -> Result<Arc<dyn Source>> {
        self.open_one(paths, true, progress)
    }

    fn open_one(&self, paths: &[PathBuf], is_in_blend: bool, progress: Progress<'_>) -> Result<Arc<dyn Source>> {
        require(!paths.is_empty(), || "source is empty, but must name files or a folder".to_owned())?;
        if let Some(table) = self.open_if_table(paths, progress)? {
            return Ok(table.source);
        }
        require(is_in_blend || (self.image_column.is_none() && self.label_field.as_deref() != Some("")), || {
            "image_column and label_column go with a table, but the source is none".to_owned()
        })?;
        let no_shards = || {
            require(is_in_blend || self.label_field.is_none(), || {
                "label_column goes with a table, tar shards or a folder's metadata".to_owned()
            })
        };
        if let [list] = paths
            && has_extension(list, "lst")
        {
            no_shards()?;
            let root = self.root.as_deref().or(list.parent()).unwrap_or(Path::new(""));
            return Ok(Arc::new(Files::list(list, root)?));
        }
        require(is_in_blend || self.root.is_none(), || "root goes with a .lst file".to_owned())?;
        Ok(match paths {
            [folder] if holds(folder, "rec") => {
                no_shards()?;
                Arc::new(records_in_folder(folder, self, progress)?)
            }
            [folder] if folder.is_dir() => match Unpacked::in_folder(folder, self, progress)? {
                Unpacked::Files(mut files) => {
                    match self.label_field.as_deref().filter(|name| !name.is_empty() && files.has_metadata()) {
                        Some(column) => files.label_by(column)?,
                        None => no_shards()?,
                    }
                    Arc::new(files)
                }
                Unpacked::Shards(shards) => Arc::new(shards),
            },
            _ => match self.shards.find(paths)? {
                Some(shards) => Arc::new(Shards::open_all(&shards, self, progress)?),
                None => {
                    no_shards()?;
                    Arc::new(open_records(paths, self)?)
                }
            },
        })
    }

    /// The Parquet files that some paths stand for, if they do. In a folder, a table often only describes the images
    /// beside it, so it is taken only if it has more rows than there are of those.
    pub fn open_if_table(&self, paths: &[PathBuf], progress: Progress<'_>) -> Result<Option<OpenedTable>> {
        let Some(files) = self.find_tables(paths)? else { return Ok(None) };
        let (images, has_class_folders) = match paths {
            [folder] if folder.is_dir() => extent(&Listing::of(folder)),
            _ => (0, false),
        };
        if has_class_folders {
            return Ok(None);
        }
        match self.open_table(&files, progress) {
            opened if images == 0 => opened.map(Some),
            opened => Ok(opened.ok().filter(|table| table.source.len() > images)),
        }
    }
}

/// Images that are not in records.
#[derive(Debug)]
#[allow(missing_docs, reason = "each variant is its type")]
pub enum Unpacked {
    Files(Files),
    Shards(Shards),
}

impl Unpacked {
    /// The images or the tar shards of a folder. `progress` is that of [`Shards::open_all`].
    ///
    /// Archives are often left beside what was unpacked from them, so shards are taken only if they hold more than
    /// the loose images beside them.
    pub fn in_folder(folder: &Path, options: &Options, progress: Progress<'_>) -> Result<Self> {
        let listing = Listing::of(folder);
        let (images, has_class_folders) = extent(&listing);
        if holds(folder, "tar") && !has_class_folders {
            match shards_in_folder(folder, options, progress) {
                Ok(shards) if images == 0 || shards.len() > images => return Ok(Self::Shards(shards)),
                // An archive that is no shard gives an error of the system's kind.
                Err(error) if images == 0 || !matches!(error, Error::Io { .. }) => return Err(error),
                _ => {}
            }
        }
        let listing = listing?;
        if listing.images.is_empty() {
            refuse_other_data(folder, &listing.ignored)?;
        }
        Files::of_listing(listing, folder.to_owned()).map(Self::Files)
    }
}

/// A stray `.rec` must not hide the images or the shards beside it, nor a stray picture the records.
fn records_in_folder(folder: &Path, options: &Options, progress: Progress<'_>) -> Result<Records> {
    let records = open_records(&[folder.to_owned()], options)?;
    let (images, has_class_folders) = extent(&Listing::of(folder));
    let samples = match holds(folder, "tar") {
        true => shards_in_folder(folder, options, progress).map_or(0, |shards| shards.len()),
        false => 0,
    };
    let (count, rival) = if has_class_folders || images >= records.len().max(1) {
        (images, "image files")
    } else if samples > records.len() {
        (samples, "samples in .tar files")
    } else {
        return Ok(records);
    };
    Err(Error::Invalid(format!(
        "{} holds {} records in .rec files and also {count} {rival}; give {} for the records, or move those away",
        folder.display(),
        records.len(),
        folder.join("*.rec").display()
    )))
}

/// The number of images, and whether they lie in class folders. A broken link or a closed folder beside records or
/// shards is no reason to refuse those.
fn extent(listing: &Result<Listing>) -> (usize, bool) {
    listing.as_ref().map_or((0, false), |listing| (listing.images.len(), listing.filled_subfolders().len() > 1))
}

fn holds(folder: &Path, extension: &str) -> bool {
    let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| !storage::is_litter(&entry.file_name()) && has_extension(&entry.path(), extension))
}

fn shards_in_folder(folder: &Path, options: &Options, progress: Progress<'_>) -> Result<Shards> {
    Shards::open_all(&options.shards.find_in_folder(folder)?, options, progress)
}

fn open_records(paths: &[PathBuf], options: &Options) -> Result<Records> {
    Records::new(Reader::options().images_only().storage(options.shards.storage.clone()).open(paths)?)
}

/// Says how to load what a folder without images holds. Only the content tells a table, since tables in text lie beside
/// many a set of images.
fn refuse_other_data(folder: &Path, files: &[PathBuf]) -> Result<()> {
    let folder = folder.display();
    if let Some(packed) = files.iter().find(|file| ["rec", "tar", PARQUET].iter().any(|kind| has_extension(file, kind)))
    {
        let packed = packed.display();
        return Err(Error::Invalid(format!("{folder} holds no images; give the folder that holds {packed}")));
    }
    for file in files.iter().filter(|file| file.is_file()).take(SAMPLED_FILES) {
        let mut start = Vec::new();
        let _ = std::fs::File::open(file).and_then(|file| file.take(512).read_to_end(&mut start));
        if let Some(ForeignKind { name, advice, .. }) = ForeignKind::of(Path::new(""), &start) {
            let file = file.display();
            return Err(Error::Invalid(format!("{folder} holds no images, and {file} is {name}; {advice}")));
        }
    }
    Ok(())
}
