//! Folders that are the parts of a data set, and not its classes.

use std::fs;
use std::path::{Path, PathBuf};

const FOR_TRAINING: &[&str] = &["train", "training"];
const HELD_OUT: &[&str] = &["val", "valid", "validation", "test", "testing", "dev", "eval"];
const OTHERS: &[&str] = &["trainval", "unlabeled", "unlabelled"];

/// The runs of letters in a name, in lower case: `seg` and `test` in `Seg_test2017`.
fn words(name: &str) -> Vec<String> {
    let runs = name.split(|letter: char| !letter.is_alphabetic());
    runs.filter(|run| !run.is_empty()).map(str::to_lowercase).collect()
}

pub(crate) fn names_a_split(name: &str) -> bool {
    let is_split = |word: &str| [FOR_TRAINING, HELD_OUT, OTHERS].concat().contains(&word);
    words(name).iter().any(|word| is_split(word))
}

/// Whether these are the names of splits that differ in nothing else, such as `seg_train` and `seg_test`. The classes
/// `bullet_train` and `test_tube` are not.
pub(crate) fn are_splits(names: &[&str]) -> bool {
    let mut rests = names.iter().map(|name| other_words(name));
    let first = rests.next();
    names.iter().all(|name| names_a_split(name)) && first.is_some_and(|first| rests.all(|rest| rest == first))
}

fn other_words(name: &str) -> Vec<String> {
    words(name).into_iter().filter(|word| !names_a_split(word)).collect()
}

pub(crate) fn is_for_training(name: &str) -> bool {
    words(name).iter().any(|word| FOR_TRAINING.contains(&word.as_str()))
}

/// The folder for training that lies beside one for validation or testing.
pub(crate) fn training_folder_beside(folder: &Path) -> Option<PathBuf> {
    let folder = std::path::absolute(folder).ok()?;
    let name = folder.file_name()?.to_str()?;
    if is_for_training(name) || !words(name).iter().any(|word| HELD_OUT.contains(&word.as_str())) {
        return None;
    }
    let siblings = fs::read_dir(folder.parent()?).ok()?.flatten().filter(|entry| entry.path().is_dir());
    let mut names: Vec<_> = siblings.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|sibling| is_for_training(sibling) && other_words(sibling) == other_words(name));
    // Of `train2014` and `train2017`, the one with the digits of `val2017` is meant.
    let digits = |name: &str| name.chars().filter(char::is_ascii_digit).collect::<String>();
    let nearest = names.into_iter().min_by_key(|sibling| (digits(sibling) != digits(name), sibling.clone()))?;
    Some(folder.with_file_name(nearest))
}
