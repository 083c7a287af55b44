//! Stands in for the module `remote` where that feature is off. No remote object can exist then.

use std::io;
use std::ops::Range;

use crate::address::Url;
use crate::failure::Failure;
use crate::options::Options;

fn refusal() -> io::Error {
    Failure::new(io::ErrorKind::Unsupported, "URLs need the feature `remote`, which this program was built without")
        .into()
}

#[derive(Clone, Debug)]
pub(crate) struct Remote;

impl Remote {
    pub fn new(_: Options) -> Self {
        Self
    }

    pub fn open(&self, _: Url<'_>) -> io::Result<RemoteObject> {
        Err(refusal())
    }

    pub fn list(&self, _: Url<'_>, _prefix: &str, _is_deep: bool) -> io::Result<Vec<String>> {
        Err(refusal())
    }

    pub fn is_known_absent(&self, _: Url<'_>) -> bool {
        false
    }

    pub fn commit_of(&self, _: Url<'_>) -> io::Result<Option<String>> {
        Err(refusal())
    }
}

#[derive(Debug)]
pub(crate) enum RemoteObject {}

impl RemoteObject {
    pub fn size(&self) -> u64 {
        match *self {}
    }

    pub fn revision(&self) -> u64 {
        match *self {}
    }

    pub fn identity(&self) -> Option<u64> {
        match *self {}
    }

    pub fn check(&self) -> io::Result<()> {
        match *self {}
    }

    pub fn read_at(&self, _: &mut [u8], _: u64) -> io::Result<usize> {
        match *self {}
    }

    pub fn read_if_at_hand(&self, _: &mut [u8], _: u64) -> io::Result<bool> {
        match *self {}
    }

    pub fn announce(&self, _: Range<u64>) -> Option<Announced> {
        match *self {}
    }
}

pub(crate) enum Announced {}

impl Announced {
    pub fn start(&self) {
        match *self {}
    }
}
