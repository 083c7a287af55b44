//! The Win32 calls.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{
    DUPLICATE_SAME_ACCESS, DuplicateHandle, ERROR_COMMITMENT_LIMIT, ERROR_NOT_ENOUGH_MEMORY, HANDLE,
    INVALID_HANDLE_VALUE,
};
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_READ, FILE_MAP_WRITE, MEMORY_MAPPED_VIEW_ADDRESS, MapViewOfFile, PAGE_READWRITE,
    SEC_COMMIT, UnmapViewOfFile,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, INFINITE, PROCESS_DUP_HANDLE, PROCESS_SYNCHRONIZE, TerminateProcess, WaitForSingleObject,
};

use crate::{Error, Result};

/// The system's handle of an object of shared memory.
pub type Handle = OwnedHandle;

pub(super) fn failed(action: &'static str) -> impl Fn(io::Error) -> Error {
    move |cause| match cause.raw_os_error().map(|code| code as u32) {
        Some(ERROR_COMMITMENT_LIMIT | ERROR_NOT_ENOUGH_MEMORY) => {
            Error::Limit(format!("cannot {action}: the commit limit (memory and paging file) is reached"))
        }
        _ if cause.kind() == io::ErrorKind::BrokenPipe => Error::Closed,
        _ => Error::System { action, cause },
    }
}

/// An unnamed section of the paging file, which is charged in full against the commit limit now.
pub(crate) fn create(len: usize) -> Result<Handle> {
    let (high, low) = ((len as u64 >> 32) as u32, len as u32);
    // SAFETY: the two pointers may be null, for a handle that is not inherited and a section with no name.
    let section =
        unsafe { CreateFileMappingW(INVALID_HANDLE_VALUE, null(), PAGE_READWRITE | SEC_COMMIT, high, low, null()) };
    if section.is_null() {
        return Err(failed("create shared memory")(io::Error::last_os_error()));
    }
    // SAFETY: the handle is new, and nothing else owns it.
    Ok(unsafe { OwnedHandle::from_raw_handle(section) })
}

pub(crate) struct Mapping(MEMORY_MAPPED_VIEW_ADDRESS);

// SAFETY: a view belongs to the process and not to a thread, and this type offers only its address.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn new(handle: &Handle, len: usize, writable: bool) -> Result<Self> {
        let access = if writable { FILE_MAP_WRITE } else { FILE_MAP_READ };
        // SAFETY: the handle is open. The call fails for one that is no section, or a section smaller than `len`.
        let view = unsafe { MapViewOfFile(handle.as_raw_handle(), access, 0, 0, len) };
        if !view.Value.is_null() {
            return Ok(Self(view));
        }
        Err(match failed("map shared memory")(io::Error::last_os_error()) {
            Error::System { cause, .. } => {
                Error::Invalid(format!("invalid handle: it should be of {len} bytes of shared memory: {cause}"))
            }
            limit => limit,
        })
    }

    pub fn populate(&self) {}

    pub fn start(&self) -> *mut u8 {
        self.0.Value.cast()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the view is ours, and whatever borrowed from it borrowed from its owner.
        unsafe { UnmapViewOfFile(self.0) };
    }
}

pub(crate) fn memory_limit() -> usize {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the structure is writable, and states its length.
    let known = unsafe { GlobalMemoryStatusEx(&mut status) } != 0;
    // Wine can answer 0 to a thread that asks while another does.
    usize::try_from(status.ullTotalPhys).ok().filter(|&bytes| known && bytes > 0).unwrap_or(usize::MAX)
}

/// Puts a copy of a handle into another process, and gives its value there. It is safe from our death from then on.
pub(super) fn push(handle: BorrowedHandle<'_>, process: &OwnedHandle) -> io::Result<u64> {
    duplicate(handle.as_raw_handle(), process, 0, DUPLICATE_SAME_ACCESS)
}

/// Lets another process wait for this one, and push handles into it.
pub(super) fn push_this_process(process: &OwnedHandle) -> io::Result<u64> {
    // SAFETY: it has no preconditions.
    duplicate(unsafe { GetCurrentProcess() }, process, PROCESS_DUP_HANDLE | PROCESS_SYNCHRONIZE, 0)
}

fn duplicate(handle: HANDLE, process: &OwnedHandle, access: u32, options: u32) -> io::Result<u64> {
    let mut copy = null_mut();
    // SAFETY: both handles are open, `copy` is writable, and no option closes the source.
    match unsafe {
        DuplicateHandle(GetCurrentProcess(), handle, process.as_raw_handle(), &mut copy, access, 0, options)
    } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(copy.addr() as u64),
    }
}

/// Takes over a handle that the peer has pushed, from the bytes that name it.
///
/// # Safety
///
/// The next eight bytes must be the value of a handle that was pushed into this process, and that nothing owns yet.
pub(super) unsafe fn read_pushed(from_peer: &mut impl io::Read) -> io::Result<OwnedHandle> {
    let mut value = [0; 8];
    from_peer.read_exact(&mut value)?;
    // SAFETY: the caller promises that this is an open handle with no owner.
    Ok(unsafe { OwnedHandle::from_raw_handle(std::ptr::without_provenance_mut(u64::from_le_bytes(value) as usize)) })
}

pub(super) fn exit_after(process: &OwnedHandle) {
    // SAFETY: the handle is open. Terminating runs no exit handlers, which could wait for threads that are still at work.
    unsafe {
        WaitForSingleObject(process.as_raw_handle(), INFINITE);
        TerminateProcess(GetCurrentProcess(), 1);
    }
}

pub(super) fn remove_variable(name: &str) {
    // SAFETY: on Windows the environment may be changed beside other threads.
    unsafe { std::env::remove_var(name) }
}
