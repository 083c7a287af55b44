use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use storage::{Output, Overwrite};

use crate::{Error, Key, Result, StreamWriter, index_path};

/// Writes a `.rec` and the `.idx` beside it. Both appear at [`finish`](Self::finish), and not at all without it.
///
/// One that is dropped with records in it keeps them under hidden names, and says so: through `log`, or on standard
/// error if nothing is logged. A key that repeats is an error. To notice one, it keeps 8 bytes for each integer key while
/// they count up, and about 20 otherwise.
#[derive(Debug)]
pub struct Writer {
    /// They are gone once they have been handed on.
    files: Option<Files>,
    keys: WrittenKeys,
    keeps_unfinished: bool,
}

#[derive(Debug)]
struct Files {
    records: StreamWriter<Output>,
    index: Output,
    /// Set while a write is under way, and left set if that fails: half a record must never be published.
    torn: bool,
}

impl Writer {
    /// Starts new files. It is an error if one of them exists.
    pub fn create(rec: impl AsRef<Path>) -> Result<Self> {
        Self::create_with(rec, Overwrite::No)
    }

    /// As [`create`](Self::create), with a choice about existing files.
    pub fn create_with(rec: impl AsRef<Path>, overwrite: Overwrite) -> Result<Self> {
        let rec = rec.as_ref();
        if index_path(rec) == rec {
            let shown = storage::shown(rec);
            return Err(Error::Invalid(format!(
                "{}: the records cannot have the name of their index",
                shown.display()
            )));
        }
        let mut records = StreamWriter::new(Output::create(rec, overwrite)?);
        records.path = Some(rec.to_owned());
        let files = Files { records, index: Output::create(index_path(rec), overwrite)?, torn: false };
        Ok(Self { files: Some(files), keys: WrittenKeys::default(), keeps_unfinished: true })
    }

    /// Makes dropping it delete what it has written, without a word. It is for work that is given up, or that is
    /// repeated after an error.
    pub fn discard_unless_finished(mut self) -> Self {
        self.keeps_unfinished = false;
        self
    }

    /// Appends a record and returns its offset. If the key is refused, nothing is written and the writer can go on.
    pub fn write(&mut self, key: impl Into<Key>, record: &[u8]) -> Result<u64> {
        let key = key.into();
        let files = self.files.as_mut().expect("only a call that ends the writer takes its files");
        check_key(&key)?;
        files.check_whole()?;
        if self.keys.contains(&key) {
            return Err(Error::Invalid(format!(
                "{}: the key {key} repeats, and would hide the earlier record; give each record a key of its own",
                files.index.path().display()
            )));
        }
        let offset = files.write(&key, record)?;
        self.keys.add(key);
        Ok(offset)
    }

    /// Puts both files on disk and gives them their names.
    pub fn finish(self) -> Result<()> {
        Ok(Output::commit(self.into_outputs()?)?)
    }

    /// Puts both files on disk, to be named by [`Output::commit`] together with others.
    pub fn into_outputs(mut self) -> Result<[Output; 2]> {
        let files = self.files.take().expect("only a call that ends the writer takes its files");
        files.check_whole()?;
        let mut outputs = [files.records.into_inner(), files.index];
        outputs.iter_mut().try_for_each(Output::close)?;
        Ok(outputs)
    }

    /// What dropping it does, for a program that ends without dropping it. It can still be finished.
    #[doc(hidden)]
    pub fn keep_unfinished(&mut self) {
        let count = self.keys.len();
        // A failed write has been an error already.
        let Some(files) = self.files.as_mut().filter(|files| self.keeps_unfinished && count > 0 && !files.torn) else {
            return;
        };
        let rec = files.records.sink().path().display().to_string();
        let fate = match files.preserve() {
            Ok([rec, idx]) => format!("are kept as {} and {}, to rename or delete", rec.display(), idx.display()),
            Err(error) => format!("are lost: {error}"),
        };
        let message = format!("{rec} is not written, as its writer ended without `finish`; its {count} records {fate}");
        if log::log_enabled!(log::Level::Warn) {
            log::warn!("{message}");
        } else {
            let _ = writeln!(std::io::stderr(), "recfeed: {}", storage::printable(&message));
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.keep_unfinished();
    }
}

impl Files {
    fn write(&mut self, key: &Key, record: &[u8]) -> Result<u64> {
        let offset = self.records.write(record).inspect_err(|error| self.torn = !matches!(error, Error::Invalid(_)))?;
        if let Err(cause) = writeln!(self.index, "{key}\t{offset}") {
            self.torn = true;
            return Err(Error::io(self.index.path())(cause));
        }
        Ok(offset)
    }

    fn preserve(&mut self) -> Result<[&Path; 2]> {
        Ok([self.records.sink().preserve()?, self.index.preserve()?])
    }

    fn check_whole(&self) -> Result<()> {
        if self.torn {
            return Err(Error::Invalid(format!("{}: an earlier write failed", self.index.path().display())));
        }
        Ok(())
    }
}

#[derive(Debug, Default)]
struct WrittenKeys {
    /// Most writers count up, which needs no table.
    ascending: Vec<i64>,
    integers: HashSet<i64>,
    texts: HashSet<String>,
}

impl WrittenKeys {
    fn len(&self) -> usize {
        self.ascending.len() + self.integers.len() + self.texts.len()
    }

    fn is_highest(&self, key: i64) -> bool {
        self.ascending.last().is_none_or(|&highest| key > highest)
    }

    fn contains(&self, key: &Key) -> bool {
        match key {
            Key::Int(number) if self.is_highest(*number) => false,
            Key::Int(number) => self.ascending.binary_search(number).is_ok() || self.integers.contains(number),
            Key::Text(text) => self.texts.contains(text),
        }
    }

    fn add(&mut self, key: Key) {
        match key {
            Key::Int(number) if self.is_highest(number) => self.ascending.push(number),
            Key::Int(number) => _ = self.integers.insert(number),
            Key::Text(text) => _ = self.texts.insert(text),
        }
    }
}

/// Refuses text that would read back differently from an `.idx` line.
fn check_key(key: &Key) -> Result<()> {
    if let Key::Text(text) = key
        && (text.is_empty()
            || text.trim() != text
            || text.starts_with('\x1a')
            || text.contains(['\t', '\n', '\r', '\0', '\u{feff}']))
    {
        return Err(Error::Invalid(format!(
            "the key {text:?} cannot stand in an .idx: it is empty, has space at an end, starts with Ctrl-Z, or holds \
             a tab or line break"
        )));
    }
    Ok(())
}
