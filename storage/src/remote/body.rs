//! The bytes of one range, through as many requests as it takes.

use std::io::{ErrorKind, Read};
use std::ops::Range;

use ureq::BodyReader;

use super::client::{Client, Retries, Setback};
use super::version::Version;
use crate::failure::Failure;

pub(super) struct RangeBody<'a> {
    client: &'a Client,
    version: &'a Version,
    is_wanted: &'a dyn Fn() -> bool,
    left: Range<u64>,
    answer: Option<BodyReader<'static>>,
    retries: Retries,
}

impl<'a> RangeBody<'a> {
    pub fn new(client: &'a Client, version: &'a Version, range: Range<u64>, is_wanted: &'a dyn Fn() -> bool) -> Self {
        Self { client, version, is_wanted, left: range, answer: None, retries: client.retries() }
    }

    pub fn position(&self) -> u64 {
        self.left.start
    }

    /// The bytes from the position up to `end`.
    pub fn read_to(&mut self, end: u64) -> Result<Vec<u8>, Failure> {
        let len = (end - self.left.start) as usize;
        let mut bytes = Vec::new();
        let no_memory = |_| Failure::new(ErrorKind::OutOfMemory, format!("there is no memory for {len} bytes"));
        bytes.try_reserve_exact(len).map_err(no_memory)?;
        bytes.resize(len, 0);
        while self.left.start < end {
            if !(self.is_wanted)() {
                return Err(Failure::new(ErrorKind::Other, "the read was cancelled"));
            }
            match self.read_some(&mut bytes[len - (end - self.left.start) as usize..]) {
                Ok(()) => self.retries.progressed(),
                Err(setback) => {
                    self.answer = None;
                    self.retries.after(setback)?;
                }
            }
        }
        Ok(bytes)
    }

    fn read_some(&mut self, buffer: &mut [u8]) -> Result<(), Setback> {
        let answer = match &mut self.answer {
            Some(answer) => answer,
            none => none.insert(self.version.request(self.client, &self.left)?.into_reader()),
        };
        match answer.read(buffer).map_err(|error| Setback::Passing(error.to_string()))? {
            0 => return Err(Setback::Passing("the answer is cut".to_owned())),
            count => self.left.start += count as u64,
        }
        if self.left.is_empty() {
            // The connection is used again only once its body has been seen to end.
            let _ = answer.read(&mut [0]);
        }
        Ok(())
    }
}
