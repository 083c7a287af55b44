use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use crate::{Error, Key, Output, Overwrite, Result, StreamWriter, index_path};

/// Writes a `.rec` and the `.idx` beside it. Both appear at [`finish`](Self::finish), and not at all without it.
///
/// Keys that repeat get a warning. To notice them, it keeps 8 bytes for each integer key.
#[derive(Debug)]
pub struct Writer {
    records: StreamWriter<Output>,
    index: Output,
    keys: WrittenKeys,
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
            return Err(Error::Invalid(format!("{}: the records cannot have the name of their index", rec.display())));
        }
        let mut records = StreamWriter::new(Output::create(rec, overwrite)?);
        records.path = Some(rec.to_owned());
        Ok(Self {
            records,
            index: Output::create(index_path(rec), overwrite)?,
            keys: WrittenKeys::default(),
            torn: false,
        })
    }

    /// Appends a record and returns its offset.
    pub fn write(&mut self, key: impl Into<Key>, record: &[u8]) -> Result<u64> {
        let key = key.into();
        check_key(&key)?;
        self.check_whole()?;
        let offset = self.records.write(record).inspect_err(|error| self.torn = !matches!(error, Error::Invalid(_)))?;
        if let Err(cause) = writeln!(self.index, "{key}\t{offset}") {
            self.torn = true;
            return Err(Error::io(self.index.path())(cause));
        }
        self.keys.add(key);
        Ok(offset)
    }

    /// Puts both files on disk and gives them their names.
    pub fn finish(self) -> Result<()> {
        Output::commit(self.into_outputs()?)
    }

    /// Puts both files on disk, to be named by [`Output::commit`] together with others.
    pub fn into_outputs(self) -> Result<[Output; 2]> {
        self.check_whole()?;
        if let Some(key) = self.keys.into_repeated() {
            log::warn!(
                "{}: keys repeat, such as {key}; reading by key finds only the last record of each, and `verify` \
                 rejects the file, so give each record an id of its own",
                self.index.path().display()
            );
        }
        let mut outputs = [self.records.into_inner(), self.index];
        outputs.iter_mut().try_for_each(Output::close)?;
        Ok(outputs)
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
    integers: Vec<i64>,
    texts: HashSet<String>,
    repeated_text: Option<String>,
}

impl WrittenKeys {
    fn add(&mut self, key: Key) {
        match key {
            Key::Int(key) => self.integers.push(key),
            Key::Text(key) => self.repeated_text = self.texts.replace(key).or(self.repeated_text.take()),
        }
    }

    fn into_repeated(mut self) -> Option<Key> {
        self.integers.sort_unstable();
        let integer = self.integers.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| Key::Int(pair[0]));
        integer.or(self.repeated_text.map(Key::Text))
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
