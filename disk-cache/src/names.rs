//! The names of a cache's files. They hold the version of the format, so that another version can lie beside them.

use std::ffi::OsStr;

use crate::index::LEVELS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Name {
    Index(u32),
    Segment(u32),
}

impl Name {
    /// `None` for a file that is not ours.
    pub fn parse(name: &OsStr) -> Option<Self> {
        let text = name.to_str()?;
        let (number, extension) = text.strip_prefix("recfeed-")?.split_once('.')?;
        let name = match (number.parse().ok()?, extension) {
            (level @ ..LEVELS, "index1") => Self::Index(level),
            (number @ 1.., "values1") => Self::Segment(number),
            _ => return None,
        };
        (name.file_name() == text).then_some(name)
    }

    pub fn file_name(self) -> String {
        match self {
            Self::Index(level) => format!("recfeed-{level}.index1"),
            Self::Segment(number) => format!("recfeed-{number}.values1"),
        }
    }
}
