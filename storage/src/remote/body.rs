//! The bytes of one range, through as many requests as it takes.

use std::io::ErrorKind;
use std::ops::Range;

use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;

use super::answer::Answer;
use super::client::Client;
use super::retries::Retries;
use super::setback::Setback;
use super::version::Version;
use crate::failure::Failure;

pub(super) struct RangeBody<'a> {
    client: &'a Client,
    version: &'a Version,
    is_wanted: &'a dyn Fn() -> bool,
    left: Range<u64>,
    answer: Option<Answer>,
    /// What has arrived of `left`.
    chunk: Bytes,
    retries: Retries<'a>,
}

impl<'a> RangeBody<'a> {
    pub fn new(client: &'a Client, version: &'a Version, range: Range<u64>, is_wanted: &'a dyn Fn() -> bool) -> Self {
        let retries = Retries::new(&client.pace, is_wanted);
        Self { client, version, is_wanted, left: range, answer: None, chunk: Bytes::new(), retries }
    }

    /// Reads on from an answer for the start of the range.
    pub fn starting_with(self, answer: Answer) -> Self {
        Self { answer: Some(answer).filter(|answer| answer.start == self.left.start), ..self }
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
        while bytes.len() < len {
            if !(self.is_wanted)() {
                return Err(Failure::new(ErrorKind::Other, "the read was cancelled"));
            }
            if self.chunk.is_empty()
                && let Err(setback) = self.receive()
            {
                self.answer = None;
                self.retries.after(setback)?;
            }
            let count = self.chunk.len().min(len - bytes.len());
            bytes.extend_from_slice(&self.chunk[..count]);
            self.chunk.advance(count);
            self.left.start += count as u64;
        }
        if let Some(mut answer) = self.answer.take_if(|_| self.left.is_empty()) {
            // The connection is used again only once its body has been seen to end.
            let _ = self.client.pace.wait(answer.body.try_next());
        }
        Ok(bytes)
    }

    fn receive(&mut self) -> Result<(), Setback> {
        let answer = match &mut self.answer {
            Some(answer) => answer,
            none => none.insert(self.version.request(self.client, &self.left)?),
        };
        match self.client.pace.wait(answer.body.try_next())? {
            Some(chunk) => {
                self.chunk = chunk;
                self.retries.progressed();
            }
            None if answer.start == self.left.start => return Err(Setback::Passing("the answer is empty".to_owned())),
            // A server may give less than was asked for.
            None => self.answer = None,
        }
        Ok(())
    }
}
