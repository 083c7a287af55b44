use std::collections::VecDeque;
use std::process::{self, Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::error::check_owner;
use crate::sys::{Handle, Link};
use crate::{Attachment, Error, Result, frame};

/// Tells a child that its standard input leads to a channel. It holds the parent's process id.
const PARENT_VARIABLE: &str = "SHM_STORAGE_PARENT";

/// A buffer that one large message has grown is not kept.
const MAX_KEPT_BUFFER: usize = 1 << 22;

/// What came over a [`Channel`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Message {
    /// The bytes that were sent.
    pub bytes: Vec<u8>,
    /// The shared memory that was sent, already mapped.
    pub attachments: Vec<Attachment>,
}

/// One end of a private, two-way connection between a parent and its child, which carries bytes and shared memory.
///
/// Once [`send`](Self::send) has returned, the sender may drop what it sent, or die. A message that is never received
/// holds its memory until the receiving end is dropped.
pub struct Channel {
    link: Link,
    owner: u32,
    parent: Option<u32>,
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
    handles: VecDeque<Handle>,
    /// Bytes and handles may be out of step after a failure, and a handle must never be mapped as another one.
    broken: bool,
}

impl Channel {
    /// Starts a child with a channel to it. This takes the child's standard input, and never forks.
    ///
    /// The command must start the program itself, not a launcher that starts it as a child of its own.
    pub fn spawn(mut command: Command) -> Result<(Self, Child)> {
        command.env(PARENT_VARIABLE, process::id().to_string());
        Link::spawn(command).map(|(link, child)| (Self::new(link, None), child))
    }

    /// The child's end, or `None` if this process was not started by [`spawn`](Self::spawn) or has taken it already.
    pub fn from_parent() -> Result<Option<Self>> {
        static TAKEN: AtomicBool = AtomicBool::new(false);
        let Some(parent) = std::env::var(PARENT_VARIABLE).ok().and_then(|text| text.parse().ok()) else {
            return Ok(None);
        };
        if TAKEN.swap(true, Ordering::Relaxed) {
            return Ok(None);
        }
        Ok(Link::from_parent(PARENT_VARIABLE)?.map(|link| Self::new(link, Some(parent))))
    }

    fn new(link: Link, parent: Option<u32>) -> Self {
        Self {
            link,
            owner: process::id(),
            parent,
            outgoing: Vec::new(),
            incoming: Vec::new(),
            handles: VecDeque::new(),
            broken: false,
        }
    }

    /// Starts a thread that ends this process, with exit code 1, within a fraction of a second of its parent's end.
    ///
    /// A closed channel tells the same, but only to a process that is waiting on it, and not while a forked child of
    /// the parent still holds the other end.
    pub fn exit_with_parent(&self) -> Result<()> {
        self.link.exit_with_parent(
            self.parent.ok_or_else(|| Error::Invalid("this is the parent's end of the channel".to_owned()))?,
        )
    }

    /// Sends up to 4 GiB of bytes, which are copied, and up to 64 attachments, which are not.
    ///
    /// It waits while the system's buffer is full, so two peers must not both send much without receiving.
    pub fn send(&mut self, bytes: &[u8], attachments: impl IntoIterator<Item = Attachment>) -> Result<()> {
        self.send_while(bytes, attachments, || true)
    }

    /// As [`send`](Self::send), but while it waits it asks `keep_waiting` many times a second. Giving up is an error, and
    /// leaves the channel unusable. On Windows, where only a suspended peer makes it wait, it never asks.
    pub fn send_while(
        &mut self,
        bytes: &[u8],
        attachments: impl IntoIterator<Item = Attachment>,
        mut keep_waiting: impl FnMut() -> bool,
    ) -> Result<()> {
        self.check()?;
        let attachments: Vec<_> = attachments.into_iter().collect();
        let (descriptions, handles): (Vec<_>, Vec<_>) =
            attachments.iter().map(Attachment::export).collect::<Result<_>>()?;
        frame::encode(&descriptions, bytes, &mut self.outgoing)?;
        let handles: Vec<&Handle> = handles.iter().flatten().map(|handle| &**handle).collect();
        let sent = self.link.send(&self.outgoing, &handles, &mut keep_waiting);
        // What a closed peer sent before it went can still be received.
        self.broken = matches!(&sent, Err(error) if !matches!(error, Error::Closed));
        if self.outgoing.capacity() > MAX_KEPT_BUFFER {
            self.outgoing = Vec::new();
        }
        sent
    }

    /// Waits for the next message.
    pub fn receive(&mut self) -> Result<Message> {
        loop {
            if let Some(message) = self.next_message(None)? {
                return Ok(message);
            }
        }
    }

    /// As [`receive`](Self::receive), but gives `None` if nothing arrives for `limit`, or sooner if a signal does.
    pub fn receive_within(&mut self, limit: Duration) -> Result<Option<Message>> {
        self.next_message(Some(limit))
    }

    fn next_message(&mut self, limit: Option<Duration>) -> Result<Option<Message>> {
        self.check()?;
        let message = self.read_frame(limit);
        if matches!(&message, Err(error) if !matches!(error, Error::Closed)) {
            self.broken = true;
            self.handles.clear();
        }
        message
    }

    fn read_frame(&mut self, limit: Option<Duration>) -> Result<Option<Message>> {
        let frame = loop {
            if let Some(frame) = frame::decode(&self.incoming)? {
                break frame;
            }
            if !self.link.receive(&mut self.incoming, &mut self.handles, limit)? {
                return Ok(None);
            }
        };
        let import = |description: frame::Description| {
            let handle = if description.len > 0 { self.handles.pop_front() } else { None };
            Attachment::import(description, handle)
        };
        let attachments = frame.descriptions.into_iter().map(import).collect::<Result<_>>()?;
        let (bytes, stored_len) = (frame.bytes.to_vec(), frame.stored_len);
        self.incoming.drain(..stored_len);
        self.incoming.shrink_to(MAX_KEPT_BUFFER);
        Ok(Some(Message { bytes, attachments }))
    }

    fn check(&self) -> Result<()> {
        check_owner(self.owner)?;
        if self.broken {
            Err(Error::Invalid("the channel is unusable after an earlier error".to_owned()))
        } else {
            Ok(())
        }
    }
}

impl std::fmt::Debug for Channel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Channel").field("parent", &self.parent).finish_non_exhaustive()
    }
}
