//! Where a cache lies, whether that place can be trusted, and how much it may hold.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::names::Name;
use crate::portable;

/// The environment variable that names the user's folder, or is `off`.
pub const FOLDER_VARIABLE: &str = "RECFEED_CHECKPOINTS";

const MOST_ON_DISK: u64 = 8_000_000_000;
const MOST_IN_MEMORY: u64 = 1_000_000_000;
const SHARE_OF_FREE_SPACE: u64 = 10;

/// The place of a cache. It is made when the first value is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folder(PathBuf);

/// What a cache takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The length of its files.
    pub bytes: u64,
    /// The most that it takes by default.
    pub default_limit: u64,
}

impl Folder {
    /// The one that [`FOLDER_VARIABLE`] names, or else the user's own under the system's temporary folder.
    /// It is `None` if the variable is `off`.
    pub fn of_user() -> Option<Self> {
        match std::env::var_os(FOLDER_VARIABLE).filter(|value| !value.is_empty()) {
            Some(value) if value.eq_ignore_ascii_case("off") => None,
            Some(path) => Some(Self::at(path)),
            None => Some(Self(resolved(&std::env::temp_dir()).join(portable::folder_of_user()))),
        }
    }

    /// This folder or, if others can write to it, one of the user's own within it.
    pub fn at(path: impl AsRef<Path>) -> Self {
        let path = resolved(path.as_ref());
        let is_shared = fs::metadata(&path).is_ok_and(|metadata| !portable::only_user_can_write(&metadata));
        Self(if is_shared { path.join(portable::folder_of_user()) } else { path })
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// It fails if the folder cannot be read, or is not the user's own.
    pub fn usage(&self) -> io::Result<Usage> {
        let bytes = self.files()?.iter().map(|(_, metadata)| metadata.len()).sum();
        Ok(Usage { bytes, default_limit: self.default_limit(bytes) })
    }

    /// Deletes the cache's files, and no others. Processes that use it may keep running.
    pub fn clear(&self) -> io::Result<()> {
        self.files()?.iter().try_for_each(|&(name, _)| self.discard(name))
    }

    pub(crate) fn path_of(&self, name: Name) -> PathBuf {
        self.0.join(name.file_name())
    }

    /// The cache's files, in order. A link or a pipe with such a name is none.
    pub(crate) fn files(&self) -> io::Result<Vec<(Name, Metadata)>> {
        match self.check_owner() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            checked => checked?,
        }
        let ours = |entry: fs::DirEntry| {
            let name = Name::parse(&entry.file_name())?;
            // On Windows the entry's own metadata is out of date while the file is open.
            Some((name, fs::symlink_metadata(entry.path()).ok().filter(Metadata::is_file)?))
        };
        let mut files: Vec<_> = fs::read_dir(&self.0)?.flatten().filter_map(ours).collect();
        files.sort_by_key(|&(name, _)| name);
        Ok(files)
    }

    /// Whoever could write here could choose the values.
    fn check_owner(&self) -> io::Result<()> {
        let metadata = fs::symlink_metadata(&self.0)?;
        if metadata.is_dir() && portable::only_user_can_write(&metadata) {
            return Ok(());
        }
        Err(io::Error::new(ErrorKind::PermissionDenied, "it is not a folder that only this user can write to"))
    }

    /// Another process may be making the same file.
    pub(crate) fn create(&self, name: Name) -> io::Result<()> {
        portable::create_private_folder(&self.0)?;
        self.check_owner()?;
        if fs::symlink_metadata(self.path_of(name)).is_ok_and(|metadata| !metadata.is_file()) {
            self.remove(name)?;
        }
        portable::create_private_file(&self.path_of(name)).map(drop)
    }

    /// A deleted file keeps its space while anyone has it open, and on Windows maybe its name too. So it is emptied first.
    pub(crate) fn discard(&self, name: Name) -> io::Result<()> {
        let _ = File::options().write(true).truncate(true).open(self.path_of(name));
        self.remove(name)
    }

    fn remove(&self, name: Name) -> io::Result<()> {
        match fs::remove_file(self.path_of(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    /// What the cache has `taken` counts as free, or it would shrink its own limit.
    pub(crate) fn default_limit(&self, taken: u64) -> u64 {
        let existing = self.0.ancestors().find(|folder| folder.exists()).unwrap_or(&self.0);
        let free = fs4::available_space(existing).unwrap_or(0).saturating_add(taken);
        (free / SHARE_OF_FREE_SPACE).min(if portable::is_memory(existing) { MOST_IN_MEMORY } else { MOST_ON_DISK })
    }
}

/// The links in a path that the user gives are theirs to follow.
fn resolved(path: &Path) -> PathBuf {
    let is_link = fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_symlink());
    let resolved = if is_link { fs::canonicalize(path) } else { std::path::absolute(path) };
    resolved.unwrap_or_else(|_| path.to_owned())
}
