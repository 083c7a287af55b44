//! Two pipes. The sender pushes handles into the receiver, and names them in a packet:
//!
//! ```text
//! number of handles, number of bytes, each handle (all u64), the bytes
//! ```
//!
//! No handle is inheritable, since Rust's `spawn` would pass it to every child. Standard input only names the first three.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::windows::io::{AsHandle, OwnedHandle};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use super::calls::{self, Handle, failed};
use crate::{Error, Result};

type Packet = (Vec<u8>, Vec<Handle>);

pub(crate) struct Link {
    peer: OwnedHandle,
    outgoing: File,
    /// The mutex only makes the link `Sync`, as it is on Unix.
    incoming: Mutex<Receiver<Packet>>,
}

impl Link {
    /// An anonymous pipe has no time-out, so a thread reads it. When the link is gone, that thread still closes the handles
    /// which the peer pushes, until the peer closes its end.
    fn new(peer: OwnedHandle, incoming: OwnedHandle, outgoing: OwnedHandle) -> io::Result<Self> {
        let (sender, packets) = mpsc::channel();
        let mut incoming = BufReader::with_capacity(1 << 16, File::from(incoming));
        thread::Builder::new().name("channel-reader".to_owned()).spawn(move || {
            // SAFETY: only the peer's `send` writes this pipe, and only this loop reads it, a whole packet at a time.
            while let Ok(packet) = unsafe { read_packet(&mut incoming) } {
                let _ = sender.send(packet);
            }
        })?;
        Ok(Self { peer, outgoing: outgoing.into(), incoming: Mutex::new(packets) })
    }

    pub fn spawn(mut command: Command) -> Result<(Self, Child)> {
        let (child_reads, we_write) = io::pipe().map_err(failed("create a channel"))?;
        let (we_read, child_writes) = io::pipe().map_err(failed("create a channel"))?;
        let mut child = command.stdin(Stdio::piped()).spawn().map_err(failed("start the process"))?;
        let link = child.as_handle().try_clone_to_owned().and_then(|peer| {
            let pushed = [
                calls::push_this_process(&peer),
                calls::push(child_reads.as_handle(), &peer),
                calls::push(child_writes.as_handle(), &peer),
            ];
            // This fails if the child has ended already, which the link then reports as closed.
            if let (Some(mut input), [Ok(parent), Ok(incoming), Ok(outgoing)]) = (child.stdin.take(), pushed) {
                let words = [addressee(child.id()), parent, incoming, outgoing];
                let _ = input.write_all(words.map(u64::to_le_bytes).as_flattened());
            }
            Self::new(peer, we_read.into(), we_write.into())
        });
        match link {
            Ok(link) => Ok((link, child)),
            Err(cause) => {
                let _ = child.kill().and_then(|()| child.wait());
                Err(failed("create a channel")(cause))
            }
        }
    }

    pub fn from_parent(variable: &str) -> Result<Option<Self>> {
        calls::remove_variable(variable);
        let take = || {
            let mut input = File::from(io::stdin().as_handle().try_clone_to_owned()?);
            let mut first_word = [0; 8];
            input.read_exact(&mut first_word)?;
            if u64::from_le_bytes(first_word) != addressee(std::process::id()) {
                return Err(io::Error::other("it is another process's; start the program itself, and not a launcher"));
            }
            // SAFETY: the first word shows that `spawn` wrote these three values for this process. Each is read once.
            let (parent, incoming, outgoing) = unsafe {
                (calls::read_pushed(&mut input)?, calls::read_pushed(&mut input)?, calls::read_pushed(&mut input)?)
            };
            Self::new(parent, incoming, outgoing)
        };
        take().map(Some).map_err(failed("take the channel"))
    }

    pub fn exit_with_parent(&self, _parent: u32) -> Result<()> {
        let watch =
            |parent| thread::Builder::new().name("parent-watch".to_owned()).spawn(move || calls::exit_after(&parent));
        self.peer.try_clone().and_then(watch).map(drop).map_err(failed("start a thread"))
    }

    /// A pipe cannot time out. But the peer's thread always reads, so only a suspended process makes this wait.
    pub fn send(&mut self, bytes: &[u8], handles: &[&Handle], _: &mut dyn FnMut() -> bool) -> Result<()> {
        let mut packet = [handles.len() as u64, bytes.len() as u64].map(u64::to_le_bytes).concat();
        for handle in handles {
            match calls::push(handle.as_handle(), &self.peer) {
                Ok(value) => packet.extend(value.to_le_bytes()),
                // A process that is ending has no handle table any more.
                Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => return Err(Error::Closed),
                Err(cause) => return Err(failed("send shared memory")(cause)),
            }
        }
        packet.extend_from_slice(bytes);
        // A closed pipe has several error codes, and a pipe has no other way to fail.
        self.outgoing.write_all(&packet).map_err(|_| Error::Closed)
    }

    /// Appends what has arrived, and tells whether anything has.
    pub fn receive(
        &mut self,
        bytes: &mut Vec<u8>,
        handles: &mut VecDeque<Handle>,
        limit: Option<Duration>,
    ) -> Result<bool> {
        match self
            .incoming
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .recv_timeout(limit.unwrap_or(Duration::MAX))
        {
            Ok((more_bytes, more_handles)) => {
                bytes.extend(more_bytes);
                handles.extend(more_handles);
                Ok(true)
            }
            Err(RecvTimeoutError::Timeout) => Ok(false),
            Err(RecvTimeoutError::Disconnected) => Err(Error::Closed),
        }
    }
}

/// Names the process that has the handles. In any other, their numbers would be those of other objects.
fn addressee(process: u32) -> u64 {
    u64::from_le_bytes(*b"shm1\0\0\0\0") | u64::from(process) << 32
}

/// # Safety
///
/// The pipe must stand at the start of a packet that the peer sent to this process.
unsafe fn read_packet(pipe: &mut impl Read) -> io::Result<Packet> {
    let mut head = [[0; 8]; 2];
    pipe.read_exact(head.as_flattened_mut())?;
    let [handles, len] = head.map(u64::from_le_bytes);
    // SAFETY: a packet names each handle that was pushed for it once, right after its head.
    let handles = (0..handles).map(|_| unsafe { calls::read_pushed(pipe) }).collect::<io::Result<_>>()?;
    let mut bytes = Vec::new();
    if (pipe.take(len).read_to_end(&mut bytes)? as u64) < len {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok((bytes, handles))
}
