//! Packs image files or tar shards into `.rec` files, on all cores and in bounded memory.

mod division;
mod earlier;
mod ids;
mod options;
mod prepare;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dataloader::Sampler;
use image_decode::{SeekFile, SeekWriter};
use image_source::probing::unless_bad;
use image_source::{Error, Files, LabelKind, OpenedTable, Result, Shards, Source, class_names};
use recordio::{ListEntry, Writer};
use storage::{Output, Overwrite, Progress};

use crate::error::require;
use crate::parallel::in_order;
use earlier::Earlier;
pub use options::{Content, Options};
use prepare::{Prepared, Preparer, Stored};

/// Images in one task. It bounds the memory in flight.
const IMAGES_PER_TASK: usize = 4;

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
pub fn pack(files: Files, rec: impl AsRef<Path>, options: &Options, progress: Progress<'_>) -> Result<Report> {
    pack_from(files, None, rec.as_ref(), options, progress)
}

/// As [`pack`], for the images and labels of tar shards. Ids count from 0, and the `.lst` holds each sample's key.
///
/// A record has no room for other fields. That is a warning if the shards have labels, and otherwise an error, unless
/// [`Options::drop_fields`] is set.
pub fn pack_shards(shards: Shards, rec: impl AsRef<Path>, options: &Options, progress: Progress<'_>) -> Result<Report> {
    let lost = shards.further_fields().into_iter().map(str::to_owned).collect();
    pack_stored(Stored { source: Arc::new(shards), has_keys: true }, lost, rec.as_ref(), options, progress)
}

/// As [`pack_shards`], for Parquet files. The `.lst` holds each row's number.
pub fn pack_table(
    table: OpenedTable,
    rec: impl AsRef<Path>,
    options: &Options,
    progress: Progress<'_>,
) -> Result<Report> {
    pack_stored(
        Stored { source: table.source, has_keys: false },
        table.further_columns,
        rec.as_ref(),
        options,
        progress,
    )
}

fn pack_stored(
    stored: Stored,
    lost: Vec<String>,
    rec: &Path,
    options: &Options,
    progress: Progress<'_>,
) -> Result<Report> {
    let source = &*stored.source;
    require(lost.is_empty() || options.drop_fields || !matches!(source.label_kind(), LabelKind::Missing(_)), || {
        format!(
            "the images have no labels, and a record has no room for their fields {lost:?}; give --label-field if one \
             holds the class, or --drop-fields to pack the images alone"
        )
    })?;
    if !lost.is_empty() && !options.drop_fields {
        log::warn!("the fields {lost:?} are not packed, since a record holds an image and labels");
    }
    let mut entries = Vec::with_capacity(source.len());
    for index in 0..source.len() {
        let label = unless_bad(source.label(index))?.flatten();
        let labels = label.map_or(vec![f64::NAN], |label| label.to_numbers());
        entries.push(ListEntry { id: index as u64, labels, path: index.to_string() });
    }
    pack_from(Files::new("", entries).with_classes(source.classes().to_vec()), Some(stored), rec, options, progress)
}

/// With `stored`, the files are only a list of its ids and labels.
fn pack_from(
    mut files: Files,
    stored: Option<Stored>,
    rec: &Path,
    options: &Options,
    progress: Progress<'_>,
) -> Result<Report> {
    require(rec.extension().is_some_and(|extension| extension == "rec"), || {
        format!("{}: the name must end in .rec", rec.display())
    })?;
    ids::make_distinct(files.entries_mut());
    let recs = division::divide(files.entries(), rec, options)?;
    let preparer = Preparer::new(files, stored, options)?;
    let files = preparer.files();

    // Every name is tried before the work starts, so that one which is taken does not waste it.
    let list_of = |rec: &Path| {
        Some(rec.with_extension("lst")).filter(|list| {
            !options.records_only && !files.list_path().iter().any(|input| storage::is_same_file(list, input))
        })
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
    let has_names_already = files.list_path().is_some()
        && class_names::read(&Default::default(), &names_path).is_ok_and(|names| names == files.classes());
    if !options.records_only && !files.classes().is_empty() && !has_names_already {
        let write = |output: &mut Output| class_names::write(files.classes(), output);
        outputs.push(text_file(names_path, options.overwrite, write)?);
    }
    let earlier = Earlier::find(rec, &recs, &files, options)?;

    let order = Sampler::subset(recs.iter().flat_map(|planned| planned.entries.iter().copied()).collect());
    let source = Arc::clone(preparer.source());
    let mut records =
        in_order(source, order, IMAGES_PER_TASK, options.threads, move |index, rng| preparer.record(index, rng))?;

    let mut report = Report::default();
    let mut done = 0;
    for planned in &recs {
        let mut writer = Writer::create_with(&planned.rec, options.overwrite)?.discard_unless_finished();
        let mut written = Vec::new();
        let mut seek = seek_of(&planned.rec)?;
        for (&entry, record) in planned.entries.iter().zip(&mut records) {
            match record? {
                Ok(Prepared { record, checkpoints, key }) => {
                    if let (Some(seek), Some(checkpoints)) = (&mut seek, checkpoints) {
                        seek.add(&checkpoints)?;
                    }
                    writer.write(files.entries()[entry].id, &record)?;
                    let listed = &files.entries()[entry];
                    written.push(
                        key.map_or(Cow::Borrowed(listed), |path| Cow::Owned(ListEntry { path, ..listed.clone() })),
                    );
                }
                Err(error) if options.skip_bad => report.skipped.push(error),
                Err(error) => return Err(error),
            }
            done += 1;
            progress.report_items(done, files.len())?;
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
