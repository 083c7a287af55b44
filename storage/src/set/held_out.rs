//! Files whose names say that they are the held-out part of other files beside them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::secrets::shown;

const HELD_OUT: [&str; 4] = ["val", "valid", "validation", "test"];

/// The held-out files, and the others. `a_val.rec` is held out of `a.rec`, of `a_train.rec` and of their shards.
pub(super) fn split(files: &[PathBuf]) -> (Vec<&Path>, Vec<&Path>) {
    let names: Vec<_> = files.iter().map(|file| Name::of(file)).collect();
    let all: HashSet<_> = names.iter().collect();
    let mut held_out = Vec::new();
    let mut kept = Vec::new();
    for (file, name) in files.iter().zip(&names) {
        if name.training_parts().iter().any(|part| all.contains(part)) {
            held_out.push(file.as_path());
        } else {
            kept.push(file.as_path());
        }
    }
    (held_out, kept)
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Name {
    folder: PathBuf,
    /// Without the numbers of a shard.
    words: Vec<String>,
}

impl Name {
    fn of(file: &Path) -> Self {
        let file = shown(file);
        let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let numbers_a_shard = |word: &str| word == "of" || word.bytes().all(|byte| byte.is_ascii_digit());
        let words = stem.split(['-', '_', '.']).filter(|word| !numbers_a_shard(word));
        Self { folder: file.parent().unwrap_or(&file).to_owned(), words: words.map(str::to_owned).collect() }
    }

    /// The names of which this is the held-out part.
    fn training_parts(&self) -> Vec<Self> {
        let Some(place) = self.words.iter().rposition(|word| HELD_OUT.contains(&word.as_str())) else {
            return Vec::new();
        };
        let with_word = |word: Option<&str>| {
            let mut name = self.clone();
            name.words.splice(place..=place, word.map(str::to_owned));
            name
        };
        vec![with_word(None), with_word(Some("train"))]
    }
}
