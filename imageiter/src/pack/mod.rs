//! Packs image files or tar shards into `.rec` files, on all cores and in bounded memory.

mod division;
mod earlier;
mod ids;
mod prepare;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use dataloader::{Dataset, Loader, Plan, Sampler, collate};
use recordio::{ListEntry, Output, Overwrite, Writer};

use crate::error::require;
use crate::seek::SeekWriter;
use crate::source::{classes, unless_bad};
use crate::{Decoder, Encoding, Error, Files, LabelKind, Result, SeekFile, Shards, Source, Transform};
use earlier::Earlier;
use prepare::{Prepared, Preparer};

/// Images in one task. It bounds the memory in flight.
const IMAGES_PER_TASK: usize = 4;

/// What is stored for each image.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Content {
    /// The file's bytes, once they have been decoded without an error.
    #[default]
    Checked,
    /// The file's bytes, whatever they are.
    Unchecked,
    /// The image decoded, transformed and encoded again. Its metadata is lost.
    Recoded {
        /// How to decode. With `None`, the stored channels are kept and EXIF orientation is ignored.
        decoder: Option<Decoder>,
        /// The steps between decoding and encoding.
        transforms: Vec<Transform>,
        /// How to encode.
        encoding: Encoding,
    },
}

/// How to pack. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What is stored for each image.
    pub content: Content,
    /// See [`Builder::reduce`](crate::Builder::reduce). It matters where images are recoded.
    pub reduce: bool,
    /// Writes the images in the random order of this seed.
    pub shuffle: Option<u64>,
    /// The share of the images that goes to `NAME_val.rec`. It is drawn at random from each class alike.
    pub validation: f64,
    /// Above 1, the images that are not for validation go to `NAME-00000-of-00004.rec` and so on.
    pub shards: usize,
    /// Leaves out and reports each file whose image, name or labels cannot be packed, where the default is to stop.
    pub skip_bad: bool,
    /// Accepts integer labels that float32 rounds.
    pub round_labels: bool,
    /// Packs shards without labels even if they have further fields, any of which might be the label.
    pub drop_fields: bool,
    /// Writes only the `.rec` and the `.idx`.
    pub records_only: bool,
    /// Writes no `.seek` file.
    pub no_seek: bool,
    /// Whether existing files may be replaced. Then those that an earlier run plainly wrote under the same name, such
    /// as other shards, are removed too, with a warning that names them.
    pub overwrite: Overwrite,
    /// See [`dataloader::Builder::threads`].
    pub threads: Option<usize>,
}

impl Options {
    fn writes_seek(&self) -> bool {
        !self.records_only && !self.no_seek
    }
}

/// What was packed.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Each `.rec` file, with its number of records.
    pub files: Vec<(PathBuf, usize)>,
    /// The images that were left out. Each error names its file.
    pub skipped: Vec<Error>,
}

/// Writes `rec`, and beside it the `.idx`, the `.lst`, the `.seek` and any names of classes in `.classes`, one to a line.
///
/// An image without a label is stored with NaN in its place, and loads without one.
///
/// The files appear together at the end, or not at all. A list that is the input is never written, and
/// records are never replaced by none.
/// `progress` gets the number of images done, and stops the work by returning `false`.
pub fn pack(
    files: Files,
    rec: impl AsRef<Path>,
    options: &Options,
    progress: impl FnMut(usize) -> bool,
) -> Result<Report> {
    pack_from(files, None, rec.as_ref(), options, progress)
}

/// As [`pack`], for the images and labels of tar shards. Ids count from 0, and the `.lst` holds each sample's key.
///
/// A record has no room for other fields. That is a warning if the shards have labels, and otherwise an error, unless
/// [`Options::drop_fields`] is set.
pub fn pack_shards(
    shards: Shards,
    rec: impl AsRef<Path>,
    options: &Options,
    progress: impl FnMut(usize) -> bool,
) -> Result<Report> {
    let lost = shards.further_fields();
    require(lost.is_empty() || options.drop_fields || shards.label_kind() == LabelKind::Classes, || {
        format!(
            "the shards have no labels, and a record has no room for their fields {lost:?}; give --label-field if one \
             holds the class, or --drop-fields to pack the images alone"
        )
    })?;
    if !lost.is_empty() && !options.drop_fields {
        log::warn!("the fields {lost:?} are not packed, since a record holds an image and labels");
    }
    let mut entries = Vec::with_capacity(shards.len());
    for index in 0..shards.len() {
        let label = unless_bad(&shards, index, shards.label(index))?.flatten();
        let labels = label.map_or(vec![f64::NAN], |label| label.to_numbers());
        entries.push(ListEntry { id: index as u64, labels, path: index.to_string() });
    }
    pack_from(
        Files::new("", entries).with_classes(shards.classes().to_vec()),
        Some(shards),
        rec.as_ref(),
        options,
        progress,
    )
}

/// With `shards`, the files are only a list of their ids and labels.
fn pack_from(
    mut files: Files,
    shards: Option<Shards>,
    rec: &Path,
    options: &Options,
    mut progress: impl FnMut(usize) -> bool,
) -> Result<Report> {
    require(rec.extension().is_some_and(|extension| extension == "rec"), || {
        format!("{}: the name must end in .rec", rec.display())
    })?;
    ids::make_distinct(&mut files.entries);
    let recs = division::divide(&files.entries, rec, options)?;
    let preparer = Preparer::new(files, shards, options)?;
    let files = preparer.files();

    // Every name is tried before the work starts, so that one which is taken does not waste it.
    let list_of = |rec: &Path| {
        Some(rec.with_extension("lst"))
            .filter(|list| !options.records_only && !files.list.iter().any(|input| recordio::is_same_file(list, input)))
    };
    let seek_of = |rec: &Path| {
        options.writes_seek().then(|| SeekWriter::create(&SeekFile::path_for(rec), options.overwrite)).transpose()
    };
    for planned in &recs {
        Writer::create_with(&planned.rec, options.overwrite)?;
        seek_of(&planned.rec)?;
        if let Some(list) = list_of(&planned.rec) {
            Output::create(list, options.overwrite)?;
        }
    }
    let mut outputs = Vec::new();
    let names_path = rec.with_extension("classes");
    let has_names_already = files.list.is_some()
        && classes::read(&Default::default(), &names_path).is_ok_and(|names| names == files.classes());
    if !options.records_only && !files.classes().is_empty() && !has_names_already {
        let write = |output: &mut Output| classes::write(files.classes(), output);
        outputs.push(text_file(names_path, options.overwrite, write)?);
    }
    let earlier = Earlier::find(rec, &recs, &files, options)?;

    let order = Sampler::subset(recs.iter().flat_map(|planned| planned.entries.iter().copied()).collect());
    let builder = Loader::builder(preparer.collate(collate::List), Plan::new(order, IMAGES_PER_TASK)?);
    let mut loader = builder.threads(options.threads.map_or_else(dataloader::default_threads, Ok)?).build()?;
    let mut records =
        loader.iter().flat_map(|batch| batch.map_or_else(|error| vec![Err(error.into())], |batch| batch.into_data()));

    let (mut report, mut done) = (Report::default(), 0);
    for planned in &recs {
        let mut writer = Writer::create_with(&planned.rec, options.overwrite)?.discard_unless_finished();
        let mut written = Vec::new();
        let mut seek = seek_of(&planned.rec)?;
        for (&entry, record) in planned.entries.iter().zip(&mut records) {
            match record {
                Ok(Prepared { record, checkpoints, key }) => {
                    if let (Some(seek), Some(checkpoints)) = (&mut seek, checkpoints) {
                        seek.add(&checkpoints)?;
                    }
                    writer.write(files.entries[entry].id, &record)?;
                    let listed = &files.entries[entry];
                    written.push(
                        key.map_or(Cow::Borrowed(listed), |path| Cow::Owned(ListEntry { path, ..listed.clone() })),
                    );
                }
                Err(error) if options.skip_bad && !matches!(error, Error::Loader(_)) => report.skipped.push(error),
                Err(error) => return Err(error),
            }
            done += 1;
            if !progress(done) {
                return Err(recordio::Error::Interrupted.into());
            }
        }
        report.files.push((planned.rec.clone(), written.len()));
        outputs.extend(writer.into_outputs()?);
        outputs.extend(seek.map(SeekWriter::finish).transpose()?);
        if let Some(list) = list_of(&planned.rec) {
            outputs.push(text_file(list, options.overwrite, |output| {
                recordio::write_list(output, written.iter().map(|entry| &**entry))
            })?);
        }
    }
    if report.files.iter().all(|(_, records)| *records == 0) {
        refuse_to_empty(rec, &report, &earlier.obsolete)?;
    }
    Output::commit_and_remove(outputs, &earlier.obsolete)?;
    earlier.tell();
    Ok(report)
}

/// For a run that packed nothing, which is most often a wrong root.
fn refuse_to_empty(rec: &Path, report: &Report, obsolete: &[PathBuf]) -> Result<()> {
    let why = match report.skipped.first() {
        Some(first) => format!("all {} images are bad, such as {first}", report.skipped.len()),
        None => "there are no images".to_owned(),
    };
    let mut at_stake = report.files.iter().map(|(path, _)| path).chain(obsolete);
    if let Some(old) = at_stake.find(|path| path.metadata().is_ok_and(|old| old.len() > 0)) {
        return Err(Error::Invalid(format!("{} stays as it is, because {why}", old.display())));
    }
    log::warn!("{} is empty, because {why}", rec.display());
    Ok(())
}

fn text_file(
    path: PathBuf,
    overwrite: Overwrite,
    write: impl FnOnce(&mut Output) -> std::io::Result<()>,
) -> Result<Output> {
    let mut output = Output::create(&path, overwrite)?;
    write(&mut output).map_err(Error::io(&path))?;
    output.close()?;
    Ok(output)
}
