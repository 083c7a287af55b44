//! Looking at labels before the first batch, when a bad one is no error yet.

use crate::error::{Error, Result};
use crate::label::{Label, LabelKind};
use crate::source::Source;

/// So many images stand for a source.
const PROBED: usize = 16;

/// What was read of an image, or `None` for a bad one, which is reported in its turn.
pub fn unless_bad<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Ok(read) => Ok(Some(read)),
        Err(error) if error.is_outage() => Err(error),
        Err(_) => Ok(None),
    }
}

/// A few indices at even steps, with the first and the last.
pub fn spread_over(source: &dyn Source) -> impl Iterator<Item = usize> + use<> {
    let len = source.len();
    let count = len.min(PROBED);
    (0..count).map(move |step| (step as u128 * (len - 1) as u128 / (count - 1).max(1) as u128) as usize)
}

/// The labels of a few images, less the bad and the unlabelled ones. Each is read only when it is asked for.
pub fn first_labels(source: &dyn Source) -> impl Iterator<Item = Result<Label>> {
    let indices = (0..source.len().min(PROBED)).chain(spread_over(source).filter(|&index| index >= PROBED));
    indices.filter_map(move |index| unless_bad(source.label(index)).map(Option::flatten).transpose())
}

/// What a source says of its labels, unless its images turn out to have none.
pub fn label_kind(source: &dyn Source) -> Result<LabelKind> {
    let kind = source.label_kind();
    if matches!(kind, LabelKind::Missing(_)) {
        return Ok(kind);
    }
    let mut unlabelled = None;
    for index in spread_over(source) {
        match unless_bad(source.label(index))? {
            Some(Some(_)) => return Ok(kind),
            Some(None) => unlabelled = unlabelled.or(Some(index)),
            None => {}
        }
    }
    let why = |index| format!("its images are stored without one, such as {}", source.describe(index));
    Ok(unlabelled.map_or(kind, |index| LabelKind::Missing(why(index))))
}

/// How many labels each image has that is not bad. The order is the source's, so a server sees few requests.
pub fn label_counts(source: &dyn Source) -> impl Iterator<Item = Result<usize>> {
    let count = |index| unless_bad(source.label(index).map(|label| label.map_or(0, |it| it.count())));
    (0..source.len()).filter_map(move |index| count(index).transpose())
}

/// Refuses a source without labels. `need` says what they are wanted for.
pub fn require_labels(source: &dyn Source, need: &str) -> Result<()> {
    match label_kind(source)? {
        LabelKind::Missing(why) => Err(Error::Invalid(format!("{need}, but the source has no labels: {why}"))),
        _ => Ok(()),
    }
}
