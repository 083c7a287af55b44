use std::hash::{BuildHasher, RandomState};
use std::os::fd::OwnedFd;

use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{Mode, fstat};
use rustix::io::Errno;
use rustix::shm;

use super::{failed, flavour};
use crate::{Error, Result};

/// The system's handle of an object of shared memory.
pub type Handle = OwnedFd;

pub(crate) fn create(len: usize) -> Result<Handle> {
    if let Some(fd) = flavour::create_anonymous(len)? {
        return Ok(fd);
    }
    let fd = open_and_unlink().map_err(failed("create shared memory"))?;
    flavour::reserve(&fd, len).map(|()| fd)
}

/// The name goes before the size comes, so a kill in between leaks no memory.
fn open_and_unlink() -> Result<OwnedFd, Errno> {
    for attempt in 0..16 {
        // macOS allows 31 bytes.
        let name = format!("/shm-storage-{:016x}", RandomState::new().hash_one((std::process::id(), attempt)));
        match shm::open(&name, shm::OFlags::CREATE | shm::OFlags::EXCL | shm::OFlags::RDWR, Mode::RUSR | Mode::WUSR) {
            Ok(fd) => return shm::unlink(&name).map(|()| fd),
            Err(Errno::EXIST) => {}
            Err(error) => return Err(error),
        }
    }
    Err(Errno::EXIST)
}

pub(crate) struct Mapping(MmapRaw);

impl Mapping {
    pub fn new(handle: &Handle, len: usize, writable: bool) -> Result<Self> {
        // Mapping past the end succeeds, and faults on use. macOS reports a size that is rounded up to pages.
        let size = fstat(handle).map_err(failed("examine shared memory"))?.st_size;
        if usize::try_from(size).is_ok_and(|size| size >= len) {
            let mut options = MmapOptions::new();
            let mapping =
                if writable { options.len(len).map_raw(handle) } else { options.len(len).map_raw_read_only(handle) };
            return mapping.map(Self).map_err(failed("map shared memory"));
        }
        Err(Error::Invalid(format!(
            "invalid handle: it should be of {len} bytes of shared memory, but its object has {size}"
        )))
    }

    /// Fills this process's page tables in one call, which is several times as fast as a fault for each page.
    pub fn populate(&self) {
        #[cfg(target_os = "linux")]
        let _ = self.0.advise(memmap2::Advice::PopulateWrite);
    }

    pub fn start(&self) -> *mut u8 {
        self.0.as_mut_ptr()
    }
}
